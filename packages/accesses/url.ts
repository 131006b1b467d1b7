import { fileURLToPath } from 'node:url'
import { canonicalUrl, parseUrl } from '../core/rules/kinds/url-name.js'
import type { Scope } from '../core/rules/rule.js'
import type { Need } from './need.js'

/** What fetching or sending to a URL needs. The text is never echoed: it may hold a password or a token. */
export function urlNeeds(text: string, scope: Scope): Need[] {
  const need = needOf(text, scope)
  if (!text.includes('\\') || need.need !== 'resource') return [need]
  // Browsers read a backslash as a slash and curl does not, so `https://a\@b` leads to either host.
  const literal = text.replaceAll('\\', '%5C')
  return parseUrl(literal) ? [need, needOf(literal, scope)] : [need]
}

/** A few short words or a small number, such as `pull-requests`, `v2` or `README.md`. */
const PLAIN_SEGMENT = /^[@.~]?(?:(?:[A-Z]?[a-z]{1,13}\d?|README|LICENSE|CHANGELOG|v?\d{1,5})(?:[-_.](?!$)|$)){0,4}$/
const BEFORE_SECRET = /token|secret|key|passw|hook|invit|reset|session|verify|confirm/i

/** Webhooks and signed links hold their secret in the path. So a path is shown only as far as it reads as plain words. */
function withoutSecrets(name: string): string {
  const segments = name.split('/')
  const end = segments.findIndex(
    (segment, at) =>
      at > 2 &&
      segment !== '' &&
      (!PLAIN_SEGMENT.test(segment) ||
        /token|secret/i.test(segment) ||
        (at > 3 && BEFORE_SECRET.test(segments[at - 1] as string))),
  )
  return end < 0 ? name : [...segments.slice(0, end), '**'].join('/')
}

function needOf(text: string, scope: Scope): Need {
  if (parseUrl(text)?.protocol === 'file:') return fileNeed(text, scope)
  const name = canonicalUrl(text)
  if (name) return { need: 'resource', scope, resource: `url:${name}`, label: `url:${withoutSecrets(name)}` }
  const advice = 'Write the whole URL, with its scheme and host, like https://example.com/page.'
  return { need: 'unknown', scope, kind: 'url', what: 'where the URL leads', advice }
}

function fileNeed(text: string, scope: Scope): Need {
  try {
    return { need: 'path', scope, path: fileURLToPath(text) }
  } catch {
    const advice = 'Write it like file:///srv/app/a.txt, with no host and no encoded slash.'
    return { need: 'unknown', scope, kind: 'file', what: 'which file the URL names', advice }
  }
}
