import type { Chain } from '../../core/format/chain.js'
import { LinkRule } from '../../core/rules/link-rule.js'
import { bindVariables, type Rule } from '../../core/rules/rule.js'
import type { Policy } from '../../policy/policy.js'
import { rightsOf } from '../../policy/rights.js'
import type { AgentRecord } from '../../store/agents.js'
import { subjectOf } from '../agents/records.js'
import { resolveRulePaths } from '../agents/rule-paths.js'
import type { Workspace } from '../workspace/workspace.js'

const MOST_KEPT = 1024
const kept = new WeakMap<Policy, Map<string, LinkRule[]>>()

/**
 * The denies that these chains would carry if they were issued here and now. A presented or imported one
 * may be older than the policy or its agents' records, or come from another workspace.
 */
export function policyDenies(workspace: Workspace, policy: Policy, chains: readonly Chain[]): LinkRule[] {
  const { agents, grants } = workspace.store
  const ready = kept.get(policy) ?? new Map<string, LinkRule[]>()
  kept.set(policy, ready)
  if (ready.size > MOST_KEPT) ready.clear()
  const once = (key: string, rules: () => readonly Rule[]): LinkRule[] => {
    const known = ready.get(key) ?? resolveRulePaths(workspace, rules(), 'deny').map((rule) => new LinkRule(rule))
    ready.set(key, known)
    return known
  }
  const ofAgent = (agent: AgentRecord): LinkRule[] =>
    once(`${agent.life} ${agent.revision}`, () =>
      bindVariables([...rightsOf(policy, subjectOf(agent, policy)).deny, ...agent.deny], agent.id, agent.task),
    )
  const holders = new Set(chains.flatMap(({ links }) => links.flatMap(({ id }) => grants.ofLink(id)?.agent ?? [])))
  return [...once('', () => policy.deny), ...[...holders].flatMap((id) => agents.get(id) ?? []).flatMap(ofAgent)]
}
