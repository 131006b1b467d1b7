import { attempt, CapchainError } from '../../core/errors.js'
import { type Chain, inspect } from '../../core/format/chain.js'
import type { Link } from '../../core/format/link.js'
import { LinkRule } from '../../core/rules/link-rule.js'
import type { Rule } from '../../core/rules/rule.js'
import { formatRule } from '../../core/rules/rule-text.js'
import { POLICY_FILE } from '../../policy/files.js'
import type { Policy } from '../../policy/policy.js'
import { atomsOf, mayOverlap, sampleOf } from '../../policy/rule-sets/algebra.js'
import type { Case } from '../decide/evaluation.js'
import type { Workspace } from '../workspace/workspace.js'
import type { Standing } from './grants.js'
import { anchorRules } from './rule-paths.js'

/** Enough of a chain to tell what it gives. */
type Links = readonly Pick<Link, 'allow' | 'deny'>[]

export const chainsOf = (standings: readonly Standing[]): Chain[] =>
  standings.flatMap(({ ended, issued }) => (ended || !issued ? [] : inspect(issued.token)))

function holdsPartOf(links: Links, right: Rule): boolean {
  const outright = links.flatMap(({ deny }) => deny).filter(({ except, where }) => !except && !where)
  return atomsOf([right]).some(
    (atom) =>
      links.every(({ allow }) => allow.some((rule) => mayOverlap(rule, atom))) &&
      !outright.some((rule) => rule.denies(sampleOf(atom)) >= 0),
  )
}

/** For each of the policy's lists of which these chains hold two rights or more, those rights. */
function clashesIn(workspace: Workspace, policy: Policy, chains: readonly Links[]): Rule[][] {
  const isHeld = (right: Rule): boolean =>
    anchorRules(workspace, [right], 'deny').some((rule) => chains.some((links) => holdsPartOf(links, rule)))
  return (policy.exclusive ?? []).map((rights) => rights.filter(isHeld)).filter((held) => held.length > 1)
}

const clashError = (agent: string, rights: readonly Rule[]): CapchainError =>
  new CapchainError(
    'exclusive',
    `${agent} may not hold "${rights.flatMap(formatRule).join('" together with "')}"`,
    `Release one of them first, or give the two to different agents. See "exclusive" in ${POLICY_FILE}.`,
  )

/** Throws if `added` brings the agent a right that it may not hold with another of its own. */
export function assertNoClash(
  workspace: Workspace,
  policy: Policy,
  agent: string,
  held: readonly Chain[],
  added: Links,
): void {
  const before = held.map(({ links }) => links)
  const known = clashesIn(workspace, policy, before).flat()
  const clash = clashesIn(workspace, policy, [...before, added]).find((rights) =>
    rights.some((r) => !known.includes(r)),
  )
  if (clash) throw clashError(agent, clash)
}

/** A role, an import or an edit of the policy can bring two such rights together. Then neither can be used. */
export function withExclusions(workspace: Workspace, facts: Case): Case {
  const { call, policy, standings } = facts
  const chains = 'proof' in call.caller ? chainIn(call.caller.proof) : chainsOf(standings)
  const clashes = clashesIn(
    workspace,
    policy,
    chains.map(({ links }) => links),
  )
  const denies = clashes.flatMap((rights) =>
    anchorRules(workspace, rights, 'deny').map((rule) => new Suspended(rule, rights)),
  )
  return { ...facts, exclusions: denies }
}

/** A deny that is quoted with its cause, as no list of denies holds it. */
class Suspended extends LinkRule {
  readonly #rights: readonly Rule[]

  constructor(rule: Rule, rights: readonly Rule[]) {
    super(rule)
    this.#rights = rights
  }

  override text(): string {
    return `exclusive: ${this.#rights.flatMap(formatRule).join('; ')}`
  }
}

/** Not verified, which is safe as it can only add denies. The hearing refuses one that cannot be read. */
const chainIn = (proof: string): Chain[] => attempt(() => [inspect(proof)]) ?? []
