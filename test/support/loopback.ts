import http from 'node:http'
import { onTestFinished } from 'vitest'

/** The origin of a server that ends with the test. */
export async function serve(handle) {
  const server = http.createServer(handle)
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
  onTestFinished(() => server.close().closeAllConnections())
  return `http://127.0.0.1:${server.address().port}`
}
