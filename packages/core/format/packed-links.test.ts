import fs from 'node:fs'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { generateKey, issue, RevocationSet, Verifier } from '../index.js'
import { packLinks, unpackLinks } from './packed-links.js'
import { packingDictionary } from './packing-dictionary.js'

const audience = 'https://api.example.com'
const request = { scope: 'read', resource: 'memory:notes-0' }

test('the dictionary is the published one', () => {
  const published = fs.readFileSync(new URL('../../../docs/vectors/packing-dictionary.txt', import.meta.url), 'utf8')
  expect(Buffer.from(packingDictionary())).toEqual(Buffer.from(published, 'base64'))
})

test('any links come back as they were', () => {
  const links = fc.array(fc.uint8Array({ minLength: 1, maxLength: 700, size: 'max' }), { minLength: 1, maxLength: 32 })
  const property = fc.property(links, (bytes) => {
    const texts = bytes.map((each) => Buffer.from(each).toString('base64url'))
    expect(unpackLinks(packLinks(texts))).toEqual(texts)
  })
  fc.assert(property, { numRuns: 50 })
})

test('a chain that is known already still needs a fresh proof, and to be unrevoked', async () => {
  const [root, revocations] = [generateKey(), new RevocationSet()]
  const allow = Array.from({ length: 400 }, (_, index) => `read memory:notes-${index}`)
  const [owner, other] = await Promise.all(['owner', 'other'].map((agent) => issue(root, { agent, allow })))
  const verifier = new Verifier({ trust: [root.publicKey], revocations, audience })
  const codeOf = (text) => verifier.check(text, request).code
  const [first, second, last, foreign] = await Promise.all(
    [owner, owner, owner, other].map((holder) => holder.present({ audience, request })),
  )
  const withProofOf = (text) => first.replace(/[^.]*$/, text.split('.').at(-1))
  expect(first).toMatch(/^capproof1\.A[^.]+\.[^.]+$/)
  expect([first, first, withProofOf(foreign), withProofOf(''), `${second}\r\n`].map(codeOf)).toEqual([
    'allowed',
    'replayed',
    'bad_proof',
    'malformed',
    'allowed',
  ])
  revocations.add(owner.id)
  expect(codeOf(last)).toBe('revoked')
})
