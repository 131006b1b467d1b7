import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { url } from './url.js'
import { canonicalHost, canonicalUrl } from './url-name.js'

const covers = (rule, text, reading) => url.matcher(url.patternOf(rule), reading)(canonicalUrl(text))

describe('names', () => {
  test.each([
    ['HTTPS://Docs.Example.COM:443', 'https://docs.example.com/'],
    ['https://example.com../a', 'https://example.com/a'],
    ['https://example。com。/', 'https://example.com/'],
    ['https://me:secret@example.com/a?token=secret#secret', 'https://example.com/a'],
    ['https://docs.example.com@example.net/', 'https://example.net/'],
    ['https://Bücher.example/ü', 'https://xn--bcher-kva.example/%C3%BC'],
    ['https://example.com/v1/%2e%2E/%61dmin%2fx', 'https://example.com/admin%2Fx'],
    ['https://example.com/a|b^[100%]', 'https://example.com/a%7Cb%5E%5B100%25%5D'],
    ['http://3221225985/', 'http://192.0.2.1/'],
    ['http://0xc0.0.01001../', 'http://192.0.2.1/'],
    ['http://[::ffff:192.0.2.1]:080/', 'http://192.0.2.1/'],
    ['http://[2001:DB8:0::1]/', 'http://[2001:db8::1]/'],
    ['ssh://git@EXAMPLE.com.', 'ssh://example.com/'],
    ['git://0xc0000201/a', 'git://192.0.2.1/a'],
  ])('%s is %s', (text, name) => {
    expect(canonicalUrl(text)).toBe(name)
    expect(url.isCanonical(name)).toBe(true)
    expect(url.isCanonical(text)).toBe(false)
  })

  test.each(['', 'example.com', 'data:,x', 'https://{a,b}.example.com', 'https://a..b', 'https://.', 'https://*'])(
    '"%s" has no name',
    (text) => expect(canonicalUrl(text)).toBeUndefined(),
  )

  test('a name is its own name, and only rules for every path or its own cover it', () => {
    const pieces = fc.constantFrom(...'/ / . .. % 2 e %2e %25 %2F \\ ; a B ü | %41 :'.split(' '))
    fc.assert(
      fc.property(fc.constantFrom('https', 'ssh'), fc.array(pieces, { maxLength: 12 }), (scheme, path) => {
        const name = canonicalUrl(`${scheme}://example.com/${path.join('')}`)
        expect(canonicalUrl(name)).toBe(name)
        expect(url.matcher(`${scheme}://example.com`, 'narrow')(name)).toBe(true)
        expect(url.matcher(name, 'broad')(name)).toBe(true)
      }),
      { numRuns: 2000 },
    )
  })
})

describe('matching', () => {
  const [BOTH, DENY_ONLY, NEITHER] = [
    [true, true],
    [false, true],
    [false, false],
  ]
  test.each([
    ['*', 'gopher://example.com:7/x', BOTH],
    ['https://*', 'https://example.com/a', BOTH],
    ['https://*', 'https://example.com:8443/', DENY_ONLY],
    ['http://*', 'https://example.com/', NEITHER],
    ['*://example.com:*', 'ssh://example.com:2222', BOTH],
    ['https://*.example.org', 'https://a.b.example.org/', BOTH],
    ['https://*.example.org', 'https://example.org/', NEITHER],
    ['https://*.example.org', 'https://badexample.org/', NEITHER],
    ['https://*.example.org', 'https://example.net/.example.org', NEITHER],
    ['https://*.Bücher.example.', 'https://a.xn--bcher-kva.example/', BOTH],
    ['https://example.com/', 'https://example.com/a/b', BOTH],
    ['https://example.com', 'https://example.com.example.net/', NEITHER],
    ['https://example.com', 'http://example.com:8080/', DENY_ONLY],
    ['https://example.com:443', 'https://example.com/', BOTH],
    ['http://example.com:80', 'https://example.com/', NEITHER],
    ['https://example.com:8443', 'https://example.com/', NEITHER],
    ['https://example.com:8443', 'http://example.com:8443/', DENY_ONLY],
    ['http://localhost', 'http://127.9/', DENY_ONLY],
    ['http://127.0.0.1', 'http://[::1]/', DENY_ONLY],
    ['http://127.0.0.1', 'http://0/', DENY_ONLY],
    ['http://localhost', 'http://127.0.0.1.example.com/', NEITHER],
    ['http://admin.localhost', 'http://app.localhost/', NEITHER],
    ['http://192.0.2.1', 'http://[64:ff9b::192.0.2.1]/', DENY_ONLY],
    ['https://example.com/v1/**', 'https://example.com/v1', BOTH],
    ['https://example.com/v1/**', 'https://example.com/v1/group%2Fproject?next=../..', BOTH],
    ['https://example.com/v1/**', 'https://example.com/v1/compare/a..b', BOTH],
    ['https://example.com/v1/**', 'https://example.com/v10', NEITHER],
    ['https://example.com/v1/**', 'https://example.com/v1/%2e%2e/admin', NEITHER],
    ['https://example.com/v1/**', 'https://example.com/v1/..%2fadmin', DENY_ONLY],
    ['https://example.com/v1/**', 'https://example.com/v1/..;/admin', DENY_ONLY],
    ['https://example.com/v1/**', 'https://example.com/v1/%252e%252e%255cadmin', DENY_ONLY],
    ['https://example.com/admin/**', 'https://example.com/x/..%2Fadmin/users', DENY_ONLY],
    ['https://example.com/admin/**', 'https://example.com//ADMIN;x%2Fusers', DENY_ONLY],
    ['https://example.com/admin', 'https://example.com/admin/', DENY_ONLY],
    ['https://example.com/*/ü', 'https://example.com/a/%c3%bc', BOTH],
    ['https://example.com/*', 'https://example.com/a/b', NEITHER],
    ['ws://example.com:80', 'ws://example.com/', BOTH],
    ['wss://example.com:443', 'wss://example.com/', BOTH],
    ['ftp://example.com:21', 'ftp://example.com/', BOTH],
    ['http://example.com:80', 'http://example.com/', BOTH],
    ['s3://bucket:65535', 's3://bucket:65535/a', BOTH],
    ['http://[2001:db8::1]:8080', 'http://[2001:db8::1]:8080/', BOTH],
    ['http://localhost', 'http://app.localhost/', DENY_ONLY],
    ['http://localhost', 'http://127.10.20.30/', DENY_ONLY],
    ['http://localhost', 'http://[::]/', DENY_ONLY],
    ['http://127.0.0.1', 'http://localhost/', DENY_ONLY],
    ['https://example.com:8443', 'https://example.com:9443/', NEITHER],
    ['http://localhost', 'http://notlocalhost/', NEITHER],
    ['http://app.localhost', 'http://app.localhost/', BOTH],
    ['http://192.0.2.1', 'http://[::192.0.2.1]/', DENY_ONLY],
    ['https://example.com/v1/**', 'https://example.com/v1/..data', BOTH],
    ['https://example.com/v1/**', 'https://example.com/v1/..%20/admin', DENY_ONLY],
    ['https://example.com/v1/**', 'https://example.com/v1/a%2f..', DENY_ONLY],
    ['https://example.com/a/b', 'https://example.com/a%2f.%2fb', DENY_ONLY],
    ['https://example.com/file:a', 'https://example.com/file:a', BOTH],
  ])('%s and %s', (rule, text, expected) => {
    expect([covers(rule, text, 'narrow'), covers(rule, text, 'broad')]).toEqual(expected)
    const pattern = url.patternOf(rule)
    expect(url.isPattern(pattern)).toBe(true)
    expect(url.patternOf(url.textOf(pattern))).toBe(pattern)
    expect(url.isCanonical(url.sample(pattern))).toBe(true)
    expect(url.matcher(pattern, 'narrow')(url.sample(pattern))).toBe(true)
  })

  test.each([
    ['example.com', 'needs a scheme'],
    ['1https://example.com', 'needs a scheme'],
    ['https://example.com:80x', 'needs a scheme'],
    ['https://a*.example.com', 'is not a host'],
    ['https://10.*', 'is not a host'],
    ['https://*.0.0.1', 'is not a host'],
    ['https://me@example.com', 'cannot hold a user'],
    ['https://example.com/?a=1', 'cannot hold a user'],
    ['https://example.com:65536', 'is not a port'],
    ['https://example.com/a**', 'a whole part'],
    ['https://example.com/**a', 'a whole part'],
    ['file://host/etc/**', 'judged as a file'],
  ])('%s is not a rule', (text, cause) => {
    const refusal = { code: 'invalid_input', message: expect.stringContaining(cause) }
    expect(() => url.patternOf(text)).toThrow(expect.objectContaining(refusal))
  })

  test.each(['', 'example.com', ' https://example.com', 'https://Example.com'])('a link cannot hold %j', (pattern) => {
    expect(url.isPattern(pattern)).toBe(false)
  })

  test('any path is stored as no path', () => {
    expect(['', '/', '/**'].map((path) => url.patternOf(`https://a.example${path}`))).toEqual(
      Array(3).fill('https://a.example'),
    )
  })

  test.each([
    ['https://example.com', 'https://example.com/*'],
    ['https://example.com/a/**', 'https://example.com/a/*'],
    ['https://example.com:*', 'https://example.com'],
  ])('the sample of %s is beyond %s', (wide, narrow) => {
    expect(url.matcher(narrow, 'narrow')(url.sample(wide))).toBe(false)
  })

  test('the sample of a pattern keeps its port', () => {
    expect(url.sample('https://example.com:8443/a')).toBe('https://example.com:8443/a')
  })
})

test.each([
  ['name', 8192, (length) => 'https://example.com/'.padEnd(length, 'a')],
  ['host', 255, (length) => `https://${'a'.repeat(length)}/`],
  ['URL with its query', 2 ** 21, (length) => 'https://example.com/?'.padEnd(length, 'a')],
])('a %s has at most %i characters', (_, limit, urlOf) => {
  expect([limit, limit + 1].map((length) => canonicalUrl(urlOf(length)) !== undefined)).toEqual([true, false])
})

test('a host that grows past the limit in punycode has no name', () => {
  expect(canonicalHost(Array(40).fill('ü').join('.'))).toBeUndefined()
})

test('dot segments are resolved after a segment that starts with a dot', () => {
  expect(canonicalUrl('https://example.com/a/.b/../c')).toBe('https://example.com/a/c')
  expect(canonicalUrl('https://example.com/a/.b/./c/.')).toBe('https://example.com/a/.b/c/')
  expect(canonicalUrl('https://example.com/a/.b/c/..')).toBe('https://example.com/a/.b/')
  expect(canonicalUrl('https://example.com/a/.b/%2E%2e/..')).toBe('https://example.com/')
})
