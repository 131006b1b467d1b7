// Reads docs/vectors/messages.json and checkpoints.json as docs/format.md says to.
import { expect, test } from 'vitest'
import { refusalOf } from '../packages/core/decision.js'
import { verifyPage } from '../packages/core/format/revocation-list.js'
import { verifyRevocation } from '../packages/core/format/signed-revocation.js'
import { CapchainError } from '../packages/core/index.js'
import { withPersonEntry } from '../packages/core/mint/person-revocation.js'
import { AuditTrust } from '../packages/guard/audit/trust.js'
import { readApproval } from '../packages/guard/requests/approval-message.js'
import { readRequest } from '../packages/guard/requests/message.js'
import { casesOf, readJson } from './support/replay.js'

const trust = readJson('keys/trust.json')
const isPublisher = (key) => trust.keys.some(({ x, purpose }) => x === key && purpose === 'publisher')

const READERS = {
  revocation: ({ message, now }) => withPersonEntry(verifyRevocation(message, trust, now), now),
  list: ({ message }) => verifyPage(message, isPublisher),
  approval: ({ message }) => readApproval(message),
  request({ message, key }) {
    const request = readRequest(message)
    if (request.isSignedBy(key)) return request
    throw new CapchainError('bad_signature', 'Another key signed it')
  },
}

function read(vector) {
  try {
    return { code: 'valid', reads: READERS[vector.type](vector) }
  } catch (error) {
    return { code: refusalOf(error).code }
  }
}

test.each(casesOf('messages'))('version $version, $type, $name: $code', (vector) => {
  const { code, reads } = vector
  expect(read(vector)).toMatchObject(code === 'valid' ? { code, reads } : { code })
})

const checkpoints = readJson('docs/vectors/checkpoints.json')

test.each(checkpoints.cases)('audit checkpoint, $name: $result', ({ checkpoint, result }) => {
  expect(AuditTrust.of(checkpoints.trust).check(checkpoint, checkpoint)).toBe(result)
})
