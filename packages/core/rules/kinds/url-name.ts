import { attempt } from '../../errors.js'
import { LIMITS } from '../../limits.js'

const HOST_CHARACTERS = 255
/** With its query. Browsers stop here too. */
const URL_CHARACTERS = 2 * 1024 * 1024
const HOST = /^(?:[\w-]+(?:\.[\w-]+)*|\[[\da-f:]+\])$/
const ESCAPE_OR_UNSAFE = /%[\dA-Fa-f]{2}|[^\w.~!$&'()*+,;=:@/-]/g

/** On Node 20, `URL.canParse` gives a wrong no for accented text once the engine has optimized the call. */
export const parseUrl = (text: string): URL | undefined =>
  text.length <= URL_CHARACTERS ? attempt(() => new URL(text)) : undefined

/**
 * The one spelling of a URL, `scheme://host[:port]/path`, or nothing if it names no host. User-info, query and
 * fragment are left out: rules do not look at them, and they often hold secrets.
 *
 * @example
 * ```js
 * assert.equal(canonicalUrl('HTTPS://Example.org:443/a/../b?key=1'), 'https://example.org/b')
 * ```
 */
export function canonicalUrl(text: string): string | undefined {
  const url = parseUrl(text)
  const host = url && canonicalHost(url.hostname)
  if (!host) return undefined
  const name = `${url.protocol}//${host}${url.port && `:${url.port}`}${canonicalPath(url.pathname)}`
  return name.length <= LIMITS.pathCharacters ? name : undefined
}

/** Parses as a web host whatever the scheme: WHATWG leaves the host of `ssh://` as it was typed. */
export function canonicalHost(text: string): string | undefined {
  if (text.length > HOST_CHARACTERS) return undefined
  let host = parseUrl(`http://${text}`)?.hostname
  if (host?.endsWith('.')) host = parseUrl(`http://${host.replace(/\.+$/, '')}`)?.hostname
  if (host === undefined || host.length > HOST_CHARACTERS || !HOST.test(host)) return undefined
  return ipv4In(host, /^\[::ffff:(\w+):(\w+)\]$/) ?? host
}

/** The IPv4 address in the two groups that `form` captures from an IPv6 address. */
export function ipv4In(host: string, form: RegExp): string | undefined {
  const groups = form.exec(host)?.slice(1)
  const halves = groups?.map((group) => Number.parseInt(group, 16))
  return halves?.map((half) => `${half >> 8}.${half & 255}`).join('.')
}

/** Takes a parsed path. Unreserved characters are never escaped, and those outside RFC 3986 always are. */
export const canonicalPath = (pathname: string): string =>
  withoutDotSegments(pathname).replace(ESCAPE_OR_UNSAFE, (found) => {
    if (found.length === 1) return encodeURIComponent(found)
    const character = String.fromCharCode(Number.parseInt(found.slice(1), 16))
    return /[\w.~-]/.test(character) ? character : found.toUpperCase()
  })

/** Node 20's parser leaves them in after a segment that starts with a dot, as in `/a/.b/../c`. */
function withoutDotSegments(pathname: string): string {
  const kept: string[] = []
  const segments = pathname.split('/').slice(1)
  for (const [index, segment] of segments.entries()) {
    const dots = segment.replace(/%2e/gi, '.')
    if (dots === '..') kept.pop()
    if (dots !== '.' && dots !== '..') kept.push(segment)
    else if (index === segments.length - 1) kept.push('')
  }
  return `/${kept.join('/')}`
}
