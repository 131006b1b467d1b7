import { expect, test } from 'vitest'
import { urlNeeds } from './url.js'

test('a URL is needed under its canonical name, without its secrets', () => {
  expect(urlNeeds('https://me:secret@Example.com./a?key=secret', 'write')).toEqual([
    { need: 'resource', scope: 'write', resource: 'url:https://example.com/a' },
  ])
})

test('a backslash needs both of the hosts that clients read in it', () => {
  expect(urlNeeds('https://example.com\\@example.net/', 'read').map((need) => need.resource)).toEqual([
    'url:https://example.com/@example.net/',
    'url:https://example.net/',
  ])
})

test.each(['file:///srv/a%20b', ' FILE://localhost/srv/x/../a b', 'file:/srv/a b?x'])('%s is a path', (text) => {
  expect(urlNeeds(text, 'read')).toEqual([{ need: 'path', scope: 'read', path: '/srv/a b' }])
})

test.each([
  ['example.com/secret', 'url'],
  ['view-source:file:///secret', 'url'],
  [`https://example.com/${'secret'.repeat(2000)}`, 'url'],
  ['file://server/secret', 'file'],
  ['file:///a%2Fsecret', 'file'],
])('what cannot be placed is unknown and is not echoed (%#)', (text, kind) => {
  const needs = urlNeeds(text, 'read')
  expect(needs).toMatchObject([{ need: 'unknown', scope: 'read', kind }])
  expect(JSON.stringify(needs)).not.toContain('secret')
})
