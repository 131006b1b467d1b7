import { invalidInput } from '../../core/errors.js'
import type { Holder } from '../../core/mint/holder.js'
import type { Workspace } from '../workspace/workspace.js'
import { issuing } from './first-link.js'
import { rightsOfGrant } from './grant-rights.js'
import { GrantResolver } from './grants.js'
import { issueToken } from './issue.js'
import { agentNamed } from './sessions.js'
import { holdersOf } from './tokens.js'

/**
 * Makes an agent's first live token last `ttl` seconds from now, by default its role's. The new token has the same key,
 * what is left of the budget and every revoked claim, and ends no later than its superior's. Nothing that ended comes back.
 */
export async function renew(workspace: Workspace, id: string, ttl?: number): Promise<Holder> {
  const policy = await workspace.policy()
  await issuing(workspace, () => {
    const now = workspace.now()
    const agent = agentNamed(workspace, id)
    const resolve = () => new GrantResolver(workspace, policy, now, issueToken).of(agent.id)
    const grant = resolve().find(({ ended }) => !ended)?.grant
    if (grant?.deadline === undefined) return
    const { imported, requested, relay } = grant.terms
    if (grant.terms.exchanged) {
      throw invalidInput(`The token of ${id} is from an exchange`, 'Exchange a new ID token for this agent.')
    }
    if (imported || requested || relay) {
      throw invalidInput(`The token of ${id} was imported or asked for`, 'Whoever gave it can renew it.')
    }
    workspace.store.grants.extend(grant, now + (ttl ?? rightsOfGrant(policy, agent, grant.terms).ttl))
    resolve()
  })
  return (await holdersOf(workspace, id))[0]
}
