// nginx and Traefik on loopback, in temporary folders, with stock limits. They end with the test.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { accepting } from './postgres.js'

async function start(program, argsIn, files, port) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'capchain-proxy-'))
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), text)
  const env = { PATH: `${process.env.PATH}:/usr/sbin`, HOME: folder }
  const child = spawn(program, argsIn(folder), { cwd: folder, env, stdio: 'ignore' })
  await once(child, 'spawn')
  const exited = once(child, 'exit')
  onTestFinished(async () => {
    child.kill('SIGKILL')
    await exited
    fs.rmSync(folder, { recursive: true })
  })
  await accepting(port)
}

/** `blocks` go inside `http`, and must listen on `port` of 127.0.0.1. */
export function startNginx(port, blocks) {
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${name};`)
  const config = `daemon off; master_process off; pid nginx.pid; events {}\nhttp { access_log off; ${folders.join(' ')}\n${blocks}\n}`
  return start(
    'nginx',
    (folder) => ['-p', folder, '-c', 'nginx.conf', '-e', 'error.log'],
    { 'nginx.conf': config },
    port,
  )
}

/** `routes` is its dynamic configuration, in YAML. */
export async function startTraefik(port, routes) {
  const quiet = ['--global.checkNewVersion=false', '--global.sendAnonymousUsage=false']
  const args = [...quiet, `--entryPoints.web.address=127.0.0.1:${port}`, '--providers.file.filename=routes.yaml']
  await start('traefik', () => args, { 'routes.yaml': routes }, port)
  await expect.poll(async () => (await fetch(`http://127.0.0.1:${port}`)).status, { timeout: 60_000 }).not.toBe(404)
}
