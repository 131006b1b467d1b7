import { resourceNeeds } from '../../accesses/tools/resource-needs.js'
import type { PublicKey } from '../../core/crypto/keys.js'
import { invalidInput } from '../../core/errors.js'
import type { Holder } from '../../core/mint/holder.js'
import { parseTerms, type Terms } from '../../core/mint/terms.js'
import type { Value } from '../../core/rules/condition.js'
import type { Scope } from '../../core/rules/rule.js'
import { grant } from '../agents/grant.js'
import { currentGrants } from '../agents/grants.js'
import { holdersOf } from '../agents/tokens.js'
import type { GuardDecision } from '../decide/call.js'
import { type Delegation, delegationsOf, endTask, revokeDelegation } from '../requests/delegations.js'
import type { Ask } from '../requests/message.js'
import type { Decider } from '../requests/request.js'
import type { Lease, RequestOptions } from '../requests/requester.js'
import { refreshRevocations } from '../revocation/refresh.js'
import type { ExecOptions, Execution } from '../sandbox/exec.js'
import type { Workspace } from '../workspace/workspace.js'
import { type ListedTool, toolsFor } from './catalogue.js'
import { type Call, decide } from './check.js'
import type { ToolWorkspace } from './registry.js'
import type { RequestRouter } from './request-router.js'

/**
 * What a new agent starts with. Stating `role`, `type` or `attributes` gives it what the policy has for it.
 * File patterns may be relative to the workspace, and `ttl` is by default the role's.
 */
export interface AgentTerms extends Terms {
  readonly type?: string | undefined
  readonly attributes?: Readonly<Record<string, Value>> | undefined
  /** The public key of an agent that keeps its own, as one in another process should. */
  readonly holder?: PublicKey | undefined
}

/** A call of a tool by name. `dryRun` only asks, and spends nothing. */
export type ToolUse = Pick<
  Call,
  'server' | 'input' | 'needs' | 'cwd' | 'env' | 'context' | 'audience' | 'dryRun' | 'traceparent'
> & {
  readonly tool: string
}

/** A handle on one agent of a guard. It stays with the coordinator: whoever has it speaks for the agent. */
export class Agent {
  readonly id: string
  readonly #router: RequestRouter
  readonly #workspace: ToolWorkspace

  constructor(router: RequestRouter, id: string) {
    this.id = id
    this.#router = router
    this.#workspace = router.workspace
  }

  /** Starts a sub-agent. Throws if `allow` names a right that this agent plainly lacks. */
  async spawn(terms: AgentTerms): Promise<Agent> {
    return new Agent(this.#router, await createAgent(this.#workspace, terms, this.id))
  }

  /** Decides one access, such as `('write', 'file:src/a.ts')`, and records it. An allowed one counts as a use. */
  async access(
    scope: Scope,
    resource: string,
    options: Pick<Call, 'context' | 'audience' | 'dryRun'> = {},
  ): Promise<GuardDecision> {
    const { root: cwd, home } = this.#workspace.location
    const needs = await resourceNeeds(scope, resource, { cwd, home, env: process.env })
    return decide(this.#workspace, { ...options, caller: { agent: this.id }, needs })
  }

  /** Decides one call of any tool, and records it. It never throws, and runs nothing. */
  check(use: ToolUse): Promise<GuardDecision> {
    return decide(this.#workspace, { ...use, caller: { agent: this.id } })
  }

  /**
   * Decides one command, records it, and runs it in a sandbox made from this agent's rights.
   *
   * @example
   * const { decision, status } = await coder.exec(['npm', 'test'])
   * console.log(decision.authorized ? await status : decision.reason)
   */
  async exec(command: readonly string[], options?: ExecOptions): Promise<Execution> {
    return (await import('../sandbox/exec.js')).exec(this.#workspace, this.id, command, options)
  }

  /** Its first live token, with its key unless it keeps that itself. */
  async holder(): Promise<Holder> {
    return (await holdersOf(this.#workspace, this.id))[0]
  }

  /** Asks its superior for a token, or reuses a live one that it got for the same ask. Throws the refusal. */
  request(ask: Ask, options?: RequestOptions): Promise<Lease> {
    return this.#router.requesterOf(this.id).request(ask, options)
  }

  /** The registered tools that it may use, or may ask for in a task of this type. */
  tools({ type }: Pick<Ask, 'type'> = {}): Promise<ListedTool[]> {
    return toolsFor(this.#workspace, this.id, type)
  }

  /** Decides the requests that reach this agent, in place of the policy's rules. It holds in this process only. */
  onRequest(decider: Decider): void {
    this.#router.deciders.set(this.id, decider)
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

/** Makes an agent, under `from` or else the root. */
export async function createAgent(
  workspace: Workspace,
  { type, attributes, ...terms }: AgentTerms,
  from?: string,
): Promise<string> {
  const parsed = parseTerms(terms, 'type', 'attributes')
  await refreshRevocations(workspace)
  if (await isLive(workspace, parsed.agent)) {
    throw invalidInput(
      `There is a live agent ${parsed.agent} already`,
      `Use guard.agent(id), or give this one another id.`,
    )
  }
  const { resolved } = await grant(workspace, { ...parsed, from, type, attributes, holder: terms.holder, isNew: true })
  return resolved.agent.id
}

async function isLive(workspace: Workspace, id: string): Promise<boolean> {
  const resolvedGrants = await currentGrants(workspace, await workspace.policy(), id, workspace.now())
  return resolvedGrants.some(({ ended }) => !ended)
}
