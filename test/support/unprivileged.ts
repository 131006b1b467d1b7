// Permissions do not bind root, so under root these processes run as `nobody`. Anyone else runs them as themselves.
import { execFileSync, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import readline from 'node:readline'
import { onTestFinished } from 'vitest'

const CHECKOUT = path.resolve(import.meta.dirname, '../..')
const NOBODY = 65_534
const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {}

const temporaryFolder = () => fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'capchain-')))

/** Node and the built package where `nobody` can run them, which is not in root's home folder. */
export function install() {
  const folder = temporaryFolder()
  const { packages } = JSON.parse(fs.readFileSync(path.join(CHECKOUT, 'package-lock.json'), 'utf8'))
  const needed = Object.keys(packages).filter((name) => name !== '' && !packages[name].dev && !packages[name].optional)
  // One run of the suite does without the SQLite addon.
  for (const name of ['package.json', 'dist', ...needed.filter((each) => fs.existsSync(path.join(CHECKOUT, each)))]) {
    fs.cpSync(path.join(CHECKOUT, name), path.join(folder, name), { recursive: true, dereference: true })
  }
  // Some builds of Node have libraries of their own in ../lib.
  const prefix = path.resolve(process.execPath, '../..')
  const libraries = process.report
    .getReport()
    .sharedObjects.filter((file) => path.resolve(file, '..') === `${prefix}/lib`)
  fs.cpSync(process.execPath, path.join(folder, 'bin/node'))
  for (const file of libraries) fs.cpSync(fs.realpathSync(file), path.join(folder, 'lib', path.basename(file)))
  execFileSync('chmod', ['-R', 'a+rX', folder])
  return folder
}

/** An empty project, and ways to run programs in it as its owner. */
export function unprivilegedProject(installed) {
  const base = temporaryFolder()
  const [root, stateHome] = ['the shop', 'state'].map((name) => path.join(base, name))
  if (user.uid) fs.chownSync(base, NOBODY, NOBODY)
  // Node will not start if its OpenSSL settings are in a folder that is closed to it.
  const env = { PATH: process.env.PATH, HOME: base, CAPCHAIN_HOME: stateHome, OPENSSL_CONF: '/dev/null' }
  const [node, bin] = ['bin/node', 'dist/capchain.cjs'].map((name) => path.join(installed, name))
  const options = { ...user, env, cwd: root, encoding: 'utf8', timeout: 60_000 }
  const sh = (line) => execFileSync('sh', ['-c', line], { ...options, cwd: base })
  sh(`mkdir '${root}' '${stateHome}'`)
  onTestFinished(() => {
    sh('chmod -R u+rwX .')
    fs.rmSync(base, { recursive: true })
  })

  function run(args, input = '') {
    const { status, stdout, stderr } = spawnSync(node, [bin, ...args], { ...options, input })
    return { status, stdout, stderr }
  }

  /** Starts Node, and returns a function that sends it a line and gives the JSON that it answers. */
  function resident(args) {
    const child = spawn(node, args, { ...options, stdio: ['pipe', 'pipe', 'ignore'] })
    const closed = once(child, 'close')
    onTestFinished(async () => {
      child.stdin.end()
      await closed
    })
    const lines = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]()
    return async (line = '') => {
      child.stdin.write(`${line}\n`)
      return JSON.parse((await lines.next()).value)
    }
  }

  return { root, stateHome, node, bin, sh, run, resident }
}
