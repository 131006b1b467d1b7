import fc from 'fast-check'
import { expect, test } from 'vitest'
import { credentialOf, forge, NOW, presentationOf, READ } from '../../../test/support/forge.mjs'
import { requestOf, testVerifier } from '../../../test/support/verifier.js'

const PATTERNS = ['/**', '/**', '/**', '/a/**', '/*', '/a', '/**/b', '/*/b/**']
const patterns = fc.array(fc.constantFrom(...PATTERNS), { minLength: 1, maxLength: 3 })
const rarely = (arbitrary) => fc.oneof({ arbitrary, weight: 1 }, { arbitrary: fc.constant(undefined), weight: 5 })

const rule = fc
  .tuple(
    fc.constantFrom(1, 2, 3, 3, 15),
    patterns,
    rarely(patterns),
    rarely(fc.tuple(fc.constant('n'), fc.constantFrom('<', '>=', '==', '!='), fc.nat(2)).map((each) => [each])),
    rarely(fc.constant('edit')),
  )
  .map(([scopes, names, ...rest]) => [
    ...[scopes, 'file', names],
    ...rest.slice(0, rest.findLastIndex(Boolean) + 1).map((field) => field ?? []),
  ])

const link = fc.record({
  allow: fc.array(rule, { minLength: 1, maxLength: 4 }),
  deny: rarely(fc.array(rule, { minLength: 1, maxLength: 2 })),
  expires: fc.constantFrom(...Array(15).fill(NOW + 60), NOW),
  maxDepth: fc.constantFrom(...Array(8).fill(31), 0, 1),
  context: rarely(fc.constantFrom([['swarm', '1']], [['swarm', '1']], [['swarm', '2']])),
})

const CLAIMS = ['scope:write', 'capability:edit', 'resource:file:/a/**', 'read file:/b', 'role:x']
const REQUESTS = ['read', 'write'].flatMap((scope) =>
  ['/', '/a', '/b', '/a/b', '/c/b/a'].flatMap((path) =>
    [undefined, { n: 1 }].map((attributes) => ({ scope, resource: `file:${path}`, attributes })),
  ),
)

test('no chain, however built, allows what one of its prefixes refuses, and revoking never widens', () => {
  const seen = new Set()
  const links = fc.array(link, { minLength: 2, maxLength: 5 })
  const property = fc.property(links, fc.nat(), fc.constantFrom(...CLAIMS), (fields, at, claim) => {
    const chain = forge(...fields)
    const { codeOf, revocations } = testVerifier()
    const table = () =>
      chain.map((_, index) => {
        const credential = credentialOf(chain.slice(0, index + 1))
        return REQUESTS.map((request) => codeOf(credential, request, { context: { swarm: '1' } }))
      })
    const before = table()
    revocations.addClaim(chain[at % chain.length].id, claim)
    const after = table()
    const widens = (narrow, wide) => narrow.some((code, index) => code === 'allowed' && wide[index] !== 'allowed')
    for (const [depth, codes] of after.entries()) {
      expect(widens(codes, before[depth])).toBe(false)
      if (depth > 0) expect(widens(codes, after[depth - 1]) || widens(before[depth], before[depth - 1])).toBe(false)
      if (depth < at % chain.length) expect(codes).toEqual(before[depth])
    }
    for (const code of after.at(-1)) seen.add(code)
  })
  fc.assert(property, { numRuns: 300 })
  expect([...seen].sort().join(' ')).toBe('allowed denied_by_rule expired not_granted revoked too_deep wrong_context')
})

const request = requestOf('read file:/srv/a')
const chain = forge({ allow: [[READ, 'file', ['/**']]] }, { allow: [[READ, 'file', ['/srv/**']]], task: 'T-7' })

test.each([
  ['credential', credentialOf(chain)],
  ['presentation', presentationOf(chain, request)],
])('changing, dropping or adding any character of a %s never yields an allow', (_, text) => {
  // This ledger lets a replay through, which would otherwise hide a changed presentation that passed.
  const { codeOf } = testVerifier({ audience: 'files.example', ledger: { spend: () => undefined } })
  const ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_'
  const codes = new Set()
  expect(codeOf(text, request)).toBe('allowed')
  for (const [at, character] of [...text].entries()) {
    const flipped = [1, 2, 4, 8, 16, 32].map((bit) => ALPHABET[Math.max(0, ALPHABET.indexOf(character)) ^ bit])
    // Node's base64 decoder reads "+" as "-", and only the low byte of a character.
    const alike = ['+', '/', '=', '.', String.fromCharCode(256 + character.charCodeAt(0))]
    for (const other of [...flipped, ...alike, '', `${character}A`]) {
      if (other !== character) codes.add(codeOf(text.slice(0, at) + other + text.slice(at + 1), request))
    }
  }
  expect([...codes].sort()).toEqual(['bad_proof', 'bad_signature', 'malformed'])
})
