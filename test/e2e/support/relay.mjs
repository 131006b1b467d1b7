// Runs inside the network namespace: `relay.mjs SOCKET PROGRAM ARGS…` offers the model's socket to a program on loopback.
// Its address is in ANTHROPIC_BASE_URL, and takes the place of MODEL_URL in the arguments.
import { spawn } from 'node:child_process'
import net from 'node:net'
import { pipeline } from 'node:stream'

const [socket, program, ...args] = process.argv.slice(2)
const server = net.createServer((client) => pipeline(client, net.connect(socket), client, () => {}))

server.listen(0, '127.0.0.1', () => {
  const url = `http://127.0.0.1:${server.address().port}`
  const env = { ...process.env, ANTHROPIC_BASE_URL: url }
  const child = spawn(
    program,
    args.map((word) => word.replaceAll('MODEL_URL', url)),
    { env, stdio: 'inherit' },
  )
  process.on('SIGTERM', () => child.kill('SIGKILL'))
  child.on('exit', (status) => process.exit(status ?? 1))
})
