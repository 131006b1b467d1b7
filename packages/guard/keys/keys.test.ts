import { generateKeyPairSync } from 'node:crypto'
import fs from 'node:fs'
import { describe, expect, test } from 'vitest'
import { project } from '../../../test/support/project.js'
import { generateKey } from '../../core/crypto/keys.js'
import { issue } from '../../core/mint/holder.js'
import { parseRule } from '../../core/rules/rule-text.js'
import { searchAudit } from '../../store/audit-search.js'
import { grant } from '../agents/grant.js'
import { holdersOf } from '../agents/tokens.js'
import { initWorkspace } from '../lifecycle/init.js'
import { revoke } from '../revocation/revoke.js'
import { decide } from '../sdk/check.js'
import { trustFileOf } from '../workspace/location.js'
import { readTrustFile } from '../workspace/trust-file.js'
import { KEY_FORMATS, readPrivateKey, readPublicKey, writeKey } from './format.js'
import { ensureKey, finishRotation, rotateKey } from './keys.js'
import { listKeys, trustKeys, untrustKey } from './trust.js'

async function withAgents() {
  const made = project({ policy: {} })
  const { workspace } = made
  const terms = { allow: [parseRule('read memory:*')], ttl: 5 * 86_400 }
  await grant(workspace, { agent: 'lead', ...terms })
  await grant(workspace, { agent: 'coder', from: 'lead', ...terms })
  const [{ credential }] = await holdersOf(workspace, 'coder')
  const codeOf = async (caller) => (await decide(workspace, { caller, needs: [] })).code
  const trustText = () => fs.readFileSync(trustFileOf(workspace.location), 'utf8')
  return { ...made, codeOf, trustText, exported: { proof: credential }, old: workspace.keyring.current('root').key }
}

const stateOf = (workspace, key) => listKeys(workspace).find((each) => each.key === key)?.state

describe('rotation', () => {
  test('lets live tokens live out their time, and they can still be revoked', async () => {
    const { workspace, codeOf, exported, advance, old } = await withAgents()
    const { key } = await rotateKey(workspace, 'root')
    advance(4 * 86_400)
    expect(await codeOf(exported)).toBe('allowed')
    expect((await holdersOf(workspace, 'coder'))[0].chain.root.signer).toBe(key)
    expect([old, key].map((each) => stateOf(workspace, each))).toEqual(['retiring', 'current'])
    expect(workspace.store.settings.get('keys')).toEqual(expect.arrayContaining([old, key]))
    revoke(workspace, { agent: 'lead' })
    expect(await codeOf(exported)).toBe('revoked')
  })

  test('ends the old key after a stated overlap, or when it is untrusted', async () => {
    const [timed, ended] = [await withAgents(), await withAgents()]
    for (const { workspace } of [timed, ended]) await rotateKey(workspace, 'root', { overlap: 60 })
    timed.advance(61)
    untrustKey(ended.workspace, ended.old)
    for (const { codeOf, exported } of [timed, ended]) {
      expect([await codeOf(exported), await codeOf({ agent: 'coder' })]).toEqual(['untrusted_root', 'allowed'])
    }
  })

  test('after a compromise revokes every earlier key, and keeps the agents and their revocations', async () => {
    const { workspace, codeOf, exported, old, setPolicy } = await withAgents()
    await grant(workspace, { agent: 'gone', allow: [] })
    revoke(workspace, { agent: 'gone' })
    const { key: second } = await rotateKey(workspace, 'root')
    setPolicy('roles: [broken')
    await rotateKey(workspace, 'root', { compromised: true })
    setPolicy({})
    expect([old, second].map((key) => workspace.store.revocations.hasKey(key))).toEqual([true, true])
    expect(await codeOf(exported)).toMatch(/revoked|untrusted_root/)
    expect([await codeOf({ agent: 'coder' }), await codeOf({ agent: 'gone' })]).toEqual(['allowed', 'revoked'])
  })

  test('that stops after writing the keyring is safe at once, and is finished later', async () => {
    const { workspace, codeOf, exported, old } = await withAgents()
    const { keyring } = workspace
    keyring.save = (keys) => {
      Object.getPrototypeOf(keyring).save.call(keyring, keys)
      throw new Error('killed')
    }
    await expect(rotateKey(workspace, 'root', { compromised: true })).rejects.toThrow('killed')
    expect(await codeOf(exported)).not.toBe('allowed')
    expect(await codeOf({ agent: 'coder' })).toBe('allowed')
    finishRotation(workspace)
    const { key } = keyring.current('root')
    expect(workspace.store.revocations.hasKey(old)).toBe(true)
    expect(readTrustFile(workspace.location).map((each) => each.key)).toContain(key)
    expect(searchAudit(workspace.store.db, { key, event: 'operator' })).toHaveLength(1)
  })

  test('takes no key that has or had a purpose, nor a public key as a seed', async () => {
    const { workspace, old } = await withAgents()
    const [root, audit] = ['root', 'audit'].map((purpose) => workspace.keyring.signer(purpose))
    await rotateKey(workspace, 'root')
    await expect(rotateKey(workspace, 'root', { key: root })).rejects.toThrow('has been a root key')
    await expect(rotateKey(workspace, 'root', { key: audit })).rejects.toThrow('audit key')
    await expect(rotateKey(workspace, 'root', { key: readPrivateKey(old) })).rejects.toThrow('public key')
  })

  test('in a fresh clone leaves the committed trust file alone', async () => {
    const { options, base, trustText } = await withAgents()
    const before = trustText()
    const { workspace } = initWorkspace({ ...options, stateHome: `${base}/other` })
    expect(ensureKey(workspace, 'jwt').publicKey).toBe(ensureKey(workspace, 'jwt').publicKey)
    await rotateKey(workspace, 'root')
    workspace.close()
    expect(trustText()).toBe(before)
  })
})

describe('trust', () => {
  test("admits another root's tokens, follows its rotation, and is not undone by an older file", async () => {
    const [here, there] = [await withAgents(), await withAgents()]
    const older = there.trustText()
    expect(await here.codeOf(there.exported)).toBe('untrusted_root')
    trustKeys(here.workspace, older)
    expect([await here.codeOf(there.exported), await here.codeOf(here.exported)]).toEqual(['allowed', 'allowed'])
    await rotateKey(there.workspace, 'root', { compromised: true })
    for (const text of [there.trustText(), older]) trustKeys(here.workspace, text)
    expect(await here.codeOf(there.exported)).toBe('untrusted_root')
  })

  test('is for one purpose, and can be taken back', async () => {
    const { workspace, codeOf } = await withAgents()
    const key = generateKey()
    const caller = { proof: (await issue(key, { agent: 'a', allow: ['read memory:a'], ttl: '1h' })).credential }
    expect(() => trustKeys(workspace, key.publicKey)).toThrow('what it is for')
    trustKeys(workspace, writeKey(key.publicKey, 'pem'), 'approver')
    expect(await codeOf(caller)).toBe('untrusted_root')
    expect(() => trustKeys(workspace, key.publicKey, 'root')).toThrow('one purpose')
    untrustKey(workspace, key.publicKey)
    trustKeys(workspace, key.publicKey, 'root')
    expect(await codeOf(caller)).toBe('allowed')
    untrustKey(workspace, key.publicKey)
    expect(await codeOf(caller)).toBe('untrusted_root')
  })

  test("never ends this machine's key, writes a secret, or loses another system's key", async () => {
    const { workspace, old, trustText, write } = await withAgents()
    const jwks = JSON.parse(trustText())
    write('.capchain/trust.json', JSON.stringify({ ...jwks, keys: [...jwks.keys, { kty: 'RSA', kid: 'theirs' }] }))
    trustKeys(workspace, JSON.stringify({ keys: jwks.keys.map((jwk) => ({ ...jwk, exp: 0 })) }))
    expect(stateOf(workspace, old)).toBe('current')
    expect(() => untrustKey(workspace, old)).toThrow('current root key')
    expect(() => trustKeys(workspace, workspace.keyring.current('root').seed, 'approver')).toThrow('private key')
    const key = generateKey()
    trustKeys(workspace, writeKey(key, 'jwk'), 'approver')
    expect(trustText()).not.toContain(key.exportSeed())
    expect(trustText()).toContain('theirs')
  })
})

describe('formats', () => {
  const key = generateKey()

  test.each(KEY_FORMATS)('%s goes out and in, also with a BOM and CRLF', (format) => {
    const saved = (text) => Buffer.from(`\ufeff${text}\n`.replaceAll('\n', '\r\n'))
    expect(readPrivateKey(saved(writeKey(key, format))).publicKey).toBe(key.publicKey)
    expect(readPublicKey(saved(writeKey(key.publicKey, format)))).toBe(key.publicKey)
  })

  test('a seed is bytes, hex or base64 (RFC 8032, test 1)', () => {
    const seed = Buffer.from('9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60', 'hex')
    for (const content of [seed, seed.toString('hex'), seed.toString('base64')]) {
      expect(readPrivateKey(content).publicKey).toBe('11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo')
    }
  })

  test('what is no Ed25519 private key is refused without being quoted', () => {
    const other = (type) => generateKeyPairSync(type).privateKey.export({ format: 'pem', type: 'pkcs8' })
    const jwk = JSON.stringify({ ...key.exportJwk(), x: generateKey().publicKey })
    const bad = [other('x25519'), other('ed448'), jwk, jwk.slice(0, -1), `${key.exportSeed()}A`, '', Buffer.alloc(31)]
    for (const content of [...bad, writeKey(key.publicKey, 'pem'), Buffer.from('0123456789abcdef'.repeat(2))]) {
      const message = expect.not.stringContaining(key.exportSeed())
      expect(() => readPrivateKey(content)).toThrow(expect.objectContaining({ code: 'invalid_input', message }))
    }
    expect(() => readPublicKey('00'.repeat(32))).toThrow('small order')
  })
})
