import { invalidInput } from '../../errors.js'
import { type Matcher, pathMatcher } from '../../glob.js'
import type { Kind, Reading } from './kind.js'
import { canonicalHost, canonicalPath, canonicalUrl, ipv4In } from './url-name.js'

const DEFAULT_PORTS = new Map(Object.entries({ http: '80', https: '443', ws: '80', wss: '443', ftp: '21' }))
const EXAMPLE = 'Write it like url:https://example.com, url:https://*.example.com or url:http://localhost:*/api/**.'

const TYPED = /^(\*|[a-z][a-z\d+.-]*):\/\/(\[[^\]]*\]|[^/:]+)(?::(\*|\d+))?(\/.*)?$/i
/** Splits stored patterns and canonical names alike. */
const STORED =
  /^(\*|[a-z][a-z\d+.-]*):\/\/(\*|(?:\*\.)?[a-z\d_.-]+|\[[\da-f:]+\])(?::(\*|\d{1,5}))?(\/[\w.~!$&'()*+,;=:@/%-]*)?$/

const LOOPBACK = /^(?:(?:.*\.)?localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1?\])$/
const IPV4_COMPATIBLE_OR_NAT64 = /^\[(?:64:ff9b)?::(\w+):(\w+)\]$/
export const UNNAMED_PART = 'x--unnamed'

/** `scheme://host[:port][/path]`, or `*`. Names are what `canonicalUrl` gives. */
export const url: Kind = {
  everything: '*',

  patternOf(text) {
    if (text === '*') return text
    const [, scheme, host, port, path = '/'] = TYPED.exec(text) ?? []
    if (/^file:/i.test(text)) throw invalidInput('a file:// URL is judged as a file', 'Write it like file:/srv/**.')
    if (!scheme || !host) throw invalidInput('it needs a scheme and a host', EXAMPLE)
    if (/[?#\\]/.test(text) || host.includes('@')) {
      throw invalidInput('a URL rule cannot hold a user, a query, a fragment or a backslash', EXAMPLE)
    }
    if (Number(port) > 65_535) throw invalidInput(`${port} is not a port`, EXAMPLE)
    const portPart = port ? `:${port === '*' ? port : Number(port)}` : ''
    return `${scheme.toLowerCase()}://${hostPattern(host)}${portPart}${pathPattern(path)}`
  },

  textOf: (pattern) => pattern,
  isPattern: (pattern) => pattern === '*' || STORED.test(pattern),
  isCanonical: (name) => canonicalUrl(name) === name,

  matcher(pattern, reading) {
    if (pattern === '*') return () => true
    const rule = partsOf(pattern)
    const broad = reading === 'broad'
    // A deny on a host is about the machine, whichever way leads to it. One on `http://*` is about the scheme.
    const anyScheme = rule.scheme === '*' || (broad && rule.host !== '*')
    const anyPort = rule.port === '*' || (broad && !rule.port)
    const matchesHost = hostMatcher(rule.host, reading)
    const matchesPath = rule.path ? urlPathMatcher(rule.path, reading) : () => true
    return (name) => {
      const { scheme, host, port, path } = partsOf(name)
      const usual = DEFAULT_PORTS.get(scheme)
      const matchesPort = anyPort || (port || usual) === (rule.port || usual)
      return (anyScheme || scheme === rule.scheme) && matchesPort && matchesHost(host) && matchesPath(path)
    }
  },

  sample(pattern) {
    const { scheme, host, port, path } = partsOf(pattern === '*' ? '*://*:*' : pattern)
    const general = `${scheme}://${host}:${port === '*' ? 1 : port}${(path || '/**').replaceAll('**', '*/*')}`
    return canonicalUrl(general.replaceAll('*', UNNAMED_PART)) ?? general
  },
}

function partsOf(stored: string): Record<'scheme' | 'host' | 'port' | 'path', string> {
  const [, scheme = '', host = '', port = '', path = ''] = STORED.exec(stored) ?? []
  return { scheme, host, port, path }
}

function hostPattern(text: string): string {
  if (text === '*') return text
  const subdomains = text.startsWith('*.')
  const host = canonicalHost(subdomains ? `x${text.slice(1)}` : text)
  if (!host) throw invalidInput(`"${text}" is not a host; "*" may only be all of it, or its first label`, EXAMPLE)
  return subdomains ? `*${host.slice(1)}` : host
}

/** As with files, `docs/` is the folder with what is in it. Any path is stored as no path. */
function pathPattern(text: string): string {
  const path = canonicalPath(new URL(`http://host${text}`).pathname).replace(/\/$/, '/**')
  if (/[^/]\*\*|\*\*[^/]/.test(path)) throw invalidInput('"**" must be a whole part of the path', EXAMPLE)
  return path === '/**' ? '' : path
}

function hostMatcher(pattern: string, reading: Reading): Matcher {
  if (pattern[0] === '*') return (host) => host.endsWith(pattern.slice(1))
  if (reading === 'narrow') return (host) => host === pattern
  const machine = machineOf(pattern)
  return (host) => host === pattern || (machineOf(host) === machine && !pattern.endsWith('.localhost'))
}

/** One name for the hosts that lead to the same machine without asking DNS. */
function machineOf(host: string): string {
  const address = ipv4In(host, IPV4_COMPATIBLE_OR_NAT64) ?? host
  return LOOPBACK.test(address) ? 'localhost' : address
}

/** A path that climbs only on some servers could end anywhere on its host: no allow covers it and every deny does. */
function urlPathMatcher(pattern: string, reading: Reading): Matcher {
  const matches = pathMatcher(pattern)
  const climbs = (path: string): boolean => /\/\.\.\s*(?:\/|$)/.test(path)
  if (reading === 'narrow') return (path) => matches(path) && !climbs(lenientPath(path))
  const matchesLeniently = pathMatcher(lenientPath(pattern))
  return (path) => {
    const lenient = lenientPath(path)
    return matches(path) || climbs(lenient) || matchesLeniently(lenient)
  }
}

/** The path as the most forgiving server reads it: decoded again and again, without case, parameters or empty parts. */
function lenientPath(path: string): string {
  const decoded = path.replace(/%(?:25)*([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))
  const segments = decoded.split(/[/\\]/).map((segment) => segment.replace(/[;?#\0].*/s, '').toLowerCase())
  return `/${segments.filter((segment) => segment !== '' && segment !== '.').join('/')}`
}
