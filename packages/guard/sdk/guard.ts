import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import type { z } from 'zod'
import type { Signer } from '../../core/crypto/keys.js'
import { type Jwks, type Trust, toJwks, trustedKeysOf } from '../../core/crypto/trust.js'
import { type Clock, type Duration, parseDuration } from '../../core/duration.js'
import type { HttpRequest } from '../../core/format/http-request.js'
import type { Holder } from '../../core/mint/holder.js'
import type { Context } from '../../core/rules/claim.js'
import { refuseUnknownKeys } from '../../core/rules/rule-text.js'
import type { Delivery } from '../../list-client/delivery.js'
import { renew } from '../agents/renew.js'
import { agentNamed } from '../agents/sessions.js'
import type { GuardDecision } from '../decide/call.js'
import { useRootSigner } from '../keys/keys.js'
import { initWorkspace } from '../lifecycle/init.js'
import type { ExchangeOptions } from '../people/exchange.js'
import {
  acceptApproval,
  approveRequest,
  denyRequest,
  listRequests,
  type PendingRequest,
} from '../requests/approvals.js'
import type { Answer } from '../requests/request.js'
import type { Transport } from '../requests/requester.js'
import { watchRequests } from '../requests/watch.js'
import { deliver } from '../revocation/outbox.js'
import { type Revoked, revoke } from '../revocation/revoke.js'
import type { RevocationTarget } from '../revocation/scope.js'
import { SharedDatabase } from '../workspace/shared-database.js'
import { editTrustFile, withKeys } from '../workspace/trust-file.js'
import type { WorkspaceOptions } from '../workspace/workspace.js'
import { Agent, type AgentTerms, createAgent } from './agent.js'
import { type Call, decide } from './check.js'
import { checkHttp } from './check-http.js'
import { GuardedTool, type ToolOptions } from './guarded-tool.js'
import { type ToolDefinition, ToolWorkspace } from './registry.js'
import { RequestRouter } from './request-router.js'

/** Where a guard keeps its root key and its counts, if not in the workspace's own state. */
export interface GuardSettings {
  /** Holds the root key, as a KMS does. The first time, its key replaces the project's root, as in a rotation. */
  readonly signer?: Signer | undefined
  /** A PostgreSQL URL. Replicas that name one database share budgets, nonces and the log of their decisions. */
  readonly database?: string | undefined
}

/** What `Guard.temporary` makes its project from. */
export interface TemporaryOptions extends GuardSettings {
  /** YAML text, or the same as an object. By default, the policy that `capchain init` writes. */
  readonly policy?: string | object | undefined
  readonly clock?: Clock | undefined
  /** Other guards' public keys, so that their tokens are valid here too. */
  readonly trust?: Trust | undefined
}

/**
 * A workspace's policy, keys and store, with the operator's authority. Never hand one to an agent.
 *
 * @example
 * ```js
 * const coder = await guard.spawn({ agent: 'coder', allow: ['write file:src/**'], ttl: '10m' })
 * assert.equal((await coder.access('write', 'file:src/a.ts')).authorized, true)
 * guard.revoke({ agent: 'coder' })
 * assert.equal((await coder.access('write', 'file:src/a.ts')).code, 'revoked')
 * ```
 */
export class Guard {
  /** For `decide` and the other functions beneath this class. */
  readonly workspace: ToolWorkspace
  readonly #router: RequestRouter
  readonly #shared: SharedDatabase | undefined
  #temporaryFolder: string | undefined
  #isClosed = false

  /** Opens a project in which `capchain init` was run. */
  constructor({ signer, database, ...options }: WorkspaceOptions & GuardSettings = {}) {
    const { workspace, stateHome, home, clock = Date.now, ...unknown } = options
    refuseUnknownKeys(unknown, 'workspace, stateHome, home, clock, signer and database')
    this.#shared = database === undefined ? undefined : new SharedDatabase(database, clock)
    this.workspace = new ToolWorkspace(options)
    this.workspace.shared = this.#shared
    this.#router = new RequestRouter(this.workspace)
    try {
      if (signer !== undefined) useRootSigner(this.workspace, signer)
    } catch (error) {
      this.close()
      throw error
    }
  }

  /** A new project with keys of its own, in a folder that `close` deletes. */
  static temporary({ policy, clock, trust = [], signer, database, ...unknown }: TemporaryOptions = {}): Guard {
    refuseUnknownKeys(unknown, 'policy, clock, trust, signer and database')
    const trusted = trustedKeysOf(trust)
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'capchain-'))
    const options = { workspace: path.join(folder, 'project'), stateHome: path.join(folder, 'state'), clock }
    const text = typeof policy === 'object' ? JSON.stringify({ version: 1, ...policy }, null, 2) : policy
    fs.mkdirSync(options.workspace)
    initWorkspace({ ...options, policy: text }).workspace.close()
    const guard = new Guard({ ...options, signer, database })
    guard.#temporaryFolder = folder
    editTrustFile(guard.workspace.location, (jwks) => withKeys(jwks, trusted))
    return guard
  }

  /** The project's folder, from which relative `file:` rules start. */
  get folder(): string {
    return this.workspace.location.root
  }

  /** The public keys with which any `Verifier` can check this guard's tokens. */
  get trust(): Jwks {
    return toJwks(this.workspace.trust())
  }

  /** Starts a top-level agent, with a token from the root key. */
  async spawn(terms: AgentTerms): Promise<Agent> {
    return new Agent(this.#router, await createAgent(this.workspace, terms))
  }

  /**
   * Trades a person's OpenID Connect ID token for a top-level agent that acts for them, with the role that the policy's
   * `people` give their claims. Each ID token is taken once. Throws the refusal.
   *
   * @example
   * const lead = await guard.exchange(tokens.id_token, { agent: 'lead' })
   */
  async exchange(idToken: string, options?: ExchangeOptions): Promise<Agent> {
    const { exchange } = await import('../people/exchange.js')
    return this.agent((await exchange(this.workspace, idToken, options)).agent)
  }

  /** An agent that exists already, whichever process or command made it. */
  agent(id: string): Agent {
    return new Agent(this.#router, agentNamed(this.workspace, id).id)
  }

  /**
   * Makes an agent's token last for `ttl` from now, by default its role's, and returns the new one. Its key, its spent
   * budget and its revoked claims stay. It ends no later than its superior's, and what has ended cannot be renewed.
   *
   * @example
   * worker.send((await guard.renew('worker-1', '1h')).token)
   */
  async renew(agent: string, ttl?: Duration): Promise<Holder> {
    return renew(this.workspace, agent, ttl === undefined ? undefined : parseDuration(ttl))
  }

  /** Takes in an agent whose token a trusted guard elsewhere gave. What it lacks, it asks for through `superior`. */
  join(holder: Holder, superior: Transport): Agent {
    this.#router.join(holder, superior)
    return this.agent(holder.agent)
  }

  /** Lets agents list the tool and ask for it. What comes back checks a presentation before every call. */
  register<Schema extends z.ZodType, Output>(
    definition: ToolDefinition<Schema, Output>,
    options: ToolOptions = {},
  ): GuardedTool<Schema, Output> {
    this.workspace.register(definition)
    return new GuardedTool(this.workspace, definition, options)
  }

  /** Answers a signed request or revocation from anywhere. Anyone may be let to call this. It never throws. */
  answer(message: string): Promise<Answer> {
    return this.#router.answer(message)
  }

  /** The requests that wait for approval. */
  pending(): Promise<PendingRequest[]> {
    return listRequests(this.workspace)
  }

  /**
   * Calls `listener` once for each request that waits for approval, now or later, whichever process opened it. That keeps
   * this process alive until the guard is closed, or the returned function is called.
   *
   * @example
   * ```js
   * const stop = guard.onPending(({ terms }) => console.log(terms.id, terms.rights))
   * stop()
   * ```
   */
  onPending(listener: (request: PendingRequest) => unknown): () => void {
    return watchRequests(this.workspace, listener)
  }

  /** Approves with an approver's key, or else as the person at this machine. */
  approve(request: string, approver?: Signer): Promise<PendingRequest> {
    return approveRequest(this.workspace, request, approver)
  }

  /** Counts an approval that `signApproval` made elsewhere. */
  acceptApproval(approval: string): Promise<PendingRequest> {
    return acceptApproval(this.workspace, approval)
  }

  deny(request: string, reason?: string): Promise<PendingRequest> {
    return denyRequest(this.workspace, request, reason)
  }

  /** Decides and records any call, such as one that came with a credential or a presentation. It never throws. */
  check(call: Call): Promise<GuardDecision> {
    return decide(this.workspace, call)
  }

  /** Decides and records an HTTP request, as the middleware of `capchain/http` does. It never throws. */
  checkHttp(
    presentation: string,
    request: HttpRequest,
    context?: Context,
    traceparent?: string,
  ): Promise<GuardDecision> {
    return checkHttp(this.workspace, { caller: { presentation }, request, context, traceparent })
  }

  /** Cuts off an agent, token, task, key or person, with everything below it. Nothing undoes this. */
  revoke(target: RevocationTarget, reason?: string): Revoked {
    return revoke(this.workspace, target, reason)
  }

  /** Sends a revocation to the service now, and says whether that has it. `undefined` if no list is followed. */
  deliver({ named }: Revoked): Promise<Delivery | undefined> {
    return deliver(this.workspace, named)
  }

  close(): void {
    if (!this.#isClosed) this.workspace.close()
    if (!this.#isClosed) void this.#shared?.close()
    this.#isClosed = true
    if (this.#temporaryFolder) fs.rmSync(this.#temporaryFolder, { recursive: true, force: true })
  }

  [Symbol.dispose](): void {
    this.close()
  }
}
