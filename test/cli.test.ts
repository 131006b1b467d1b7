import fs from 'node:fs'
import path from 'node:path'
import { decodeJwt } from 'jose'
import { describe, expect, test } from 'vitest'
import { generateKey, Holder, issue, RevocationSet, Verifier } from '../packages/core/index.js'
import { emptyProject, project } from './support/project.js'

const words = (line) => line.match(/"[^"]*"|'[^']*'|\S+/g).map((word) => word.replace(/^(["'])(.*)\1$/, '$2'))

function shell(options) {
  const shop = project(options)
  const sh = (line, input) => shop.run(words(line), { input })
  const out = async (line) => {
    const { status, stdout, stderr } = await sh(line)
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' })
    return stdout.trim()
  }
  const code = async (line) => (await shop.json(words(line))).code
  return { ...shop, sh, out, code }
}

const snapshot = (folder) =>
  Object.fromEntries(fs.readdirSync(folder).map((name) => [name, fs.readFileSync(path.join(folder, name), 'utf8')]))

describe('init', () => {
  test('twice is harmless, keeps keys out of the project, and makes them owner-only', async () => {
    const { root, stateHome, json } = emptyProject()
    const first = await json(['init'])
    const files = snapshot(path.join(root, '.capchain'))
    expect(await json(['init'])).toMatchObject({ rootKey: first.rootKey, newKeys: false, written: [] })
    expect(snapshot(path.join(root, '.capchain'))).toEqual(files)
    expect(Object.keys(files).sort()).toEqual(['policy.yaml', 'trust.json'])
    expect(files['trust.json']).not.toMatch(/"d"|seed/)
    // Node chooses the modes within its own cache.
    const names = fs.readdirSync(stateHome, { recursive: true }).filter((name) => !name.startsWith('compiled/'))
    for (const name of ['', ...names]) {
      expect([name, fs.statSync(path.join(stateHome, name)).mode & 0o077]).toEqual([name, 0])
    }
  })

  test('in a fresh clone makes keys and changes no committed file', async () => {
    const [origin, clone] = [project(), emptyProject()]
    fs.cpSync(origin.root, clone.root, { recursive: true })
    expect((await clone.run(['tree'])).stderr).toMatch(/no_workspace.*capchain init/s)
    expect(await clone.json(['init'])).toMatchObject({ newKeys: true, written: [] })
    expect(snapshot(path.join(clone.root, '.capchain'))).toEqual(snapshot(path.join(origin.root, '.capchain')))
    const { token } = await clone.json(['token', 'mint', '--agent', 'a'])
    expect((await clone.run(['token', 'verify', token])).status).toBe(0)
  })

  test('says when the agents that it found make a role too large for a token', async () => {
    const { write, run, json } = emptyProject()
    const tools = Array.from({ length: 1025 }, (_, n) => `mcp__crm__tool${n}`).join(', ')
    write('.claude/agents/seller.md', `---\nname: seller\ndescription: Sells\ntools: ${tools}\n---\n`)
    expect((await run(['init'])).stdout).toMatch(/agents\.yaml:\d+: error: "seller" has \d+ patterns/)
    expect((await emptyProject().json(['init'])).problems).toEqual([])
    expect((await json(['init'])).problems).not.toEqual([])
  })

  test('in a moved project brings its revocations along', async () => {
    const { base, root, out, run } = shell()
    const token = await out('token mint --agent a')
    await out('revoke --agent a')
    const cwd = path.join(base, 'moved')
    fs.renameSync(root, cwd)
    await run(['init'], { cwd })
    expect((await run(['token', 'verify', token], { cwd })).stderr).toMatch(/^capchain: revoked/)
  })
})

describe('token', () => {
  test('mints down three levels, and a revocation cuts off one subtree', async () => {
    const { out, sh, code } = shell()
    await out('token mint --agent lead --allow "read,write file:**"')
    await out('token mint --agent coder --from lead --allow "write file:src/**" --task T-7')
    const sibling = await out('token mint --agent reviewer --from lead --allow "read file:**"')
    const tester = await out('token mint --agent tester --from coder --allow "write file:src/test/**"')
    expect(await code('claims check --agent tester --action write --resource file:src/test/a.ts')).toBe('allowed')
    expect(await code('claims check --agent tester --action write --resource file:src/a.ts')).toBe('not_granted')
    expect(await out('tree')).toMatch(/└─ lead.*\n {3}├─ coder.*task T-7.*\n {3}│ {2}└─ tester.*\n {3}└─ reviewer/)
    expect(await out('revoke --agent coder')).toMatch(/coder.*tester/s)
    expect(await sh(`token verify ${tester}`)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/^capchain: revoked/),
    })
    expect(await out(`token verify ${sibling}`)).toMatch(/proves nothing about who presents it/)
    expect(await out('tree')).not.toMatch(/tester/)
    expect(await code('token mint --agent coder')).toBe('revoked')
  })

  test('names a rule that the parent lacks, and keeps nothing of the attempt', async () => {
    const { out, sh } = shell()
    await out('token mint --agent lead --allow "write file:src/**" --ttl 10m')
    expect((await sh('token mint --agent b --from lead --allow "write file:docs/**"')).stderr).toMatch(
      /lead does not hold "write file:.*docs\/\*\*"/,
    )
    expect(await out('tree --all')).not.toMatch(/─ b/)
    await out('token mint --agent c --from lead --allow "write file:src/a" --ttl 5h')
    expect(await out('tree')).toMatch(/─ c {2}(9m \d+s|10m) left/)
  })

  test('is read as text, file or input, however it was saved', async () => {
    const { out, sh, write } = shell()
    const token = await out('token mint --agent a')
    const wrapped = `${token.replace(/.{64}/g, '$&\r\n  ')}\r\n`
    write('a.token', `\uFEFF${wrapped}`)
    expect([(await sh('token verify a.token')).status, (await sh('token verify -', wrapped)).status]).toEqual([0, 0])
    expect((await sh('token verify missing.token')).stderr).toMatch(/^capchain: malformed/)
  })

  test('is inspected with no workspace, showing no secret and no colour', async () => {
    const { run, stateHome } = emptyProject()
    const lead = await issue(generateKey(), { agent: 'lead\u202e', allow: ['read file:/srv/**'] })
    const { credential } = await lead.delegate({ agent: 'coder', allow: ['read file:/srv/a'], ttl: '10m' })
    const { status, stdout } = await run(['token', 'inspect', credential])
    expect(status).toBe(0)
    expect(stdout).toMatch(
      /1\. root → lead\\u202e.*2\. lead\\u202e → coder {2}(9m|10m).*read file:\/srv\/a.*Does not verify here/s,
    )
    expect(stdout).not.toContain(credential.split('.').at(-1))
    expect(stdout).not.toContain('\u001b')
    expect(fs.existsSync(stateHome)).toBe(false)
  })

  test("an exported credential works in the library under the project's trust.json", async () => {
    const { root, out } = shell()
    await out('token mint --agent a --allow "read memory:*"')
    const trust = JSON.parse(fs.readFileSync(path.join(root, '.capchain/trust.json'), 'utf8'))
    const verifier = new Verifier({ trust, revocations: new RevocationSet() })
    const request = { scope: 'read', resource: 'memory:x' }
    expect(verifier.check(await out('token export --agent a --credential'), request).code).toBe('allowed')
    expect(verifier.check(await out('token export --agent a'), request).code).toBe('bad_proof')
  })

  test('for a holder with its own key, none is kept', async () => {
    const { out, sh } = shell()
    const key = generateKey()
    const token = await out(`token mint --agent a --allow "read memory:*" --holder ${key.publicKey}`)
    expect(Holder.from(token, { key }).agent).toBe('a')
    expect((await sh('token export --agent a --credential')).stderr).toMatch(/keeps its own key/)
  })

  test('is minted for a key in a file, imported with it, and traded for a JWT', async () => {
    const [coordinator, worker] = [shell(), shell()]
    const publicKey = (await worker.json(['key', 'new', '--output', 'w.jwk'])).key
    const token = await coordinator.out(`token mint --agent w --allow "read memory:*" --holder ${publicKey}`)
    await worker.out(`token import ${token} --key w.jwk`)
    expect(await worker.out('token export --agent w')).toBe(token)
    const claims = decodeJwt(await coordinator.out('token export --agent w --jwt --audience api --ttl 1h'))
    expect([claims.aud, claims.exp - claims.iat]).toEqual(['api', 300])
  })

  test('imported from elsewhere is presented once, for its request', async () => {
    const { out, write } = shell()
    const root = generateKey()
    write('w.secret', (await issue(root, { agent: 'worker', allow: ['read memory:*'] })).credential)
    await out('token import w.secret')
    const presentation = await out(
      `token present --agent worker --audience db --request '{"resource":"memory:x","scope":"read"}'`,
    )
    const verifier = new Verifier({ trust: [root.publicKey], revocations: new RevocationSet(), audience: 'db' })
    const codes = ['y', 'x', 'x'].map(
      (name) => verifier.check(presentation, { scope: 'read', resource: `memory:${name}` }).code,
    )
    expect(codes).toEqual(['bad_proof', 'allowed', 'replayed'])
  })
})

describe('claims', () => {
  test('the whole loop works as typed', async () => {
    const { out, sh } = shell()
    await out('claims grant --agent agent-123 --claim scope:write --resource "memory:*"')
    await out('claims check --agent agent-123 --resource memory:patterns --action write')
    expect(await out('claims revoke --agent agent-123 --claim scope:admin')).toMatch(/never held scope:admin/)
    expect(await out('claims list --agent agent-123')).toContain('write memory:*')
    expect((await sh('claims check --agent agent-123 --tool swarm_init --auto-deny')).status).toBe(2)
    const decision = JSON.parse(
      (await sh(`claims evaluate --request '{"agent":"agent-123","tool":"swarm_init"}'`)).stdout,
    )
    expect(decision).toMatchObject({
      authorized: false,
      code: 'not_granted',
      reason: 'Missing required claim: scope:admin',
      missing_claims: ['scope:admin', 'capability:swarm_create'],
      audit_key: expect.stringMatching(/^auth:\d+:\d+$/),
    })
    await out(/capchain (.*)/.exec(decision.suggestion)[1])
    await out('claims check --agent agent-123 --tool swarm_init')
  })

  test.each([
    'claims check --agent --tool --auto-deny',
    'claims check --agent "" --tool ""',
    'claims check --agent $AGENT_ID --tool $TOOL_NAME',
    'claims check --agent',
    'claims evaluate --request $PERMISSION_REQUEST',
  ])('the hook line "%s" blocks and points to hook install', async (line) => {
    expect(await shell().sh(line)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('capchain hook install'),
    })
  })
})

test.each([
  ['token mint --agent a --ttl soon', /"soon" is not a duration/],
  ['token mint --agent a --allow "wirte file:x"', /"wirte" is not a scope/],
  ['token mint --agent a --role nobody', /nobody/],
  ['token mint --agent a --from nobody', /There is no agent nobody/],
  ['token mint --agent a --max-uses -1', /not a whole number/],
  ['token mint --agent a --holder AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA', /small order/],
  ['claims grant --agent a --claim resource:memory:*', /no scope/],
  ['claims evaluate --request {', /not JSON/],
  ['tre', /Did you mean tree/],
])('"%s" names its fault and exits with 2', async (line, message) => {
  const { status, stderr } = await shell().sh(line)
  expect([status, stderr]).toEqual([2, expect.stringMatching(message)])
  expect(stderr).not.toMatch(/\n\s+at /)
})

test('the help of every command has examples', async () => {
  const { run } = emptyProject()
  const { stdout } = await run(['--help'])
  const names = [
    ...stdout
      .split('Commands:')[1]
      .split('Examples:')[0]
      .matchAll(/^ {2}(?!help)(\w+)/gm),
  ].map(([, name]) => name)
  expect(names).toEqual(expect.arrayContaining(['init', 'token', 'claims', 'hook']))
  for (const name of names)
    expect((await run([name, '--help'])).stdout).toMatch(new RegExp(`Examples:\\n {2}capchain ${name}`))
})
