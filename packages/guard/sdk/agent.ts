import { resourceNeeds } from '../../accesses/tools/resource-needs.js'
import type { PublicKey } from '../../core/crypto/keys.js'
import { type Duration, parseDuration } from '../../core/duration.js'
import { invalidInput } from '../../core/errors.js'
import { isCount } from '../../core/format/fields.js'
import type { Holder } from '../../core/mint/holder.js'
import { type Context, joinContexts, rightsOfClaims } from '../../core/rules/claim.js'
import type { Value } from '../../core/rules/condition.js'
import type { Scope } from '../../core/rules/rule.js'
import { parseRule, type RuleInput, refuseUnknownKeys } from '../../core/rules/rule-text.js'
import { grant } from '../agents/grant.js'
import { currentGrants } from '../agents/grants.js'
import { holdersOf } from '../agents/tokens.js'
import type { GuardDecision } from '../decide/call.js'
import { type Delegation, delegationsOf, endTask, revokeDelegation } from '../requests/delegations.js'
import type { Ask } from '../requests/message.js'
import type { Decider } from '../requests/request.js'
import type { Lease, RequestOptions } from '../requests/requester.js'
import type { Workspace } from '../workspace/workspace.js'
import { type ListedTool, toolsFor } from './catalogue.js'
import { type Call, decide } from './check.js'
import type { Office } from './office.js'
import type { ToolWorkspace } from './registry.js'

/** What a new agent starts with. */
export interface AgentTerms {
  readonly agent: string
  /** Stating any of these three gives it what the policy has for it. */
  readonly role?: string | undefined
  readonly type?: string | undefined
  readonly attributes?: Readonly<Record<string, Value>> | undefined
  /** File patterns may be relative to the workspace. */
  readonly allow?: readonly RuleInput[] | undefined
  readonly deny?: readonly RuleInput[] | undefined
  /** Such as `capability:provision_db`. */
  readonly claims?: readonly string[] | undefined
  /** By default the role's, and never past its superior's. */
  readonly ttl?: Duration | undefined
  readonly task?: string | undefined
  readonly context?: Context | undefined
  /** Allowed calls, shared with everything below it. */
  readonly maxUses?: number | undefined
  readonly maxDepth?: number | undefined
  /** The public key of an agent that keeps its own, as one in another process should. */
  readonly holder?: PublicKey | undefined
}

/** A call of a tool by name. `dryRun` only asks, and spends nothing. */
export type ToolUse = Pick<Call, 'server' | 'input' | 'needs' | 'cwd' | 'env' | 'context' | 'audience' | 'dryRun'> & {
  readonly tool: string
}

/** A handle on one agent of a guard. It stays with the coordinator: whoever has it speaks for the agent. */
export class Agent {
  readonly id: string
  readonly #office: Office
  readonly #workspace: ToolWorkspace

  constructor(office: Office, id: string) {
    this.id = id
    this.#office = office
    this.#workspace = office.workspace
  }

  /** Starts a sub-agent. Throws if `allow` names a right that this agent plainly lacks. */
  async spawn(terms: AgentTerms): Promise<Agent> {
    return new Agent(this.#office, await createAgent(this.#workspace, terms, this.id))
  }

  /** Decides one access, such as `('write', 'file:src/a.ts')`, and records it. An allowed one counts as a use. */
  async access(scope: Scope, resource: string, options: Pick<Call, 'context' | 'dryRun'> = {}): Promise<GuardDecision> {
    const { root: cwd, home } = this.#workspace.location
    const needs = await resourceNeeds(scope, resource, { cwd, home, env: process.env })
    return decide(this.#workspace, { ...options, caller: { agent: this.id }, needs })
  }

  /** Decides one call of any tool, and records it. It never throws, and runs nothing. */
  check(use: ToolUse): Promise<GuardDecision> {
    return decide(this.#workspace, { ...use, caller: { agent: this.id } })
  }

  /** Its first live token, with its key unless it keeps that itself. */
  async holder(): Promise<Holder> {
    return (await holdersOf(this.#workspace, this.id))[0]
  }

  /** Asks its superior for a token, or reuses a live one that it got for the same ask. Throws the refusal. */
  request(ask: Ask, options?: RequestOptions): Promise<Lease> {
    return this.#office.requesterOf(this.id).request(ask, options)
  }

  /** The registered tools that it may use, or may ask for in a task of this type. */
  tools({ type }: Pick<Ask, 'type'> = {}): Promise<ListedTool[]> {
    return toolsFor(this.#workspace, this.id, type)
  }

  /** Decides the requests that reach this agent, in place of the policy's rules. It holds in this process only. */
  onRequest(decider: Decider): void {
    this.#office.deciders.set(this.id, decider)
  }

  /** The live tokens that came down from this agent. */
  delegations(): Promise<Delegation[]> {
    return delegationsOf(this.#workspace, this.id)
  }

  /** Revokes one of its delegations. Returns the signed revocation, which any other guard's `answer` takes. */
  revoke(delegation: string): Promise<string> {
    return revokeDelegation(this.#workspace, this.id, delegation)
  }

  /** Revokes every token of the task that it gave or asked for. Returns the signed revocations. */
  endTask(task: string): Promise<string[]> {
    return endTask(this.#workspace, this.id, task)
  }
}

/** Makes an agent, under `from` or else the root. A misspelt limit must never read as no limit. */
export async function createAgent(workspace: Workspace, terms: AgentTerms, from?: string): Promise<string> {
  const { agent, role, type, attributes, allow = [], deny = [], claims = [], ttl, ...rest } = terms
  const { task, context, maxUses, maxDepth, holder, ...unknown } = rest
  refuseUnknownKeys(
    unknown,
    'agent, role, type, attributes, allow, deny, claims, ttl, task, context, maxUses, maxDepth, holder',
  )
  if (![allow, deny, claims].every(Array.isArray)) throw invalidInput('"allow", "deny" and "claims" must be lists')
  if (![maxUses, maxDepth].every((limit) => limit === undefined || isCount(limit))) {
    throw invalidInput('"maxUses" and "maxDepth" must be whole numbers, 0 or more')
  }
  if (await isLive(workspace, agent)) {
    throw invalidInput(`There is a live agent ${agent} already`, `Use guard.agent(id), or give this one another id.`)
  }
  const claimed = rightsOfClaims(claims)
  const { resolved } = await grant(workspace, {
    ...{ agent, from, type, attributes, task, maxUses, maxDepth, holder, isNew: true },
    role: role ?? claimed.roles[0],
    allow: [...allow.map(parseRule), ...claimed.allow],
    deny: deny.map(parseRule),
    ttl: ttl === undefined ? undefined : parseDuration(ttl),
    context: joinContexts(context, claimed.context),
  })
  return resolved.agent.id
}

async function isLive(workspace: Workspace, id: string): Promise<boolean> {
  const resolvedGrants = await currentGrants(workspace, await workspace.policy(), id, workspace.now())
  return resolvedGrants.some(({ ended }) => !ended)
}
