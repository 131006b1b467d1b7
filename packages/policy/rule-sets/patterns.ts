// Compares patterns with each other, which the verifier never has to. Both tests err on the side of giving less.

import { compose, literalsOf, sampleOfGlob, UNNAMED } from '../../core/glob.js'
import { foldFileName } from '../../core/rules/case-folding.js'
import { composeAs, kindOf } from '../../core/rules/kinds/index.js'
import type { Reading } from '../../core/rules/kinds/kind.js'

const fits = (kind: string, pattern: string, reading: Reading, name: string): boolean =>
  kindOf(kind).matcher(composeAs(kind, pattern), reading)(composeAs(kind, name))

const isLiteral = (pattern: string): boolean => !pattern.includes('*')

/** True only if an allow of `outer` gives every name that an allow of `inner` does. */
export function surelyCovers(kind: string, outer: string, inner: string): boolean {
  const { everything, sample } = kindOf(kind)
  if (outer === inner || outer === everything) return true
  // Samples put `UNNAMED` where a wildcard was, so they prove nothing about a pattern that holds that character.
  if (inner === everything || outer.includes(UNNAMED)) return false
  const covers = (name: string): boolean => fits(kind, outer, 'narrow', name)
  switch (kind) {
    case 'file': {
      const [folder = ''] = inner.split('/**')
      if (!inner.includes('**')) return covers(sample(inner))
      return folder !== '' && outer.endsWith('/**') && covers(sample(folder))
    }
    case 'url':
      return urlCovers(outer, inner)
    case 'cmd':
      return inner.startsWith(`${outer} `) || (isLiteral(inner) && covers(sample(inner)))
    case 'table':
      return inner !== '*.*' && covers(sample(inner)) && covers(sample(inner.toLowerCase()))
    default:
      return covers(sampleOfGlob(inner))
  }
}

function urlPartsOf(pattern: string): Record<'scheme' | 'host' | 'port' | 'path', string> {
  const [, scheme = '', host = '', port = '', path = ''] =
    /^(.*?):\/\/(\[.*?\]|[^/:]*)(:[^/]*)?(.*)$/.exec(pattern) ?? []
  return { scheme, host, port, path }
}

function urlCovers(outerPattern: string, innerPattern: string): boolean {
  const [outer, inner] = [urlPartsOf(outerPattern), urlPartsOf(innerPattern)]
  return (
    (outer.scheme === inner.scheme || outer.scheme === '*') &&
    (outer.host === inner.host || (outer.host[0] === '*' && inner.host.endsWith(outer.host.slice(1)))) &&
    (outer.port === inner.port || outer.port === ':*') &&
    (outer.path === '' || (inner.path !== '' && surelyCovers('file', outer.path, inner.path)))
  )
}

/** False only if a deny of `denied` holds for no name that an allow of `allowed` gives, in any case of letters. */
export function patternsMayOverlap(kind: string, denied: string, allowed: string): boolean {
  const { everything, sample } = kindOf(kind)
  if (denied === everything || allowed === everything) return true
  switch (kind) {
    case 'url': {
      const [one, other] = [denied, allowed].map((pattern) => `https://${urlPartsOf(pattern).host}`) as [string, string]
      return fits(kind, one, 'broad', sample(other)) || fits(kind, other, 'broad', sample(one))
    }
    case 'cmd': {
      const leading = isLiteral(allowed) ? `${sample(allowed)} ` : /^(?:[\w./-]+ )*/.exec(allowed)?.[0]
      return fits(kind, denied, 'broad', `${leading}<any>`)
    }
    case 'table': {
      const bare = sample(allowed).split('.').at(-1) as string
      return (
        !isLiteral(allowed) ||
        [sample(allowed), bare, `public.${bare}`].some((name) => fits(kind, denied, 'broad', name))
      )
    }
    default:
      return globsMayOverlap(kind, foldFileName(compose(denied)), foldFileName(compose(allowed)))
  }
}

function globsMayOverlap(kind: string, denied: string, allowed: string): boolean {
  if (isLiteral(allowed)) return fits(kind, denied, 'broad', sampleOfGlob(allowed))
  if (isLiteral(denied)) return fits(kind, allowed, 'broad', sampleOfGlob(denied))
  return wildcardsMeet(denied, allowed)
}

/** Whether both have wildcards, and one name could start and end as both require. Errs towards yes. */
export function wildcardsMeet(...patterns: [string, string]): boolean {
  const [one = [], other = []] = patterns.map((pattern) => literalsOf(pattern))
  if (one.length < 2 || other.length < 2) return false
  const [headA = '', headB = '', tailA = '', tailB = ''] = [one[0], other[0], one.at(-1), other.at(-1)]
  return (headA.startsWith(headB) || headB.startsWith(headA)) && (tailA.endsWith(tailB) || tailB.endsWith(tailA))
}
