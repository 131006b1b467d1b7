// A PostgreSQL server of the test's own, on loopback and in a temporary folder. It needs Debian's postgresql package.
import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import net from 'node:net'
import os from 'node:os'
import path from 'node:path'
import { promisify } from 'node:util'
import { onTestFinished, vi } from 'vitest'

const VERSIONS = '/usr/lib/postgresql'
const exec = promisify(execFile)

export async function freePort() {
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

/** `prepare` may change the data folder before the first start. With `standbyOf`, that folder is a copy of another's. */
export async function startPostgres({ prepare, standbyOf } = {}) {
  const programs = path.join(VERSIONS, fs.readdirSync(VERSIONS).sort().at(-1), 'bin')
  const [user, port] = [await owner(), await freePort()]
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'capchain-pg-'))
  fs.chownSync(folder, user.uid, user.gid)
  const run = (program, ...args) => exec(path.join(programs, program), args, { ...user, cwd: folder, env: {} })
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=`
  const start = () => run('pg_ctl', 'start', '-w', '-D', 'data', '-l', 'log', '-o', settings)
  /** With no checkpoint, so that the next start recovers as from a crash. */
  const crash = () => run('pg_ctl', 'stop', '-w', '-D', 'data', '-m', 'immediate')
  if (standbyOf) await run('pg_basebackup', '-D', 'data', '-d', standbyOf, '-R', '-c', 'fast', '--no-sync')
  else await run('initdb', '-D', 'data', '-U', 'capchain', '-A', 'trust', '-E', 'UTF8', '--no-sync')
  await prepare?.(path.join(folder, 'data'), user)
  await start()
  let databases = 0
  return {
    start,
    crash,
    port,
    promote: () => run('pg_ctl', 'promote', '-w', '-D', 'data'),
    async newDatabase() {
      const name = `test${++databases}`
      await run('createdb', '-h', '127.0.0.1', '-p', String(port), '-U', 'capchain', name)
      return `postgres://capchain@127.0.0.1:${port}/${name}`
    },
    remove: () =>
      crash()
        .catch(() => {})
        .finally(() => fs.rmSync(folder, { recursive: true })),
  }
}

/** PgBouncer before a database, pooling by transaction. Returns its URL. */
export async function startPgBouncer(database) {
  const [user, url] = [await owner(), new URL(database)]
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'capchain-pgbouncer-'))
  fs.chownSync(folder, user.uid, user.gid)
  const databases = `[databases]\n* = host=127.0.0.1 port=${url.port} user=capchain\n`
  url.port = await freePort()
  const own = `listen_addr = 127.0.0.1\nlisten_port = ${url.port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction`
  fs.writeFileSync(path.join(folder, 'pgbouncer.ini'), `${databases}[pgbouncer]\n${own}\n`)
  const child = spawn('/usr/sbin/pgbouncer', ['pgbouncer.ini'], { ...user, cwd: folder, env: {}, stdio: 'ignore' })
  const exited = once(child, 'exit')
  onTestFinished(async () => {
    child.kill('SIGKILL')
    await exited
    fs.rmSync(folder, { recursive: true })
  })
  await accepting(url.port)
  return url.href
}

/** Waits until something listens on a port of loopback. */
export const accepting = (port) =>
  vi.waitFor(async () => {
    const socket = net.connect(port, '127.0.0.1')
    await once(socket, 'connect').finally(() => socket.destroy())
  }, 60_000)
