// The least that any proxy does: it starts the server and copies bytes both ways.
// With RELAY_TABLE it also commits two rows to that file for each request, as durably as a guard records a call.
import { spawn } from 'node:child_process'

const [command, ...args] = process.argv.slice(2)
const server = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] })
if (process.env.RELAY_TABLE) {
  const insert = (await import('./bare-table.mjs')).bareTable(process.env.RELAY_TABLE, 'NORMAL')
  process.stdin.on('data', () => [1, 2].map(() => insert(crypto.randomUUID())))
}
process.stdin.pipe(server.stdin)
server.stdout.pipe(process.stdout)
