// The service over TLS. Its certificate is made with the system's openssl.
import { execFileSync } from 'node:child_process'
import path from 'node:path'
import { expect, test } from 'vitest'
import { emptyProject, project } from '../support/project.js'
import { serveCommand } from '../support/service.js'

test('over TLS, the certificate is checked', async () => {
  const [shop, home] = [project(), emptyProject()]
  const request = 'req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=test'.split(' ')
  execFileSync('openssl', [...request, '-addext', 'subjectAltName=IP:127.0.0.1'], { cwd: home.root, stdio: 'pipe' })
  const { url, publisher } = await serveCommand(home, ['--tls-cert', 'cert.pem', '--tls-key', 'key.pem'])
  const args = ['revocations', 'follow', url, '--publisher', publisher]
  expect(await shop.json(args)).toMatchObject({ code: 'unreachable', reason: expect.stringContaining('certificate') })
  const extraEnv = { NODE_EXTRA_CA_CERTS: path.join(home.root, 'cert.pem') }
  expect(await shop.json(args, { extraEnv })).toMatchObject({ source: `${url}/v1/revocations`, sequence: 0 })
})
