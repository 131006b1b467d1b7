// The least of an OpenID provider: discovery and one key. It prints the private half, for the benchmark to sign with.
import { generateKeyPairSync } from 'node:crypto'
import http from 'node:http'

const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' })
const urlOf = () => `http://127.0.0.1:${server.address().port}`
const server = http.createServer(({ url }, response) => {
  const keys = [publicKey.export({ format: 'jwk' })]
  const body = url === '/jwks' ? { keys } : { issuer: urlOf(), jwks_uri: `${urlOf()}/jwks` }
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body))
})
server.listen(0, '127.0.0.1', () =>
  console.log(JSON.stringify({ url: urlOf(), key: privateKey.export({ format: 'jwk' }) })),
)
