// A client's line is refused, or is forwarded as one line that means what was checked.
import assert from 'node:assert/strict'
import { isRequest, readClientMessage, textOf } from '../../../dist/lib/hosts/mcp/message.js'
import { SUBJECTS, tasksOf } from '../../../dist/lib/hosts/mcp/subjects.js'
import { assertSoundNeeds, unlessRefused } from '../expect.mjs'

const request = (method, params) => `{"jsonrpc":"2.0","id":1,"method":"${method}","params":${params}}`

export const seeds = [
  request('tools/call', '{"name":"a.b","arguments":{"n":9007199254740993,"s":"\\"1e999"},"_meta":{"k":1}}'),
  request('resources/read', '{"uri":"file:///a/%2e%2e/b?c#d"}'),
  request('completion/complete', '{"ref":{"type":"ref/prompt","name":"p"}}'),
  request('subscriptions/listen', '{"notifications":{"resourceSubscriptions":["note://a/b"],"taskIds":["t"]}}'),
  '{"jsonrpc":"2.0","id":"a","result":{"x":[1.5,null]}}',
]
export const words = [
  ...'"\\{}[],:',
  '"name":"b",',
  '"toJSON":1,',
  '12345678901234567890',
  '.0',
  'e-400',
  '../',
  '%2F',
  '%',
]

export function check(input) {
  const message = unlessRefused('malformed', () => readClientMessage(input))
  if (!message) return false
  const line = textOf(message)
  assert.ok(!/[\r\n]/.test(line))
  assert.equal(textOf(readClientMessage(line)), line)
  assert.equal(JSON.stringify(JSON.parse(line).params), message.params && JSON.stringify(JSON.parse(input).params))
  if (!isRequest(message)) return true
  unlessRefused('malformed', () => tasksOf(message))
  const subject = unlessRefused('malformed', () => SUBJECTS.get(message.method)?.('fs', message.params ?? {}))
  unlessRefused('malformed', () => assertSoundNeeds(subject?.needs ?? []))
  return true
}
