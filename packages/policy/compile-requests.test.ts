import { expect, test } from 'vitest'
import { generateKey } from '../core/crypto/keys.js'
import { compilePolicy } from './compile.js'

const compile = (text) => compilePolicy([{ name: 'policy.yaml', text: `version: 1\n${text}` }])
const withRule = (fields) => `requests:\n  rules:\n    - { allow: ["read table:*"], ${fields} }`

test('a policy without requests has no trace of them', () => {
  expect(compile('exclusive: []')).toMatchObject({ requests: undefined, exclusive: undefined })
})

test('"approval: true" takes the usual number of approvers', () => {
  const { rules } = compile(`${withRule('approval: true')}\n  approvals: 2`).requests
  expect(rules).toMatchObject([{ name: 'rule 1', approvals: 2, ttl: 300 }])
})

test.each([
  [withRule('aproval: true'), /policy.yaml:4.*aproval/],
  [withRule('ttl: soon'), /:4.*not a duration/],
  [withRule('superior_holds: ["role:lead"]'), /:4.*role:lead/],
  [withRule('conditions: [resource.owner == "me"]'), /:4.*has no resource.owner/],
  ['requests: { rules: [{ ttl: 1m }] }', /offers nothing/],
  ['requests: { approvers: [alice] }', /not an Ed25519 public key/],
  [`requests: { approvals: 2, approvers: ["${generateKey().publicKey}"] }`, /2 approvals are needed, from 1/],
  ['exclusive: [["read table:a"]]', /at least two/],
  ['exclusive: [["read table:a", "network"]]', /Bad rule "network"/],
])('mistake %# is refused with its place', (text, message) => {
  expect(() => compile(text)).toThrow(message)
})
