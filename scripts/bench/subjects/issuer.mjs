// The least of an OpenID provider, and of a server that it protects at /mcp. Any other path takes what is sent to it.
// It prints the private half of its key, for the benchmark to sign with.
import { generateKeyPairSync } from 'node:crypto'
import http from 'node:http'

const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' })
const urlOf = (path = '') => `http://127.0.0.1:${server.address().port}${path}`

function bodyAt(path) {
  if (path === '/jwks') return { keys: [publicKey.export({ format: 'jwk' })] }
  if (path === '/token') return { access_token: 'a-token', token_type: 'Bearer' }
  if (path.includes('oauth-protected-resource')) return { resource: urlOf('/mcp'), authorization_servers: [urlOf()] }
  return {
    issuer: urlOf(),
    jwks_uri: urlOf('/jwks'),
    ...Object.fromEntries(
      ['authorization', 'token', 'revocation'].map((name) => [`${name}_endpoint`, urlOf(`/${name}`)]),
    ),
    response_types_supported: ['code'],
    code_challenge_methods_supported: ['S256'],
  }
}

const server = http.createServer(({ url }, response) => {
  if (url === '/mcp') response.writeHead(401, { 'www-authenticate': 'Bearer' }).end()
  else response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(bodyAt(url)))
})
server.listen(0, '127.0.0.1', () =>
  console.log(JSON.stringify({ url: urlOf(), key: privateKey.export({ format: 'jwk' }) })),
)
