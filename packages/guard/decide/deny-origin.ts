import { bindVariables, type Rule } from '../../core/rules/rule.js'
import { formatRule } from '../../core/rules/rule-text.js'
import type { Policy } from '../../policy/policy.js'
import type { AuditEntry } from '../../store/audit-entry.js'
import { rightsOfGrant } from '../agents/grant-rights.js'
import { absoluteRules } from '../agents/rule-paths.js'
import type { Workspace } from '../workspace/workspace.js'

/** A link spells exceptions with the targets of their symlinks too, so they are not compared. */
const withoutExceptions = (text: string): string => text.replace(/ except .*/s, '')

/** Where a deny was made, which is where it must be lifted. A link does not say, so its rule is looked for. */
export function originOfDeny(
  workspace: Workspace,
  policy: Policy,
  link: string | undefined,
  rule: string,
): AuditEntry['deniedBy'] {
  const { store, location } = workspace
  const grant = link === undefined ? undefined : store.grants.ofLink(link)
  const agent = grant && store.agents.get(grant.agent)
  const isAmong = (rules: readonly Rule[] = []): boolean =>
    absoluteRules(agent ? bindVariables(rules, agent.id, agent.task) : rules, location)
      .flatMap(formatRule)
      .some((text) => withoutExceptions(text) === withoutExceptions(rule))
  if (isAmong(agent?.deny)) return 'task'
  if (isAmong(policy.deny)) return 'policy'
  if (agent && isAmong(rightsOfGrant(policy, agent, grant.terms).deny)) return 'role'
  return link !== undefined && (!grant || grant.terms.imported || isAmong(grant.terms.deny)) ? 'token' : undefined
}
