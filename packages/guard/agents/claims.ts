import { invalidInput, messageOf } from '../../core/errors.js'
import { parseClaim, rightsOfClaims } from '../../core/rules/claim.js'
import { formatRule } from '../../core/rules/rule-text.js'
import { claimsOf } from '../../core/verify/explain.js'
import type { Workspace } from '../workspace/workspace.js'
import { type Granted, type GrantRequest, grant } from './grant.js'
import { currentGrants } from './grants.js'
import { agentNamed } from './sessions.js'

export interface ClaimsGrant extends Pick<GrantRequest, 'agent' | 'from' | 'ttl' | 'task' | 'attributes'> {
  readonly claims: readonly string[]
  /** The scopes among the claims are bound to these, and are then not held as plain names. */
  readonly resources?: readonly string[] | undefined
}

/** Gives claims as one expiring token, from the nearest superior that can give them, else from the root. */
export async function grantClaims(
  workspace: Workspace,
  { claims, resources = [], ...request }: ClaimsGrant,
): Promise<Granted> {
  const listed = [...claims, ...resources.map((resource) => `resource:${resource}`)]
  const kinds = listed.map((claim) => parseClaim(claim).kind)
  if (kinds.includes('resource') && !kinds.includes('scope')) {
    throw invalidInput('A resource with no scope gives nothing', 'Add one, as in --claim scope:read.')
  }
  if (kinds.every((kind) => kind === 'context'))
    throw invalidInput('A context only restricts the claims that come with it')
  const { allow, context, roles } = rightsOfClaims(listed)
  if (new Set(roles).size > 1) throw invalidInput('An agent has one role')
  const rules = resources.length > 0 ? allow.filter(({ kind }) => kind !== 'scope') : allow
  return grant(workspace, { ...request, nearest: true, role: roles[0], allow: rules, context })
}

export interface HeldToken {
  readonly id: string
  /** The agent that gave it. Absent for the root. */
  readonly from: string | undefined
  readonly expires: number
  readonly claims: readonly string[]
  readonly deny: readonly string[]
  readonly revoked_claims: readonly string[]
}

export interface HeldClaims {
  readonly agent: string
  readonly claims: readonly string[]
  readonly tokens: readonly HeldToken[]
  /** Why it holds nothing, if so. */
  readonly ended: string | undefined
}

export async function listClaims(workspace: Workspace, id: string): Promise<HeldClaims> {
  const agent = agentNamed(workspace, id)
  const now = workspace.now()
  const resolvedGrants = await currentGrants(workspace, await workspace.policy(), agent.id, now)
  const reasons: string[] = []
  const tokens = resolvedGrants.flatMap(({ issued, ended, parent, grant }): HeldToken[] => {
    try {
      if (ended) throw ended
      const rights = workspace.authenticator().verifyChain(issued?.token as string, now)
      const { leaf, links, expires } = rights.chain
      const deny = [...new Set(links.flatMap((link) => link.deny.flatMap(formatRule)))]
      return [
        {
          id: leaf.id,
          from: parent?.agent.id,
          expires,
          claims: claimsOf(rights),
          deny,
          revoked_claims: grant.revokedClaims,
        },
      ]
    } catch (error) {
      reasons.push(messageOf(error))
      return []
    }
  })
  const ended = tokens.length > 0 ? undefined : (reasons[0] ?? 'Every token has expired')
  return { agent: agent.id, claims: [...new Set(tokens.flatMap(({ claims }) => claims))], tokens, ended }
}
