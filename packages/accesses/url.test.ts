import { expect, test } from 'vitest'
import { urlNeeds } from './url.js'

test('a URL is needed under its canonical name, without its secrets', () => {
  expect(urlNeeds('https://me:secret@Example.com./a?key=secret', 'write')).toEqual([
    { need: 'resource', scope: 'write', resource: 'url:https://example.com/a', label: 'url:https://example.com/a' },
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

test.each([
  ['/services/T0AB12CD3/B0EF45GH6/aBcDeFgHiJkLmNoPqRsTuVwX', '/services/**'],
  ['/bot123456:AAE-x9/getMe', '/**'],
  ['/api/webhooks/1234/plain', '/api/webhooks/**'],
  ['/d/3f2504e0-4f89-41d3-9a0c-0305e82c3301/view', '/d/**'],
  ['/a/qwhzkdnvbeyrutmxla', '/a/**'],
  ['/repos/acme/pull-requests/12/README.md', '/repos/acme/pull-requests/12/README.md'],
  ['/docs/v2/', '/docs/v2/'],
])('the path %s is shown as %s', (path, shown) => {
  expect(urlNeeds(`https://example.com${path}`, 'read')[0].label).toBe(`url:https://example.com${shown}`)
})

test('an accented host keeps its name however often it is asked for', () => {
  const names = Array.from({ length: 20_000 }, () => urlNeeds('https://bücher.example/', 'read')[0].resource)
  expect([...new Set(names)]).toEqual(['url:https://xn--bcher-kva.example/'])
})
