import type { Policy, Rights } from '../../policy/policy.js'
import { conditionalRules, rightsOf, withinCeilings } from '../../policy/rights.js'
import type { AgentRecord } from '../../store/agents.js'
import type { Grant, GrantTerms } from '../../store/grants.js'
import { subjectOf } from './records.js'

/** What the policy puts into one grant. A role or attribute that came with the grant counts for it alone, and ends with it. */
export function rightsOfGrant(policy: Policy, agent: AgentRecord, { fromPolicy, stated }: GrantTerms): Rights {
  const own = rightsOf(policy, subjectOf(agent, policy))
  const nothing = { ...own, allow: [], delegates: [], handsOn: [] }
  if (!stated) return fromPolicy ? own : nothing
  const subject = { ...subjectOf(agent, policy), attributes: { ...agent.attributes, ...stated.attributes } }
  if (stated.role === undefined && stated.type === undefined)
    return { ...nothing, ...withinCeilings(policy, subject, conditionalRules(policy, subject)) }
  const given = rightsOf(policy, { ...subject, role: stated.role, type: stated.type ?? agent.type })
  return given.role === own.role ? given : { ...given, deny: [...own.deny, ...given.deny] }
}

/** What `tasks:assigned` means in a grant. The task of one that was requested is only the asker's word. */
export const assignedTask = (agent: AgentRecord, { terms, task }: Grant): string | undefined =>
  terms.requested || terms.relay ? agent.task : task
