import type { UnknownNeed } from '../../accesses/need.js'
import { url } from '../../core/rules/kinds/url.js'
import type { LinkRule } from '../../core/rules/link-rule.js'
import { SCOPE_BITS, type Scope } from '../../core/rules/rule.js'
import { canonicalAccess } from '../../core/rules/target.js'
import type { Settler } from './authorize.js'
import type { Refusal } from './denial.js'

const holdsAll = (settler: Settler, scope: Scope, kind: string): boolean =>
  settler.denies(scope, kind).length === 0 &&
  settler.scene.holdings.live.some(({ rights }) => rights.grantsAll(scope, kind))

const allowsOf = ({ scene }: Settler, scope: Scope, kind: string): LinkRule[] =>
  scene.holdings.live
    .flatMap(({ rights }) => rights.chain.links.flatMap(({ allow }) => allow))
    .filter((rule) => rule.concerns({ bit: SCOPE_BITS[scope], kind }))

/** `site` is the resource of its top page. */
function holdsSite(settler: Settler, scope: Scope, site: string): boolean {
  const denies = settler.denies(scope, 'url')
  const holes = [
    ...denies.flatMap(({ patterns }) => patterns),
    ...allowsOf(settler, scope, 'url').flatMap(({ except = [] }) => except),
  ]
  const isOnSite = (pattern: string) =>
    url.matcher(pattern.replace(/(?<=:\/\/[^/]*)\/.*/, ''), 'broad')(site.slice('url:'.length))
  if (denies.some(({ kind }) => kind === '*') || holes.some(isOnSite)) return false
  const pages = [0, 1, 64].map((depth) =>
    canonicalAccess({ scope, resource: site + 'x--unnamed/'.repeat(depth).slice(0, -1) }),
  )
  return settler.scene.holdings.live.some(({ rights }) =>
    pages.every((page) => rights.evaluate(page).code === 'allowed'),
  )
}

/** Passes only if no answer could matter. */
export function settleUnknown(
  { scope, kind, partly, what, advice }: UnknownNeed,
  settler: Settler,
): Refusal | undefined {
  const doubt: Refusal = { code: 'cannot_tell', reason: `Cannot tell ${what}`, suggestion: advice, promptable: true }
  if (!partly) {
    // An unknown file could be a protected one, which only an agent that may run anything could reach anyway.
    const isIrrelevant = holdsAll(settler, scope, kind) && (kind !== 'file' || holdsAll(settler, 'execute', 'cmd'))
    return isIrrelevant ? undefined : doubt
  }
  // A deny matches unknown words broadly, so here it only may apply. One that surely does has a need of its own.
  const refusal = settler.settle({ need: 'resource', scope, ...partly })
  if (kind === 'url') return refusal || !holdsSite(settler, scope, partly.resource) ? doubt : undefined
  if (refusal?.code !== 'denied_by_rule') return refusal
  return {
    ...doubt,
    reason: `${doubt.reason}, and "${refusal.rule}" is denied`,
    link: refusal.link,
    rule: refusal.rule,
  }
}
