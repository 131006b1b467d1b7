import { expect, test } from 'vitest'
import { generateKey } from '../crypto/keys.js'
import { draftMessage, signDraft } from './draft.js'
import { count, hex, optional, publicKey, text } from './fields.js'
import { defineSignedMessage, SIGNER_LABEL } from './signed-message.js'

const fields = { signer: publicKey(SIGNER_LABEL), title: text(1), pages: optional(count(2)) }
const NOTE = defineSignedMessage('note', fields)
const key = generateKey()
const note = { signer: key.publicKey, title: 'a' }
const sent = async (type, values) => NOTE.envelope.open(await signDraft(key, draftMessage(type, values)))

test.each([note, { ...note, pages: 0 }])('a message reads back as it was written', async (values) => {
  expect(NOTE.verify(await sent(NOTE, values))).toEqual(values)
})

test.each([
  ['The field "title" must be', NOTE, { signer: key.publicKey }],
  ['The field "pages" must be', NOTE, { ...note, pages: -1 }],
  ['unknown field', defineSignedMessage('note', { ...fields, more: hex(3, 1) }), { ...note, more: 'ff' }],
  ['not a signed note', defineSignedMessage('memo', fields), note],
  ['signature is wrong', NOTE, { ...note, signer: generateKey().publicKey }],
])('a message is refused: %s', async (reason, type, values) => {
  await expect(sent(type, values).then((opened) => NOTE.verify(opened))).rejects.toThrow(reason)
})
