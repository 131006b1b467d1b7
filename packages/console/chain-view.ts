// The page runs this too, for the inspector, so it uses nothing but core.

import { formatDuration } from '../core/duration.js'
import type { Chain } from '../core/format/chain.js'
import type { Link } from '../core/format/link.js'
import { LIMITS } from '../core/limits.js'
import { formatRule } from '../core/rules/rule-text.js'
import { type Sample, samplesOf } from '../core/rules/samples.js'

export interface LinkView extends Pick<Link, 'id' | 'agent' | 'role' | 'task' | 'signer' | 'holder' | 'expires'> {
  readonly allow: readonly string[]
  /** What the link above allows, and this one does not pass on whole. */
  readonly dropped: readonly string[]
  /** The denies that no link above has. */
  readonly denied: readonly string[]
  readonly limits: readonly string[]
}

const textOf = ({ part }: Sample): string => formatRule(part).join()
const unique = (texts: readonly string[]): string[] => [...new Set(texts)]
const deniesOf = (links: readonly Link[]): string[] => unique(links.flatMap(({ deny }) => deny.flatMap(formatRule)))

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
