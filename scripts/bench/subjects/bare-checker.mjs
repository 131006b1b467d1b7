// The least that a service does: it reads a JSON body and checks one Ed25519 signature. It prints its port.
import { generateKeyPairSync, sign, verify } from 'node:crypto'
import http from 'node:http'

const { publicKey, privateKey } = generateKeyPairSync('ed25519')
const signature = sign(null, Buffer.from('tool'), privateKey)

const server = http.createServer((request, response) => {
  const parts = []
  request.on('data', (part) => parts.push(part))
  request.on('end', () => {
    const { audience } = JSON.parse(Buffer.concat(parts))
    response.end(JSON.stringify({ authorized: verify(null, Buffer.from(audience), publicKey, signature) }))
  })
})
server.listen(0, '127.0.0.1', () => console.log(server.address().port))
