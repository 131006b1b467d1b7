import { expect, test } from 'vitest'
import { generateKey, issue } from '../index.js'
import { signRevocation, verifyRevocation } from './signed-revocation.js'

const root = generateKey()
const lead = await issue(root, { agent: 'lead', allow: ['read,write memory:*'] })
const manager = await lead.delegate({ agent: 'manager', allow: ['read memory:*'] })
const coder = await manager.delegate({ agent: 'coder', allow: ['read memory:*'], ttl: '10m' })
const sibling = await manager.delegate({ agent: 'sibling' })
const helper = await coder.delegate({ agent: 'helper' })
const verify = (text) => verifyRevocation(text, [root.publicKey], Date.now() / 1000)
const code = (code) => expect.objectContaining({ code })
const signatureOf = (statement) => statement.split('.').at(-1)
const withChain = (statement, { chain }) => ['caprevoke1', ...chain.texts, signatureOf(statement)].join('.')

test.each([
  ['the root', root, -1],
  ['an ancestor', lead.signer, 0],
  ['the issuer', manager.signer, 1],
  ['the holder', coder.signer, 2],
])('%s may revoke a link', async (_, signer, rank) => {
  const entry = { kind: 'link', target: coder.id, expires: coder.chain.expires }
  expect(verify(await signRevocation(signer, { token: coder.token }))).toMatchObject({ entry, rank })
})

test.each([
  ['a sibling', sibling.signer],
  ['a descendant', helper.signer],
  ['a stranger', generateKey()],
])('%s may not', async (_, signer) => {
  await expect(signRevocation(signer, { token: coder.token })).rejects.toEqual(code('not_yours'))
})

test('a statement is good only with the chain of its own link', async () => {
  const own = await signRevocation(helper.signer, { token: helper.token })
  expect(() => verify(withChain(own, coder))).toThrow(code('malformed'))
  expect(() => verify(`caprevoke1.${signatureOf(own)}`)).toThrow(code('malformed'))
})

test("a child that names another's id and key revokes only its own link", async () => {
  const decoy = await coder.delegate({ agent: 'sibling', holder: sibling.signer.publicKey })
  expect(verify(await signRevocation(coder.signer, { token: decoy.token })).entry.target).toBe(decoy.id)
  const request = { key: sibling.signer.publicKey, token: decoy.token }
  await expect(signRevocation(coder.signer, request)).rejects.toEqual(code('not_yours'))
})

test('a key revokes itself, if it is a trusted root or in a chain from one', async () => {
  const own = (signer, token) => signRevocation(signer, { key: signer.publicKey, token })
  expect(verify(await own(root)).entry).toEqual({ kind: 'key', target: root.publicKey })
  const held = await own(coder.signer, coder.token)
  expect(verify(held).entry).toEqual({ kind: 'key', target: coder.signer.publicKey })
  expect(() => verify(withChain(held, sibling))).toThrow(code('not_yours'))
  const strangers = await own(generateKey())
  expect(() => verify(strangers)).toThrow(code('untrusted_root'))
})

test('every signature is checked', async () => {
  const parts = (await signRevocation(coder.signer, { token: coder.token })).split('.')
  for (let index = 1; index < parts.length; index++) {
    const bytes = Buffer.from(parts[index], 'base64url')
    bytes[bytes.length - 10] ^= 1
    expect(() => verify(parts.with(index, bytes.toString('base64url')).join('.'))).toThrow(code('bad_signature'))
  }
})

test('a proof does not pass as a revocation', async () => {
  const presentation = await coder.present({ audience: 'a', request: {} })
  expect(() => verify(withChain(presentation, coder))).toThrow(code('malformed'))
})

test('a claim travels only if verifiers will take it', async () => {
  const at = (claim) => signRevocation(lead.signer, { token: coder.token, claim })
  expect(verify(await at('scope:read')).entry).toMatchObject({ kind: 'claim', target: coder.id, claim: 'scope:read' })
  for (const claim of ['', 'nonsense', 'read file:src/**', 'scope:read\n']) await expect(at(claim)).rejects.toThrow()
})

test('a statement survives being saved, and holds no secret', async () => {
  const statement = await signRevocation(coder.signer, { token: coder.credential })
  expect(statement).not.toContain(coder.signer.exportSeed())
  expect(verify(`\uFEFF${statement.replace(/.{70}/g, '$&\r\n')}\r\n`).entry.target).toBe(coder.id)
})
