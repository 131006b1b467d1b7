// The page runs this too, for the inspector, so it uses nothing but core.

import { formatDuration } from '../core/duration.js'
import type { Chain } from '../core/format/chain.js'
import type { Link } from '../core/format/link.js'
import { LIMITS } from '../core/limits.js'
import { LinkRule } from '../core/rules/link-rule.js'
import { isNameKind, type Rule } from '../core/rules/rule.js'
import { formatRule } from '../core/rules/rule-text.js'
import { type Sample, samplesOf } from '../core/rules/samples.js'
import type { UnverifiedRights } from '../core/verify/effective-rights.js'

export interface LinkView extends Pick<Link, 'id' | 'agent' | 'role' | 'task' | 'signer' | 'holder' | 'expires'> {
  readonly allow: readonly string[]
  /** What the link above allows, and this one does not pass on whole. */
  readonly dropped: readonly string[]
  /** The denies that no link above has. */
  readonly denied: readonly string[]
  readonly limits: readonly string[]
}

/** A rule of the last link, as the whole chain leaves it. */
export interface Right {
  readonly rule: string
  /** Set if the rule does not hold whole: who cut it, and how. */
  readonly cut?: { readonly by: string; readonly code: string } | undefined
  /** For a cut rule, the parts that are known to remain. For a whole one, the conditions that links above add. */
  readonly within: readonly string[]
}

export interface TokenView {
  readonly id: string
  readonly rights: readonly Right[]
  readonly denies: readonly string[]
  readonly links: readonly LinkView[]
}

const textOf = ({ part }: Sample): string => formatRule(part).join()
const unique = (texts: readonly string[]): string[] => [...new Set(texts)]
const deniesOf = (links: readonly Link[]): string[] => unique(links.flatMap(({ deny }) => deny.flatMap(formatRule)))

export function viewOfToken(authority: UnverifiedRights): TokenView {
  const { chain } = authority
  return { id: chain.leaf.id, rights: rightsOf(authority), denies: deniesOf(chain.links), links: viewOfLinks(chain) }
}

export function viewOfLinks({ links }: Chain): LinkView[] {
  return links.map((link, index) => {
    const { id, agent, role, task, signer, holder, expires } = link
    const above = links.slice(0, index)
    const inherited = new Set(deniesOf(above))
    const offered = above.at(-1)?.allow.flatMap(samplesOf) ?? []
    return {
      ...{ id, agent, role, task, signer, holder, expires },
      allow: link.allow.flatMap(formatRule),
      dropped: unique(offered.filter(({ target }) => !link.allow.some((rule) => rule.allows(target) >= 0)).map(textOf)),
      denied: deniesOf([link]).filter((rule) => !inherited.has(rule)),
      limits: limitsOf(link, above),
    }
  })
}

function limitsOf({ expires, maxUses, maxDepth, audience, context = {} }: Link, above: readonly Link[]): string[] {
  const sooner = Math.min(...above.map((link) => link.expires)) - expires
  const depth = Math.min(LIMITS.links, ...above.map((link, index) => link.maxDepth + index + 1)) - above.length - 1
  return [
    above.length > 0 && sooner > 0 && `ends ${formatDuration(sooner)} sooner`,
    maxUses !== undefined && `at most ${maxUses} calls`,
    maxDepth < depth && (maxDepth === 0 ? 'cannot delegate' : `delegates to depth ${maxDepth}`),
    audience !== undefined && `only for ${audience}`,
    ...Object.entries(context).map(([key, value]) => `only in ${key}:${value}`),
  ].filter((limit) => limit !== false)
}

/** Two patterns may overlap in a way that no rule spells, so a cut rule can keep more than `within` lists. */
function rightsOf(authority: UnverifiedRights): Right[] {
  const { links, leaf } = authority.chain
  const named = links.flatMap(({ allow, deny }) => [...allow, ...deny.flatMap(exceptionsOf)]).flatMap(samplesOf)
  const distinct = [...new Map(named.map((sample) => [textOf(sample), sample])).values()]
  const surviving = distinct.filter(({ target }) => authority.evaluate(target).code === 'allowed')
  const rights = leaf.allow.flatMap(samplesOf).map((sample): Right => {
    const rule = textOf(sample)
    const { code, link } = authority.evaluate(sample.target)
    if (code === 'allowed') return { rule, within: conditionsOn(sample, links.slice(0, -1)) }
    const own = new LinkRule(sample.part)
    const parts = isNameKind(own.kind) ? [] : surviving.filter(({ target }) => own.allows(target) >= 0)
    return { rule, cut: { by: link.agent, code }, within: parts.map(textOf) }
  })
  return [...new Map(rights.map((right) => [right.rule, right])).values()]
}

/** A task's `only` is a deny with exceptions, and those are what it leaves. */
const exceptionsOf = ({ scopes, kind, except }: Rule): Rule[] => (except ? [{ scopes, kind, patterns: except }] : [])

const termsOf = ({ where, except }: Partial<Rule>): string => JSON.stringify([where, except])

/** Those that the rule does not state itself. */
function conditionsOn({ part, target }: Sample, links: readonly Link[]): string[] {
  const conditional = links.flatMap(({ allow }) => {
    const granting = allow.filter((rule) => rule.allows(target) >= 0)
    return granting.every((rule) => ![termsOf({}), termsOf(part)].includes(termsOf(rule))) ? granting : []
  })
  return unique(conditional.map((rule) => rule.text(rule.allows(target))))
}
