import { CapchainError } from '../../core/errors.js'
import type { Chain } from '../../core/format/chain.js'
import type { Link } from '../../core/format/link.js'
import { LinkRule } from '../../core/rules/link-rule.js'
import { isOutright, type Rule } from '../../core/rules/rule.js'
import { formatRule } from '../../core/rules/rule-text.js'
import { POLICY_FILE } from '../../policy/files.js'
import type { Policy } from '../../policy/policy.js'
import { mayOverlap, sampleOf, singleRules } from '../../policy/rule-sets/algebra.js'
import type { Workspace } from '../workspace/workspace.js'
import { GrantResolver, issuedChain, type ResolvedGrant } from './grants.js'
import { resolveRulePaths } from './rule-paths.js'

/** Enough of a chain to tell what it gives. */
type Links = readonly Pick<Link, 'allow' | 'deny'>[]

export const chainsOf = (resolvedGrants: readonly ResolvedGrant[]): Chain[] =>
  resolvedGrants.flatMap(({ ended, issued }) => (ended || !issued ? [] : issuedChain(issued)))

function holdsPartOf(links: Links, right: Rule): boolean {
  const outright = links.flatMap(({ deny }) => deny).filter(isOutright)
  return singleRules([right]).some(
    (single) =>
      links.every(({ allow }) => allow.some((rule) => mayOverlap(rule, single))) &&
      !outright.some((rule) => rule.denies(sampleOf(single)) >= 0),
  )
}

/** For each of the policy's lists of which these chains hold two rights or more, those rights. */
function conflictsIn(workspace: Workspace, policy: Policy, chains: readonly Links[]): Rule[][] {
  const isHeld = (right: Rule): boolean =>
    resolveRulePaths(workspace, [right], 'deny').some((rule) => chains.some((links) => holdsPartOf(links, rule)))
  return (policy.exclusive ?? []).map((rights) => rights.filter(isHeld)).filter((held) => held.length > 1)
}

const conflictError = (agent: string, rights: readonly Rule[]): CapchainError =>
  new CapchainError(
    'exclusive',
    `${agent} may not hold "${rights.flatMap(formatRule).join('" together with "')}"`,
    `Release one of them first, or give the two to different agents. See "exclusive" in ${POLICY_FILE}.`,
  )

/** Throws if `added` brings the agent a right that it may not hold with another of its own. */
export function assertNoConflict(
  workspace: Workspace,
  policy: Policy,
  agent: string,
  held: readonly Chain[],
  added: Links,
): void {
  const before = held.map(({ links }) => links)
  const known = conflictsIn(workspace, policy, before).flat()
  const conflict = conflictsIn(workspace, policy, [...before, added]).find((rights) =>
    rights.some((r) => !known.includes(r)),
  )
  if (conflict) throw conflictError(agent, conflict)
}

/** A role, an import or an edit of the policy can bring two such rights together. Then neither can be used. */
export function exclusiveDenies(workspace: Workspace, policy: Policy, chains: readonly Chain[]): LinkRule[] {
  const held = chains.map(({ links }) => links)
  return conflictsIn(workspace, policy, held).flatMap((rights) =>
    resolveRulePaths(workspace, rights, 'deny').map((rule) => new ExclusiveDeny(rule, rights)),
  )
}

/** A presented chain, with the others that its agent holds here: showing one token at a time must not hide a conflict. */
export function chainsBeside(workspace: Workspace, policy: Policy, chain: Chain, now: number): Chain[] {
  const agent = workspace.store.grants.ofLink(chain.leaf.id)?.agent
  return [chain, ...(agent === undefined ? [] : chainsOf(new GrantResolver(workspace, policy, now).of(agent)))]
}

/** A deny that is quoted with its cause, as no list of denies holds it. */
class ExclusiveDeny extends LinkRule {
  readonly #rights: readonly Rule[]

  constructor(rule: Rule, rights: readonly Rule[]) {
    super(rule)
    this.#rights = rights
  }

  override text(): string {
    return `exclusive: ${this.#rights.flatMap(formatRule).join('; ')}`
  }
}
