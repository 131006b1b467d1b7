// A PostgreSQL server of the test's own, on loopback and in a temporary folder. It needs Debian's postgresql package.
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import net from 'node:net'
import os from 'node:os'
import path from 'node:path'
import { promisify } from 'node:util'

const VERSIONS = '/usr/lib/postgresql'
const exec = promisify(execFile)

async function freePort() {
  const server = net.createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

/** PostgreSQL refuses to run as root. */
async function owner() {
  if (process.getuid() !== 0) return { uid: process.getuid(), gid: process.getgid() }
  const id = async (flag) => Number((await exec('id', [flag, 'postgres'])).stdout)
  return { uid: await id('-u'), gid: await id('-g') }
}

export async function startPostgres() {
  const programs = path.join(VERSIONS, fs.readdirSync(VERSIONS).sort().at(-1), 'bin')
  const [user, port] = [await owner(), await freePort()]
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'capchain-pg-'))
  fs.chownSync(folder, user.uid, user.gid)
  const run = (program, ...args) => exec(path.join(programs, program), args, { ...user, cwd: folder, env: {} })
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=`
  const start = () => run('pg_ctl', 'start', '-w', '-D', 'data', '-l', 'log', '-o', settings)
  /** With no checkpoint, so that the next start recovers as from a crash. */
  const crash = () => run('pg_ctl', 'stop', '-w', '-D', 'data', '-m', 'immediate')
  await run('initdb', '-D', 'data', '-U', 'capchain', '-A', 'trust', '-E', 'UTF8', '--no-sync')
  await start()
  let databases = 0
  return {
    start,
    crash,
    async newDatabase() {
      const name = `test${++databases}`
      await run('createdb', '-h', '127.0.0.1', '-p', String(port), '-U', 'capchain', name)
      return `postgres://capchain@127.0.0.1:${port}/${name}`
    },
    remove: () => crash().finally(() => fs.rmSync(folder, { recursive: true })),
  }
}
