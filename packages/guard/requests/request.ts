import { type Decision, LinkError } from '../../core/decision.js'
import { CapchainError } from '../../core/errors.js'
import type { Chain } from '../../core/format/chain.js'
import { escapeGlob } from '../../core/glob.js'
import type { Terms } from '../../core/mint/terms.js'
import { rightsOfClaims } from '../../core/rules/claim.js'
import { kindOf } from '../../core/rules/kinds/index.js'
import { bindVariables, type Rule, SCOPE_BITS, type Scope } from '../../core/rules/rule.js'
import { parseRule } from '../../core/rules/rule-text.js'
import { EffectiveRights, type UnverifiedRights } from '../../core/verify/effective-rights.js'
import type { Policy } from '../../policy/policy.js'
import { isExactly, toolsNamed } from '../../policy/tools.js'
import type { AgentRecord } from '../../store/agents.js'
import type { ResolvedGrant } from '../agents/grants.js'
import { absoluteRules } from '../agents/rule-paths.js'
import type { Workspace } from '../workspace/workspace.js'
import type { Ask, RequestMessage } from './message.js'

/** A request whose requester has been authenticated. */
export interface VerifiedRequest extends Omit<RequestMessage, 'link' | 'issuedAt' | 'nonce' | 'isSignedBy'> {
  /** The grant that the agent works under. Its parents are the superiors to ask. */
  readonly base: ResolvedGrant
  /** With absolute paths. */
  readonly wanted: readonly Rule[]
  /** Set if the guard asks, for a call that it was about to refuse. */
  readonly justInTime?: readonly MissingAccess[] | undefined
}

/** One access that a call needs and is not granted. */
export interface MissingAccess {
  readonly wanted: readonly Rule[]
  isMetBy(allow: readonly Rule[]): boolean
}

/** Plain JSON, with no secret: the token is of use only with the requester's key. */
export interface Answer extends Decision {
  readonly token?: string | undefined
  /** What was given, and the parts of the request that were not given in full. */
  readonly granted?: readonly string[] | undefined
  readonly cut?: readonly string[] | undefined
  /** With `approval_pending`: the id to approve. */
  readonly request?: string | undefined
}

/** What a superior's own function is shown. */
export interface Question extends Pick<Ask, 'tool' | 'task' | 'type' | 'purpose'> {
  /** From the agent's record, which its superior wrote and the agent cannot change. */
  readonly agent: Pick<AgentRecord, 'id' | 'role' | 'type' | 'attributes'>
  /** The requested rights that the superiors below this one have left in. */
  readonly rights: readonly string[]
  readonly ttl: number | undefined
  readonly sensitivity: number
}

/** The most that a superior gives. With neither `allow` nor `claims`, all that was asked for. `ttl` is 5m by default. */
export interface Offer extends Pick<Terms, 'allow' | 'claims' | 'ttl' | 'maxUses'> {
  /** Waits for a person, or for this many approver keys. */
  readonly approval?: boolean | number | undefined
}

/** `false`, or `{ refuse: 'why' }`, says no. `undefined` leaves it to the policy's rules. */
export type Verdict = Offer | boolean | { readonly refuse: string } | undefined
/** A superior's own function for its workers' requests. Give it to `agent.onRequest`. */
export type Decider = (question: Question) => Verdict | Promise<Verdict>

/** Makes paths absolute, and binds `memory:own` and `tasks:assigned` from the agent's record, never from its request. */
export const readyFor = (workspace: Workspace, agent: AgentRecord, rules: readonly Rule[]): Rule[] =>
  absoluteRules(bindVariables(rules, agent.id, agent.task), workspace.location)

export const rulesOf = ({ allow = [], claims = [] }: Pick<Offer, 'allow' | 'claims'>): Rule[] => [
  ...allow.map(parseRule),
  ...rightsOfClaims(claims).allow,
]

export function wantedBy(policy: Policy, ask: Ask): Rule[] {
  if (ask.tool === undefined) return rulesOf(ask)
  return [...rightToCall(policy, ask.tool), ...rulesOf(ask), ...(ask.allow ? [] : possibleRights(policy, ask.tool))]
}

/** What any call of the tool needs, whatever its arguments. */
export function rightToCall(policy: Policy, tool: string): Rule[] {
  const claims = toolsNamed(policy, { tool }).flatMap((entry) => (isExactly(entry, { tool }) && entry.requires) || [])
  if (claims.length > 0) return rightsOfClaims(claims).allow
  return [{ scopes: SCOPE_BITS.execute, kind: 'tool', patterns: [escapeGlob(tool.normalize())] }]
}

/** All that some call of the tool could need. */
export function possibleRights(policy: Policy, tool: string): Rule[] {
  const everyOf = (kind: string, scopes: readonly Scope[]): Rule => ({
    scopes: scopes.reduce((mask, scope) => mask | SCOPE_BITS[scope], 0),
    kind,
    patterns: [kindOf(kind).everything],
  })
  return toolsNamed(policy, { tool }).flatMap(({ accesses, sql }) => [
    ...accesses.map(({ kind, scopes }) => everyOf(kind, scopes)),
    ...(sql ? [everyOf('table', ['read', 'write', 'admin'])] : []),
  ])
}

export const refused = (reason: string, suggestion = 'Ask for less, or do the task without this.'): CapchainError =>
  new CapchainError('request_refused', reason, suggestion)

/** Whether this grant can back a request. A requested grant cannot, or an agent could renew itself indefinitely. */
export const isBase = ({ ended, grant }: ResolvedGrant): boolean =>
  !ended && !grant.terms.requested && !grant.terms.relay

/** Skips chains that are no longer valid. A grant's record does not show that a link issued elsewhere was revoked. */
export const effectiveRightsOf = (workspace: Workspace, chains: readonly Chain[]): UnverifiedRights[] =>
  chains.flatMap((chain) => {
    try {
      return EffectiveRights.ofUnverified(chain, workspace.store.revocations, workspace.now())
    } catch (error) {
      if (error instanceof LinkError) return []
      throw error
    }
  })
