import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import { expect, test } from 'vitest'
import { verifyStoredAudit } from '../packages/guard/audit/verify.js'
import { readTrustFile } from '../packages/guard/workspace/trust-file.js'
import { BIN, emptyProject, project } from './support/project.js'
import { service } from './support/service.js'

const MINT = ['token', 'mint', '--agent', 'a', '--allow', 'read memory:*']

test("a holder's own key needs no workspace, stays private, and can be minted for", async () => {
  const [worker, { run }] = [emptyProject(), project()]
  const key = (await worker.run(['key', 'new', '--output', 'key.jwk'])).stdout.trim()
  expect(fs.statSync(`${worker.root}/key.jwk`).mode & 0o777).toBe(0o600)
  expect((await worker.run(['key', 'new', '--output', 'key.jwk'])).status).toBe(2)
  expect(JSON.parse(fs.readFileSync(`${worker.root}/key.jwk`)).x).toBe(key)
  expect((await run([...MINT, '--holder', key])).status).toBe(0)
  expect((await worker.json(['key', 'new'])).file).toContain(worker.stateHome)
})

test('a private key leaves only on request, and signs where it is imported', async () => {
  const [here, there] = [project(), project()]
  const { key, seed } = here.workspace.keyring.current('root')
  for (const args of [['list', '--json'], ['export'], ['export', '--format', 'jwk']]) {
    const { stdout } = await here.run(['key', ...args])
    expect([stdout.includes(key), stdout.includes(seed)]).toEqual([true, false])
  }
  const input = (await here.run(['key', 'export', '--private', '--format', 'pem'])).stdout
  expect(await there.json(['key', 'import', '-'], { input })).toMatchObject({ key, purpose: 'root' })
  expect((await here.run(['token', 'verify', (await there.run(MINT)).stdout.trim()])).status).toBe(0)
  expect((await here.run(['audit', 'search', '--key', key])).stdout).toContain('Exported the private root key')
})

test('the commands that a compromise prints work on another machine', async () => {
  const [here, there] = [project(), project()]
  const old = (await here.run(MINT)).stdout.trim()
  await there.run(['key', 'trust', `${here.root}/.capchain/trust.json`])
  const status = async (token) => (await there.run(['token', 'verify', token])).status
  expect(await status(old)).toBe(0)
  const { elsewhere } = await here.json(['key', 'rotate', '--compromised'])
  for (const command of elsewhere) expect((await there.run(command.split(' ').slice(1))).status).toBe(0)
  expect(await status(old)).toBe(2)
  expect(await status((await here.run(['token', 'export', '--agent', 'a'])).stdout.trim())).toBe(0)
})

test('a compromised root reaches the service that the workspace follows', async () => {
  const [{ url, home }, { run, json, root, workspace }] = [await service(), project()]
  const old = workspace.keyring.current('root').key
  await home.run(['key', 'trust', `${root}/.capchain/trust.json`, '--purpose', 'root'])
  await run(['key', 'trust', `${home.root}/.capchain/trust.json`, '--purpose', 'publisher'])
  expect(await run(['revocations', 'follow', url])).toMatchObject({ status: 0 })
  expect((await json(['key', 'rotate', '--compromised'])).delivery).toEqual({ state: 'delivered' })
  expect(home.workspace.store.revocations.hasKey(old)).toBe(true)
})

test('a public key that starts with a hyphen is not an option', async () => {
  const { run } = project()
  const key = `-${'x'.repeat(41)}A`
  expect((await run(['key', 'trust', key, '--purpose', 'approver'])).stdout).toContain(key)
  expect((await run(['key', 'untrust', key])).status).toBe(0)
})

test('kill -9 during a rotation loses no key and no token', async () => {
  const { workspace, run, root, env } = project()
  const token = (await run(MINT)).stdout.trim()
  for (const [writes, purpose] of ['root', 'audit', 'root', 'audit', 'root'].entries()) {
    const before = workspace.keyring.all().map(({ seed }) => seed)
    const child = spawn(process.execPath, [BIN, 'key', 'rotate', '--purpose', purpose], { cwd: root, env })
    let seen = 0
    const watcher = fs.watch(workspace.location.state, (_, name) => {
      if (name.startsWith('keys.json') && seen++ >= writes) child.kill('SIGKILL')
    })
    await once(child, 'close')
    watcher.close()
    expect(workspace.keyring.all().map(({ seed }) => seed)).toEqual(expect.arrayContaining(before))
  }
  expect((await run(['token', 'verify', token])).status).toBe(0)
  await run(['key', 'list'])
  const keys = workspace.keyring.all().map(({ key }) => key)
  expect(readTrustFile(workspace.location).map(({ key }) => key)).toEqual(keys)
  expect(workspace.store.settings.get('keys')).toEqual(keys)
  expect(verifyStoredAudit(workspace).fault).toBeUndefined()
})
