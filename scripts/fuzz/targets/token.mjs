// Someone with no key edits a credential or a presentation. Only white space may change.
import assert from 'node:assert/strict'
import { RevocationSet, Verifier } from '../../../dist/lib/core/index.js'
import { credentialOf, forge, NOW, presentationOf, READ, testKey } from '../../../test/support/forge.mjs'

const request = { scope: 'read', resource: 'file:/srv/a' }
const chain = forge({ allow: [[READ, 'file', ['/**']]] }, { allow: [[READ, 'file', ['/srv/**']]] })
const verifier = new Verifier({
  trust: [testKey('root').publicKey],
  revocations: new RevocationSet(),
  audience: 'files.example',
  clock: () => NOW * 1000,
  // Forgets nonces, so that `replayed` cannot hide a forgery that passed.
  ledger: { spend: () => undefined },
})

export const seeds = [credentialOf(chain), presentationOf(chain, request)]
export const words = [
  '.',
  '=',
  '+',
  '/',
  'A',
  ' ',
  'cap1.',
  'capsecret1.',
  'capproof1.',
  ...chain.map(({ text }) => `.${text}`),
]

export function check(input) {
  const { authorized, code } = verifier.check(input, request)
  assert.notEqual(code, 'internal_error')
  assert.equal(authorized, seeds.includes(input.replace(/\s/g, '')))
  return authorized
}
