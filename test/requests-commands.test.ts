import fs from 'node:fs'
import path from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { toJwks } from '../packages/core/crypto/trust.js'
import { generateKey } from '../packages/core/index.js'
import { Guard, signApproval } from '../packages/guard/index.js'
import { editTrustFile } from '../packages/guard/workspace/trust-file.js'
import { codeOf, emptyProject, project } from './support/project.js'

const policyWith = (approval) => ({
  main: 'lead',
  roles: { lead: {} },
  requests: { rules: [{ allow: ['write file:out/**'], approval }] },
})

test("the command in the hook's refusal lets the call through", async () => {
  const shop = project({ policy: policyWith(true) })
  const input = JSON.stringify(shop.payload({ tool_name: 'Write', tool_input: { file_path: 'out/a.txt' } }))
  const hook = () => shop.run(['hook', '--workspace', shop.root], { input })
  const [, command] = /capchain (requests approve \w+)/.exec((await hook()).stderr)
  expect((await shop.run(['requests', 'list'])).stdout).toMatch(/gets +write file:.*out\/a\.txt\n +for +5m, 1 call/)
  expect((await shop.run(command.split(' '))).status).toBe(0)
  expect([codeOf(await hook()), codeOf(await hook())]).toEqual(['allowed', 'approval_pending'])
  const [{ terms }] = await shop.json(['requests', 'list'])
  expect(await shop.json(['requests', 'deny', terms.id, '--reason', 'no'])).toMatchObject({
    state: 'denied',
    note: 'no',
  })
  expect((await shop.json(['requests', 'list', '--all'])).map(({ state }) => state)).toEqual(['used', 'denied'])
  expect(codeOf(await shop.run(command.split(' ')))).toBe('unknown_request')
  expect(codeOf(await shop.run(['requests', 'approve']))).toBe('invalid_input')
})

test("two approvers: a key file, and a signature from elsewhere; the agent's words stay text", async () => {
  const shop = project({ policy: policyWith(2) })
  const guard = new Guard(shop.location)
  onTestFinished(() => guard.close())
  const [near, far] = [generateKey(), generateKey()]
  editTrustFile(shop.workspace.location, () =>
    toJwks([near, far].map(({ publicKey }) => ({ key: publicKey, purpose: 'approver' }))),
  )
  const worker = await guard.spawn({ agent: 'worker' })
  const ask = { allow: ['write file:out/a'], purpose: 'harmless\u202e' }
  await expect(worker.request(ask)).rejects.toThrow('waits for 2 approvals')
  expect((await shop.run(['requests', 'list'])).stdout).toContain('harmless\\u202e')
  const [{ terms }] = await shop.json(['requests', 'list'])
  const keyFile = shop.write(path.join(shop.home, 'key.jwk'), `\uFEFF${JSON.stringify(near.exportJwk())}\r\n`)
  expect((await shop.json(['requests', 'approve', terms.id, '--key', keyFile])).state).toBe('pending')
  const input = await signApproval(far, terms)
  expect((await shop.json(['requests', 'approve', '--signed', '-'], { input })).state).toBe('approved')
  expect((await worker.request(ask)).granted).toHaveLength(1)
})

test('the demo needs no set-up, goes as expected and leaves nothing behind', async () => {
  const { run, json, base, root, home } = emptyProject()
  const extraEnv = { TMPDIR: path.join(base, 'tmp') }
  fs.mkdirSync(extraEnv.TMPDIR)
  const { ok, acts } = await json(['demo'], { extraEnv })
  const steps = acts.flatMap(({ scenes }) => scenes.flatMap((scene) => scene.steps))
  expect(ok).toBe(true)
  expect(new Set(steps.map(({ code }) => code))).toEqual(
    new Set(['allowed', 'not_granted', 'expired', 'revoked', 'stopped by the kernel']),
  )
  const scenes = [1, 2, 3, 4].map((row) => acts[1].scenes.find(({ title }) => title.startsWith(`${row}.`)))
  expect(scenes.map(({ tokens }) => tokens[0].seconds)).toEqual([60, 300, 120, 180])
  expect(scenes[1].steps[0].detail).toMatch(/^1000 rows/)
  expect(scenes[3].steps[1].detail).toBe('{"name":"boiler"}')
  expect(await run(['demo'], { extraEnv })).toMatchObject({
    status: 0,
    stderr: '',
    stdout: expect.stringContaining('went as expected'),
  })
  expect([root, home, extraEnv.TMPDIR].flatMap((folder) => fs.readdirSync(folder))).toEqual([])
})

test.each(['delegation', 'data-team'])('examples/%s.mjs runs by itself', async (name) => {
  const bin = path.resolve(import.meta.dirname, `../examples/${name}.mjs`)
  expect(await emptyProject().run([], { bin })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('-> revoked'),
  })
})
