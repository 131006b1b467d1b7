// Runs inside the network namespace: `relay.mjs SOCKET PROGRAM ARGS…` offers the model's socket to a program on loopback.
import { spawn } from 'node:child_process'
import net from 'node:net'
import { pipeline } from 'node:stream'

const [socket, program, ...args] = process.argv.slice(2)
const server = net.createServer((client) => pipeline(client, net.connect(socket), client, () => {}))

server.listen(0, '127.0.0.1', () => {
  const env = { ...process.env, ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}` }
  const child = spawn(program, args, { env, stdio: 'inherit' })
  process.on('SIGTERM', () => child.kill('SIGKILL'))
  child.on('exit', (status) => process.exit(status ?? 1))
})
