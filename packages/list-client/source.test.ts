import path from 'node:path'
import { expect, test } from 'vitest'
import { isService, sourceOf } from './source.js'

// These look at the text alone, and connect to nothing.
test.each([
  ['http://127.0.0.1:7420', 'http://127.0.0.1:7420/v1/revocations', true],
  ['http://localhost/', 'http://localhost/v1/revocations', true],
  ['http://[::1]:1/v1/revocations', 'http://[::1]:1/v1/revocations', true],
  ['https://example.org/capchain/', 'https://example.org/capchain/v1/revocations', true],
  ['https://example.org/list.txt?signed=1', 'https://example.org/list.txt?signed=1', false],
  ['v1/revocations', path.resolve('v1/revocations'), false],
])('%s is the source %s', (text, source, service) => {
  expect([sourceOf(text), isService(sourceOf(text))]).toEqual([source, service])
})

test.each([
  'http://example.org',
  'HTTP://192.0.2.1',
  'http://127.0.0.1.example.org',
  'http://localhost.example.org',
  'http://localhost@example.org',
  'https://user:secret@example.org',
  'ftp://example.org/list',
  'https://',
])('%s is refused', (text) => {
  expect(() => sourceOf(text)).toThrow(expect.objectContaining({ code: 'invalid_input' }))
})
