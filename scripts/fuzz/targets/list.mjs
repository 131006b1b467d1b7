// A publisher signs whatever payload it likes. A page that is taken reads back the same, and crashes nothing.
import assert from 'node:assert/strict'
import { Envelope } from '../../../dist/lib/core/format/envelope.js'
import { signPage, verifyPage } from '../../../dist/lib/core/format/revocation-list.js'
import { PrivateKey } from '../../../dist/lib/core/index.js'
import { cbor, hex } from '../../../test/support/forge.mjs'
import { unlessRefused } from '../expect.mjs'

const key = new PrivateKey(new Uint8Array(32).fill(7))
const envelope = new Envelope('list')
const entries = [
  { kind: 'link', target: 'ab'.repeat(32), expires: 1_800_000_000 },
  { kind: 'key', target: key.publicKey },
  { kind: 'claim', target: 'cd'.repeat(32), claim: 'scope:write' },
]
const page = { log: 'ef'.repeat(16), after: 1, through: 4, latest: 300, issued: 1_700_000_000, expires: 1_700_003_600 }

export const seeds = [[], entries, entries.slice(2)].map((some) => {
  const { payload } = envelope.open(signPage(key, { ...page, entries: some }).split('.')[1])
  return Buffer.from(payload).toString('latin1')
})
export const words = '00 18 1a 1affffffff 26 27 28 40 5820 5824 60 80 81 83 a0 f5'
  .split(' ')
  .map((bytes) => hex(bytes).toString('latin1'))

export function check(input) {
  const body = cbor(Buffer.from(input, 'latin1'))
  const line = `caplist1.${Buffer.from(envelope.seal(body, key.sign(envelope.toBeSigned(body)))).toString('base64url')}`
  const read = unlessRefused('malformed', () => unlessRefused('bad_signature', () => verifyPage(line, () => true)))
  if (read) assert.equal(signPage(key, read), line)
  return read !== undefined
}
