// Runs in an agent's network namespace just long enough to open its ports, and hands them to the parent process.
import { once } from 'node:events'
import net from 'node:net'

for (const port of process.argv.slice(2).map(Number)) {
  for (const host of ['127.0.0.1', '::1']) {
    const server = net.createServer()
    try {
      await once(server.listen(port, host), 'listening')
    } catch {
      // The agent's own server has the port, it is a privileged one, or there is no IPv6.
      continue
    }
    await new Promise((sent) => process.send?.(port, server, {}, sent))
    server.close()
  }
}
process.disconnect()
