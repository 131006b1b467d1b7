// Audit checkpoints, built from docs/audit.md.
import { createHash } from 'node:crypto'
import { ml_dsa65 } from '@noble/post-quantum/ml-dsa.js'
import { testKey } from '../../test/support/forge.mjs'

const shake = (text) => createHash('shake256', { outputLength: 32 }).update(text).digest()
const base64url = (bytes) => Buffer.from(bytes).toString('base64url')

const audit = testKey('audit')
const pair = ml_dsa65.keygen(shake(`capchain audit ML-DSA-65 ${base64url(audit.seed)}`))
const HEAD = { sequence: 100, hash: shake('an entry').toString('hex'), next: 200 }
const textOf = ({ sequence, hash, next }) => `capchain audit checkpoint 1 ${sequence} ${hash} ${next}`
const mlDsaOf = (head) => base64url(ml_dsa65.sign(Buffer.from(textOf(head)), pair.secretKey, { extraEntropy: false }))

/** `changes` are made after `head` is signed. */
function checkpoint(name, result, changes = {}, { head = HEAD, signedBy = audit } = {}) {
  const signature = base64url(signedBy.sign(Buffer.from(textOf(head))))
  const kept = { version: 1, ...head, key: audit.publicKey, signature, ...changes }
  return { name, text: textOf(kept), checkpoint: kept, result }
}

export const checkpoints = {
  trust: {
    keys: [
      { kty: 'OKP', crv: 'Ed25519', x: audit.publicKey, purpose: 'audit' },
      { kty: 'AKP', alg: 'ML-DSA-65', pub: base64url(pair.publicKey), paired: audit.publicKey },
    ],
  },
  cases: [
    checkpoint('a checkpoint', 'signed'),
    checkpoint('one that closes an export', 'signed', {}, { head: { ...HEAD, next: 0 } }),
    checkpoint('with ML-DSA too', 'hybrid', { mlDsa: mlDsaOf(HEAD) }),
    checkpoint('ML-DSA over another text', 'wrong', { mlDsa: mlDsaOf({ ...HEAD, next: 0 }) }),
    checkpoint('signed by another key', 'wrong', {}, { signedBy: testKey('stranger') }),
    checkpoint('another sequence number', 'wrong', { sequence: 99 }),
    checkpoint('another hash', 'wrong', { hash: shake('another entry').toString('hex') }),
    checkpoint('a later next', 'wrong', { next: 300 }),
  ],
}
