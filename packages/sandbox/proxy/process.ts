// The process that joins an agent's network namespace to its granted hosts. It listens in there, and connects out here.
// Arguments: its settings, the namespace's init process, and the ports. It ends with that process.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import type net from 'node:net'
import path from 'node:path'
import { attempt } from '../../core/errors.js'
import { mayConnect } from '../plan/network.js'
import { LOOPBACK_NAMES, PROXY_PORT, type ProxySettings } from './bridge.js'
import { connect, createProxy, join } from './proxy.js'

const POLL_MS = 200

const [given = '{}', init = '', ...ports] = process.argv.slice(2)
const { origins, runFolder, nsenter } = JSON.parse(given) as ProxySettings
const proxy = createProxy(origins)

async function forward(client: net.Socket, port: number): Promise<void> {
  client.on('error', () => client.destroy())
  client.allowHalfOpen = true
  for (const host of LOOPBACK_NAMES.filter((name) => mayConnect(origins, name, port))) {
    const socket = await connect(origins, host, port).catch(() => undefined)
    if (socket) return join(client, socket)
  }
  client.destroy()
}

const enter = ['--preserve-credentials', '--user', '--net', '--target', init, '--']
const helper = spawn(nsenter, [...enter, process.execPath, path.join(import.meta.dirname, 'listen.js'), ...ports], {
  stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
})
helper.on('message', (port: number, listener: net.Server) =>
  listener.on('connection', (client) =>
    port === PROXY_PORT ? proxy.emit('connection', client) : forward(client, port),
  ),
)
const [status] = await once(helper, 'close')
if (status !== 0) process.exit(1)
for (const port of ports) fs.writeFileSync(path.join(runFolder, `port-${port}`), '')
fs.writeSync(1, 'ready\n')

setInterval(() => {
  if (attempt(() => fs.readlinkSync(`/proc/${init}/cwd`)) !== runFolder) process.exit()
}, POLL_MS)
