// Signs a person in, and has a Python worker place orders on their behalf. See README.md.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import http from 'node:http'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { generateKey, Holder } from 'capchain'
import { Guard } from 'capchain/guard'
import * as oidc from 'openid-client'

const { ISSUER, SERVICE, GATEWAY, API, PATH } = process.env
const [budget, calls] = process.argv.slice(2)
if (!(ISSUER && SERVICE && GATEWAY && API && calls)) {
  console.error('Usage: ISSUER=URL SERVICE=URL GATEWAY=URL API=URL node coordinator.mjs BUDGET CALLS')
  process.exit(2)
}
const CLIENT = 'coordinator'
const isLocal = (url) => new URL(url).hostname === '127.0.0.1'

/** The usual flow for a program on a person's machine. The nonce makes the ID token useless without our key. */
async function signIn(key) {
  const execute = isLocal(ISSUER) ? [oidc.allowInsecureRequests] : []
  const provider = await oidc.discovery(new URL(ISSUER), CLIENT, undefined, oidc.None(), { execute })
  const server = http.createServer((_, response) => response.end('You can close this page.')).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const callback = `http://127.0.0.1:${server.address().port}/callback`
  const checks = { pkceCodeVerifier: oidc.randomPKCECodeVerifier(), expectedNonce: `capchain:${key.publicKey}` }
  const page = oidc.buildAuthorizationUrl(provider, {
    redirect_uri: callback,
    scope: 'openid',
    max_age: '0',
    nonce: checks.expectedNonce,
    code_challenge: await oidc.calculatePKCECodeChallenge(checks.pkceCodeVerifier),
    code_challenge_method: 'S256',
  })
  console.log(`Sign in at ${page}`)
  const [request] = await once(server, 'request')
  server.close()
  return (await oidc.authorizationCodeGrant(provider, new URL(request.url, callback), checks)).id_token
}

/** RFC 8693. The private key stays here. */
async function exchange(idToken, key) {
  const service = new oidc.Configuration({ issuer: SERVICE, token_endpoint: `${SERVICE}/v1/token` }, CLIENT)
  if (isLocal(SERVICE)) oidc.allowInsecureRequests(service)
  const answer = await oidc.genericGrantRequest(service, 'urn:ietf:params:oauth:grant-type:token-exchange', {
    subject_token: idToken,
    subject_token_type: 'urn:ietf:params:oauth:token-type:id_token',
    req_cnf: JSON.stringify({ jwk: { kty: 'OKP', crv: 'Ed25519', x: key.publicKey } }),
  })
  return Holder.from(answer.access_token, { key })
}

/** Runs worker.py beside a `capchain http --sign`, which keeps the token in a throw-away project and signs each call. */
async function run(worker) {
  const project = Guard.temporary()
  const capchain = fileURLToPath(new URL('dist/capchain.cjs', import.meta.resolve('capchain/package.json')))
  const options = { cwd: project.folder, env: { ...process.env, CAPCHAIN_HOME: project.workspace.location.stateHome } }
  execFileSync(process.execPath, [capchain, 'token', 'import', '-'], { ...options, input: worker.credential })
  const flags = ['--url', GATEWAY, '--listen', '0', '--agent', worker.agent, '--sign', '--json']
  const signer = spawn(process.execPath, [capchain, 'http', ...flags], options)
  const stopped = once(signer, 'exit')
  try {
    const { url } = JSON.parse(await once(createInterface(signer.stdout), 'line'))
    // -I and -S leave Python nothing but its standard library.
    const args = ['-I', '-S', fileURLToPath(new URL('worker.py', import.meta.url)), calls]
    const python = spawn('python3', args, { env: { PATH, API_URL: url }, stdio: 'inherit' })
    process.once('SIGTERM', () => python.kill())
    process.exitCode = (await once(python, 'exit'))[0] ?? 1
  } finally {
    signer.kill()
    await stopped
    project.close()
  }
}

const key = generateKey()
const coordinator = await exchange(await signIn(key), key)
const allow = [`write url:${API}/v1/orders`]
await run(await coordinator.delegate({ agent: 'worker', allow, maxUses: Number(budget), ttl: '10m' }))
