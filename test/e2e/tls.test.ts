// The listeners over TLS. Their certificate is made with the system's openssl.
import { execFileSync } from 'node:child_process'
import path from 'node:path'
import { expect, test } from 'vitest'
import { httpCommand, recordingApi, send } from '../support/http.js'
import { connect, guarded, NOTES, outcome, projectWith, start } from '../support/mcp.js'
import { emptyProject, project } from '../support/project.js'
import { withResident } from '../support/resident.js'
import { eventually, serveCommand } from '../support/service.js'

const TLS = ['--tls-cert', 'cert.pem', '--tls-key', 'key.pem']

/** Returns the variables that make Node trust it. */
function certify({ root }) {
  const request = 'req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=test'.split(' ')
  execFileSync('openssl', [...request, '-addext', 'subjectAltName=IP:127.0.0.1'], { cwd: root, stdio: 'pipe' })
  return { NODE_EXTRA_CA_CERTS: path.join(root, 'cert.pem') }
}

test('over TLS, the certificate is checked', async () => {
  const [shop, home] = [project(), emptyProject()]
  const extraEnv = certify(home)
  const { url, publisher } = await serveCommand(home, TLS)
  const args = ['revocations', 'follow', url, '--publisher', publisher]
  expect(await shop.json(args)).toMatchObject({ code: 'unreachable', reason: expect.stringContaining('certificate') })
  expect(await shop.json(args, { extraEnv })).toMatchObject({ source: `${url}/v1/revocations`, sequence: 0 })
})

test("revocations reach a hook that trusts the service's certificate, though an earlier hook did not", async () => {
  const [shop, home] = [project(), project()]
  const env = certify(home)
  const { ask, start } = await withResident(shop)
  await start()
  const { url, publisher } = await serveCommand(home, TLS)
  await shop.run(['revocations', 'follow', url, '--publisher', publisher], { extraEnv: env })
  await ask({ tool_name: 'Read', tool_input: { file_path: 'a.ts' } }, { env })
  const link = 'ab'.repeat(32)
  await home.run(['revoke', '--token', link])
  await eventually(() => shop.workspace.store.revocations.hasLink(link), 15_000).toBe(true)
})

test("a worker's calls are signed onward only to a guard whose certificate is trusted", async () => {
  const p = await projectWith({ worker: { allow: ['read url:*', 'execute tool:*'] } })
  const extraEnv = certify(p)
  const signing = (url) => ['--url', url, '--agent', 'worker', '--sign']
  const far = await httpCommand(p, ['--url', (await recordingApi()).origin, ...TLS])
  const get = async (env) => send((await httpCommand(p, signing(far.url), env)).url, '/notes')
  expect([await get({}), await get(extraEnv)]).toEqual(['502 server_failed', '200'])

  const [url] = /https:\S+/.exec(await start(p, guarded(['--name', 'notes', '--listen', '0', ...TLS], NOTES)).line())
  const relay = guarded(['--name', 'notes', ...signing(url)])
  await expect(connect('v1', p, relay)).rejects.toThrow(/certificate.*did not run/s)
  expect(await outcome((await connect('v1', p, relay, { extraEnv })).callTool({ name: 'seen' }))).toBe('allowed')
})
