import { createPublicKey } from 'node:crypto'
import { runInNewContext } from 'node:vm'
import { Sign1 } from '@auth0/cose'
import fc from 'fast-check'
import { rolldown } from 'rolldown'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { files } from '../../../scripts/vectors/files.mjs'
import { credentialOf, forge, hex, READ, sha256, testKey } from '../../../test/support/forge.mjs'
import { chainVectors, readJson, replay, VECTOR_FOLDERS } from '../../../test/support/replay.js'
import { testVerifier } from '../../../test/support/verifier.js'
import { setBackend, verifySignature } from '../crypto/ed25519.js'
import * as capchain from '../index.js'

// CI runs once more with the optional native packages removed, and says so.
const BACKENDS = process.env.WITHOUT_NATIVE ? ['node', 'noble'] : ['sodium', 'node', 'noble']
afterAll(() => setBackend(undefined))

test.each(Object.keys(files))('%s is what scripts/vectors/make.mjs writes', (path) => {
  expect(readJson(path)).toEqual(JSON.parse(JSON.stringify(files[path])))
})

describe.each(BACKENDS)('on %s', (backend) => {
  beforeAll(() => capchain.useBackend(backend))

  test.each(chainVectors)('version $version, $name: $code', (vector) => {
    expect(capchain.backendInUse()).toBe(backend)
    expect(replay(capchain, vector)).toBe(vector.code)
  })

  test.each(readJson('docs/vectors/signatures.json').cases)('$name: $valid', ({ signature, message, key, valid }) => {
    expect(verifySignature(hex(signature), hex(message), hex(key))).toBe(valid)
  })
})

test('the back ends make the same keys and signatures, and refuse the same damage', () => {
  const inputs = [fc.uint8Array({ minLength: 32, maxLength: 32 }), fc.uint8Array(), fc.nat(64 * 8 - 1)]
  const property = fc.property(...inputs, (seed, message, bit) => {
    const results = BACKENDS.map((backend) => {
      capchain.useBackend(backend)
      const key = new capchain.PrivateKey(seed)
      const signature = Buffer.from(key.sign(message))
      const damaged = signature.map((byte, at) => (at === bit >> 3 ? byte ^ (1 << (bit & 7)) : byte))
      const verdicts = [signature, damaged, signature.subarray(1)].map((each) =>
        verifySignature(each, message, Buffer.from(key.publicKey, 'base64url')),
      )
      expect(verdicts).toEqual([true, false, false])
      return `${key.publicKey} ${signature.toString('hex')}`
    })
    expect(new Set(results).size).toBe(1)
  })
  fc.assert(property, { numRuns: 30 })
})

test('an unknown back end is refused', () => {
  expect(() => capchain.useBackend('openssl')).toThrow('The "openssl" back end is not available here')
})

test.each(readJson('docs/vectors/matching.json').cases)('$kind:$pattern', ({ kind, pattern, matches, misses }) => {
  const { codeOf } = testVerifier()
  const rule = [READ, kind, [pattern]]
  const allowing = credentialOf(forge({ allow: [rule] }))
  const denying = credentialOf(forge({ allow: [[READ, kind, [kind === 'file' ? '/**' : '*']]], deny: [rule] }))
  const codes = (name) => [allowing, denying].map((credential) => codeOf(credential, `read ${kind}:${name}`))
  for (const name of matches) expect(codes(name), name).toEqual(['allowed', 'denied_by_rule'])
  for (const name of misses) expect(codes(name), name).toEqual(['not_granted', 'allowed'])
})

test.each(VECTOR_FOLDERS)('the worked example in %s has the ids that it states', (folder) => {
  const { token, links } = readJson(`${folder}/example.json`)
  expect(capchain.inspect(token).links.map(({ id }) => id)).toEqual(links.map(({ id }) => id))
  for (const { id, sig_structure } of links) expect(sha256(hex(sig_structure)).toString('hex')).toBe(id)
})

test('an independent COSE library verifies minted links and proofs', async () => {
  const root = capchain.generateKey()
  const lead = await capchain.issue(root, { agent: 'lead', allow: ['read file:/srv/**'] })
  const coder = await lead.delegate({ agent: 'coder', allow: ['read file:/srv/src/**'] })
  const messages = (await coder.present({ audience: 'files', request: {} })).split('.').slice(1)
  const keys = [root, lead.signer, coder.signer].map(({ publicKey: x }) =>
    createPublicKey({ key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' }),
  )
  for (const [index, type] of ['cap/link', 'cap/link', 'cap/proof'].entries()) {
    const message = Sign1.decode(Buffer.from(messages[index], 'base64url'))
    expect(message.protectedHeaders.get(16)).toBe(type)
    expect(message.alg).toBe(-19)
    // The library predates RFC 9864, so it is told the algorithm's older number. The signed header is untouched.
    Object.defineProperty(message, 'alg', { value: -8 })
    await expect(message.verify(keys[index])).resolves.toBeUndefined()
    await expect(message.verify(keys[(index + 1) % 3])).rejects.toThrow(/signature/i)
  }
})

test('the browser build runs with web globals alone, and gives the same verdicts', async () => {
  const bundle = await rolldown({
    input: new URL('../index.ts', import.meta.url).pathname,
    platform: 'browser',
    resolve: { conditionNames: ['capchain-source', 'browser', 'import', 'default'] },
  })
  const [{ code, imports }] = (await bundle.generate({ format: 'iife', name: 'capchain' })).output
  expect(imports).toEqual([])
  // TextEncoder gives arrays of this realm, as a browser's gives arrays of the page's.
  const globals = { crypto, TextEncoder, TextDecoder, URL, URLSearchParams, atob, btoa, Uint8Array }
  const browser = runInNewContext(`${code}; capchain`, globals)
  expect(browser.backendInUse()).toBe('noble')
  expect(chainVectors.map((vector) => [vector.name, replay(browser, vector)])).toEqual(
    chainVectors.map(({ name, code }) => [name, code]),
  )

  const root = new browser.PrivateKey(testKey('root').seed)
  const lead = await browser.issue(root, { agent: 'lead', allow: ['read file:/srv/caf\u00e9/**'] })
  const request = { scope: 'read', resource: 'file:/srv/caf\u00e9/a' }
  const { codeOf } = testVerifier({ clock: Date.now, audience: 'files' })
  expect(codeOf(lead.credential, request)).toBe('allowed')
  expect(codeOf(await lead.present({ audience: 'files', request }), request)).toBe('allowed')
})
