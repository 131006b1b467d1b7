import type { Chain } from '../../core/format/chain.js'
import type { Link } from '../../core/format/link.js'
import { oncePer } from '../../core/once-per.js'
import { LinkRule } from '../../core/rules/link-rule.js'
import { bindVariables, type Rule } from '../../core/rules/rule.js'
import type { Policy } from '../../policy/policy.js'
import { capabilityRules } from '../../policy/rights.js'
import type { AgentRecord } from '../../store/agents.js'
import type { Grant } from '../../store/grants.js'
import type { Workspace } from '../workspace/workspace.js'
import { assignedTask, rightsOfGrant } from './grant-rights.js'
import { resolveRulePaths } from './rule-paths.js'

/** `memory:own` and `tasks:assigned` mean something else for each agent, so each link needs its own copy. */
const isPerAgent = ({ kind }: Rule): boolean => kind === 'memory' || kind === 'tasks'

/** The policy's denies that are the same for every agent. The first link carries them for all below it. */
export const sharedDenies = (workspace: Workspace, policy: Policy): Rule[] =>
  resolveRulePaths(
    workspace,
    policy.deny.filter((rule) => !isPerAgent(rule)),
    'deny',
  )

/** The other denies of one grant's link: the policy's for this agent, its role's, its task's and the grant's own. */
export function deniesOfGrant(workspace: Workspace, policy: Policy, agent: AgentRecord, grant: Grant): Rule[] {
  const { terms } = grant
  const { boundaries } = capabilityRules(policy, terms.allow)
  const own = [...rightsOfGrant(policy, agent, terms).deny, ...boundaries, ...agent.deny, ...(terms.deny ?? [])]
  const rules = bindVariables([...policy.deny.filter(isPerAgent), ...own], agent.id, assignedTask(agent, grant))
  return resolveRulePaths(workspace, rules, 'deny')
}

const MOST_CACHED = 1024
const cacheOf = oncePer((_: Policy) => new Map<string, LinkRule[]>())

/**
 * The denies that these chains would carry if they were issued here and now. A presented or imported chain may be
 * older than the policy or its agents' records, or come from another workspace.
 */
export function currentDenies(workspace: Workspace, policy: Policy, chains: readonly Chain[]): LinkRule[] {
  const { agents, grants } = workspace.store
  const cache = cacheOf(policy)
  if (cache.size > MOST_CACHED) cache.clear()
  const cached = (key: string, rules: () => readonly Rule[]): LinkRule[] => {
    const known = cache.get(key) ?? rules().map((rule) => new LinkRule(rule))
    cache.set(key, known)
    return known
  }
  const perAgent = policy.deny.filter(isPerAgent)
  const ofLink = (link: Link): LinkRule[] => {
    const grant = grants.ofLink(link.id)
    const agent = grant && agents.get(grant.agent)
    const ofRecord = agent
      ? cached(`${agent.life} ${agent.revision} ${grant.id}`, () => deniesOfGrant(workspace, policy, agent, grant))
      : []
    // A link from elsewhere has no record here, or one under another name.
    const isForeign = !agent || grant.terms.imported
    const named = isForeign ? bindVariables(perAgent, link.agent, link.task) : []
    return [...ofRecord, ...named.map((rule) => new LinkRule(rule))]
  }
  const shared = cached('', () => sharedDenies(workspace, policy))
  return [...shared, ...new Set(chains.flatMap(({ links }) => links.flatMap(ofLink)))]
}
