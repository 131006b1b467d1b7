import fs from 'node:fs'
import path from 'node:path'
import { text } from 'node:stream/consumers'
import { Webhook } from 'standardwebhooks'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Guard } from '../packages/guard/index.js'
import { progressOf, senderLockOf, unsentIds } from '../packages/guard/requests/webhook-queue.js'
import { OpenWorkspaces } from '../packages/hosts/hook/resident/open-workspaces.js'
import { tryLock } from '../packages/store/file-lock.js'
import { serve } from './support/loopback.js'
import { codeOf, project } from './support/project.js'
import { withResident } from './support/resident.js'
import { eventually, service } from './support/service.js'

vi.setConfig({ testTimeout: 60_000 })
const KEY = 'the-secret-part'
const requests = { rules: [{ allow: ['write file:out/**', 'read table:*'], approval: true }] }
const policy = { main: 'lead', roles: { lead: { allow: ['read file:/**', 'execute cmd:*'] } }, requests }
const writing = (name) => ({ tool_name: 'Write', tool_input: { file_path: `out/${name}` } })

/** `answer` gets each response, and how many messages have come. */
async function setUp(answer = (response) => response.end('ok')) {
  const shop = project({ policy })
  const guard = new Guard(shop.location)
  const got = []
  const origin = await serve(async (request, response) => {
    got.push({ url: request.url, headers: request.headers, body: await text(request), at: Date.now() })
    answer(response, got.length)
  })
  const { secret } = await shop.json(['requests', 'webhook', 'set'], { input: `${origin}/${KEY}\n` })
  const file = path.join(shop.workspace.location.state, 'webhook.json')
  const isIdle = () => {
    const release = tryLock(senderLockOf(shop.workspace))
    release?.()
    return release !== undefined
  }
  onTestFinished(async () => {
    guard.close()
    fs.rmSync(file, { force: true })
    await vi.waitUntil(isIdle, { timeout: 20_000 })
  })
  const hook = async (name) =>
    codeOf(await shop.run(['hook', '--workspace', shop.root], { input: JSON.stringify(shop.payload(writing(name))) }))
  return {
    ...{ shop, guard, got, origin, file, hook },
    verified: () => got.map(({ body, headers }) => new Webhook(secret).verify(body, headers)),
    settled: () => eventually(() => unsentIds(shop.workspace).length === 0 && isIdle()).toBe(true),
    finding: async () => (await shop.json(['doctor'])).findings.find(({ check }) => check === 'webhook'),
  }
}

test('a hook that ends at once has its request sent: signed, and once however often the call repeats', async () => {
  const { shop, guard, got, hook, verified, settled, finding } = await setUp()
  expect(await Promise.all(['a', 'a', 'a'].map(hook))).toEqual(Array(3).fill('approval_pending'))
  await settled()
  await hook('a')
  await hook('b')
  await settled()
  const waiting = JSON.parse(JSON.stringify(await guard.pending()))
  expect(verified()).toMatchObject(
    waiting.map(({ terms }) => ({ type: 'request.pending', data: { project: 'shop', request: terms } })),
  )
  expect(got.map(({ url }) => url)).toEqual([`/${KEY}`, `/${KEY}`])
  expect(() => new Webhook(`whsec_${btoa('another')}`).verify(got[0].body, got[0].headers)).toThrow('signature')
  expect((await finding()).status).toBe('ok')
  await shop.run(['claims', 'check', '--agent', waiting[0].terms.agent, '--resource', 'table:x', '--action', 'read'])
  expect(unsentIds(shop.workspace)).toEqual([])
})

test('the resident has its requests sent, and no decision waits for a receiver that hangs', async () => {
  const held = []
  const { shop, guard, got, settled } = await setUp((response, count) =>
    count > 1 ? response.end() : held.push(response),
  )
  const { ask, start } = await withResident(shop)
  await start()
  expect((await ask(writing('a'))).code).toBe('approval_pending')
  await eventually(() => held.length).toBe(1)
  expect((await ask(writing('b'))).code).toBe('approval_pending')
  await guard.approve((await guard.pending())[0].terms.id)
  expect((await ask(writing('a'))).code).toBe('allowed')
  held[0].end()
  await settled()
  expect(new Set(got.map(({ headers }) => headers['webhook-id'])).size).toBe(2)
})

test('a failure is tried again with the same id, later each time, and no sooner than the receiver asks', async () => {
  const answers = [(r) => r.writeHead(429, { 'retry-after': '2' }).end(), (r) => r.destroy(), (r) => r.end()]
  const { got, hook, verified, settled, finding } = await setUp((response, count) => answers[count - 1](response))
  await hook('a')
  await settled()
  expect(verified()).toHaveLength(3)
  expect(new Set(got.map(({ headers, body }) => headers['webhook-id'] + body)).size).toBe(1)
  expect(got[1].at - got[0].at).toBeGreaterThanOrEqual(2000)
  expect(got[2].at - got[1].at).toBeGreaterThanOrEqual(4000)
  expect((await finding()).status).toBe('ok')
})

test('doctor shows a failure, no redirect is followed, and nothing shows the address', async () => {
  const { shop, guard, got, origin, file, hook, settled, finding } = await setUp((response) =>
    response.writeHead(307, { location: '/elsewhere' }).end(`No such hook: ${KEY}`),
  )
  await hook('a')
  await eventually(() => progressOf(shop.workspace).failure).toBeDefined()
  expect(await finding()).toMatchObject({
    status: 'warn',
    message: expect.stringMatching(/status 307.*not yet sent: 1/),
  })
  await guard.deny((await guard.pending())[0].terms.id)
  await settled()
  expect((await finding()).message).toMatch(/status 307$/)
  expect(new Set(got.map(({ url }) => url))).toEqual(new Set([`/${KEY}`]))

  const commands = ['requests webhook test', 'doctor', 'audit export', `requests webhook set ${origin}/${KEY}`]
  const results = await Promise.all(commands.map((command) => shop.run(command.split(' '))))
  expect(results[0]).toMatchObject({ status: 2, stderr: expect.stringContaining('HTTP status 307') })
  expect(results[3].status).toBe(2)
  expect(JSON.stringify(results)).not.toContain(KEY)
  expect(fs.statSync(file).mode & 0o777).toBe(0o600)
  expect(await shop.reads({}, file)).toBe('protected')
  for (const verb of ['set', 'test', 'send', 'remove'])
    expect(await shop.call({}, 'Bash', { command: `capchain requests webhook ${verb}` })).toBe('protected')
})

test("an agent's words stay plain text, within Slack's limits, and its secrets are masked", async () => {
  const { guard, verified, settled } = await setUp()
  const worker = await guard.spawn({ agent: 'worker' })
  const purpose = '<!channel> <https://a.example|ok> *now* \u202e password=hunter2'
  const allow = Array.from({ length: 55 }, (_, index) => `write file:out/${index}${'/<&>'.repeat(130)}`)
  await expect(worker.request({ allow, purpose })).rejects.toMatchObject({ code: 'approval_pending' })
  await settled()
  const [{ text, blocks, data }] = verified()
  expect(text).toMatch(/^capchain: Request \w{12} waits for approval$/)
  expect(blocks.length).toBeLessThanOrEqual(50)
  for (const block of blocks) {
    const plain = { type: 'plain_text', emoji: false, text: expect.stringMatching(/^[^<>\n\u202e]{1,3000}$/) }
    expect(block).toEqual({ type: 'section', text: plain })
  }
  const shown = blocks.map((block) => block.text.text).join('\n')
  expect(shown).toMatch(/\(cut\)\nand: 45 more rights.*it says: "&lt;!channel&gt; .*password=\*\*\*/s)
  expect(JSON.stringify(data)).not.toContain('hunter2')
})

test.each([
  ['serve', (shop) => service({}, shop)],
  [
    'the resident',
    (shop) => {
      const open = new OpenWorkspaces({ follows: false })
      onTestFinished(() => open.close())
      open.open(shop.workspace.location, shop.location)
      open.release()
      return open.maintain()
    },
  ],
])('%s starts a sender in place of one that died', async (_, begin) => {
  const { shop, got, hook, settled } = await setUp()
  const die = tryLock(senderLockOf(shop.workspace))
  await hook('a')
  die()
  expect(got).toEqual([])
  await begin(shop)
  await settled()
  expect(got).toHaveLength(1)
})

test('the commands: a test message, bad addresses, bad files, and removing', async () => {
  const { shop, origin, file, hook, verified, finding } = await setUp()
  const webhook = (verb, input) => shop.run(['requests', 'webhook', verb], { input })
  for (const bad of ['', 'file:///tmp/a', 'http://hooks.example/a', 'https://u:p@hooks.example', `${origin} ${origin}`])
    expect(codeOf(await webhook('set', bad)), bad).toBe('invalid_input')
  expect((await webhook('test')).status).toBe(0)
  expect(verified()).toMatchObject([{ type: 'webhook.test' }])

  fs.writeFileSync(file, '{"version":2}')
  for (const verb of ['set', 'test', 'remove']) expect(codeOf(await webhook(verb, origin))).toBe('store_too_new')
  fs.writeFileSync(file, `{"url": ${KEY}`)
  expect(await finding()).toMatchObject({ status: 'warn', message: `${file} is not valid JSON` })
  expect(await hook('a')).toBe('approval_pending')
  expect((await webhook('remove')).status).toBe(0)
  expect([codeOf(await webhook('test')), await finding()]).toEqual(['not_found', undefined])
})

test('no policy can name a webhook', async () => {
  const shop = project({ policy })
  shop.setPolicy({ ...policy, requests: { ...requests, webhook: 'http://127.0.0.1/a' } })
  expect(await shop.run(['policy', 'check'])).toMatchObject({ status: 2, stdout: expect.stringContaining('webhook') })
})

test('onPending hears of each request once, from any process, and a listener that fails changes nothing', async () => {
  const shop = project({ policy })
  const guard = new Guard(shop.location)
  onTestFinished(() => guard.close())
  const warned = vi.spyOn(process, 'emitWarning').mockImplementation(() => {})
  onTestFinished(() => warned.mockRestore())
  await shop.run(['hook', '--workspace', shop.root], { input: JSON.stringify(shop.payload(writing('a'))) })
  const [heard, stopped] = [vi.fn(({ terms }) => terms.agent === 'worker' && guard.approve(terms.id)), vi.fn()]
  guard.onPending(() => Promise.reject(new Error('no line')))
  guard.onPending(heard)
  guard.onPending(stopped)()
  const worker = await guard.spawn({ agent: 'worker' })
  const lease = await worker.request({ allow: ['read table:orders'] }, { wait: '30s' })
  expect(lease.granted).toEqual(['read table:orders'])
  expect(heard.mock.calls.map(([{ terms }]) => terms.tool)).toEqual(['Write', undefined])
  expect(stopped).not.toHaveBeenCalled()
  expect(warned).toHaveBeenCalledWith(expect.stringContaining('no line'))
})
