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
  return URL.canParse(literal) ? [need, needOf(literal, scope)] : [need]
}

function needOf(text: string, scope: Scope): Need {
  if (parseUrl(text)?.protocol === 'file:') return fileNeed(text, scope)
  const name = canonicalUrl(text)
  if (name) return { need: 'resource', scope, resource: `url:${name}` }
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
