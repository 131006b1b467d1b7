import { type Decision, refusalOf } from '../../core/decision.js'
import { decide } from '../../guard/decide/decide.js'
import type { Workspace } from '../../guard/workspace/workspace.js'
import { Callers, type GuardOptions, type Identity } from './callers.js'
import { FollowUps, RecentMap } from './follow-ups.js'
import { filterList, keepItems, LISTS, uncached, type View } from './lists.js'
import {
  fieldsOf,
  isRequest,
  isResponse,
  keyOf,
  META,
  type Message,
  metaOf,
  type Request,
  RPC,
  RpcError,
  withResult,
} from './message.js'
import { type Admitted, anyAgent, rehear } from './rehearing.js'
import { errorReply, refusalReply } from './replies.js'
import { withoutSecrets } from './secrets.js'
import { SUBJECTS, TASK_METHODS, tasksOf } from './subjects.js'

/** Where a client's message goes. With neither, it is dropped. */
interface Routing {
  readonly toServer?: Message
  readonly toClient?: Message
}

interface Pending {
  readonly request: Request
  /** Absent when the request needed no right, or its caller is not known. */
  readonly admitted: Admitted | undefined
}

const MOST_PENDING = 4096
const HANDSHAKES = new Set(['initialize', 'server/discover'])
/** These reach no data, or only the caller's own tasks. */
const FREE_METHODS = new Set([...HANDSHAKES, 'ping', 'logging/setLevel', 'tasks/list', ...TASK_METHODS])
const NOTIFICATIONS = new Set(
  ['initialized', 'cancelled', 'progress', 'roots/list_changed', 'tasks/status'].map((name) => `notifications/${name}`),
)

/** Polices one connection, whatever carries it. It decides nothing: it translates for `decide`. It never rejects. */
export class Gate {
  readonly #options: GuardOptions
  readonly #workspace: Workspace
  readonly #callers: Callers
  readonly #followUps: FollowUps
  readonly #pending = new Map<string, Pending>()
  /** Their ids stay taken: a late answer must not pass for the answer to another request. */
  readonly #cancelled = new RecentMap<true>()
  readonly #serverAsked = new RecentMap<true>()
  #isClaudeCode = false
  #inbound: Promise<unknown> = Promise.resolve()
  #outbound: Promise<unknown> = Promise.resolve()

  constructor(options: GuardOptions) {
    this.#options = options
    this.#workspace = options.workspace
    this.#callers = new Callers(options)
    this.#followUps = new FollowUps(options.workspace)
  }

  /** Messages leave in the order that they came, so a cancellation cannot overtake its call. */
  fromClient(message: Message): Promise<Routing> {
    const routing = this.#inbound.then(() =>
      isRequest(message) ? this.#routeRequest(message) : this.#routeOther(message),
    )
    this.#inbound = routing
    return routing
  }

  /** What the client gets of a server's message. */
  fromServer(message: Message): Promise<Message | undefined> {
    const passed = this.#outbound
      .then(() => this.#pass(message))
      .catch((error) => (isResponse(message) ? errorReply(message.id, error) : undefined))
    this.#outbound = passed
    return passed
  }

  /** Answers every request that the server still owes, after all that it has already sent. */
  async abandon(error: RpcError): Promise<Message[]> {
    await Promise.all([this.#inbound, this.#outbound])
    const replies = [...this.#pending.values()].map(({ request }) => errorReply(request.id, error))
    this.#pending.clear()
    return replies
  }

  get isWaiting(): boolean {
    return this.#pending.size > 0
  }

  isTaken(id: unknown): boolean {
    return this.#pending.has(keyOf(id)) || this.#cancelled.has(keyOf(id))
  }

  async #routeRequest(request: Request): Promise<Routing> {
    try {
      if (this.isTaken(request.id)) throw new RpcError(RPC.invalidRequest, 'That id is in use on this connection')
      if (this.#pending.size >= MOST_PENDING) {
        throw new RpcError(RPC.invalidRequest, `${MOST_PENDING} requests are waiting for the server already`)
      }
      const toServer = withoutSecrets(request)
      const outcome = await this.#admit(request)
      if (outcome && 'authorized' in outcome) return { toClient: refusalReply(request, outcome) }
      this.#pending.set(keyOf(request.id), { request, admitted: outcome })
      return { toServer }
    } catch (error) {
      if (error instanceof RpcError) return { toClient: errorReply(request.id, error) }
      return { toClient: refusalReply(request, this.#recordRefusal(request, error)) }
    }
  }

  /** A `Decision` is a refusal. */
  async #admit(request: Request): Promise<Admitted | Decision | undefined> {
    const { method, params = {} } = request
    const time = this.#workspace.now()
    this.#isClaudeCode ||= fieldsOf(params.clientInfo ?? metaOf(request)[META.client]).name === 'claude-code'
    if (LISTS.has(method)) {
      const viewer = this.#callers.prove(request, { isReheard: true }) ?? this.#callers.fixed()
      return viewer && { call: { ...viewer, needs: [] }, time }
    }
    const subjectOf = SUBJECTS.get(method)
    if (!subjectOf && !FREE_METHODS.has(method)) {
      throw new RpcError(RPC.unknownMethod, 'The guard does not know that method, and so refuses it')
    }
    const subject = subjectOf?.(this.#options.name, params)
    const isFree = !subject || (subject.tool === undefined && subject.needs?.length === 0)
    if (isFree) this.#callers.prove(request)
    for (const task of tasksOf(request)) await this.#followUps.assertOwnsTask(request, task)
    if (isFree) return undefined
    const identity = this.#identify(request)
    const call = {
      ...identity,
      ...(identity.server === this.#options.name ? subject : subjectOf?.(identity.server, params)),
    }
    const decision = await decide(this.#workspace, call)
    if (!decision.authorized && !decision.ask) return decision
    this.#followUps.noteRequest(request, { call, time })
    return { call, time }
  }

  /** A call that goes on after the server asked for input is judged again, and not paid for again. */
  #identify(request: Request): Identity {
    const origin = this.#followUps.takeUnfinished(request)?.call
    if (!origin) return this.#callers.identify(request)
    const server = 'host' in origin.caller ? origin.server : this.#options.name
    return { ...(this.#callers.prove(request) ?? { ...origin, server }), secondLook: true }
  }

  /** For a refusal that came before `decide` could be asked. */
  #recordRefusal({ method, params }: Request, error: unknown): Decision {
    const refusal = refusalOf(error)
    const { code, reason } = refusal
    const isNamed = method === 'tools/call' && typeof params?.name === 'string' && params.name.length <= 128
    const tool = isNamed ? (params.name as string) : undefined
    try {
      const record = (): string => this.#workspace.record({ event: 'decision', decision: 'deny', code, reason, tool })
      return { ...refusal, audit_key: this.#workspace.store.db.quickTransaction(record) }
    } catch {
      return refusal
    }
  }

  /** A request with no id could not be told of its refusal, so it is dropped with all else that is unknown. */
  #routeOther(message: Message): Routing {
    const { id, method, params } = message
    if (method === undefined ? !this.#serverAsked.delete(keyOf(id)) : !NOTIFICATIONS.has(method)) return {}
    try {
      const toServer = withoutSecrets(message)
      const cancelled = keyOf(params?.requestId)
      if (method !== 'notifications/cancelled') return { toServer }
      if (!this.#pending.delete(cancelled)) return {}
      this.#cancelled.set(cancelled, true)
      return { toServer }
    } catch (error) {
      return method === undefined ? { toServer: errorReply(id, error) } : {}
    }
  }

  async #pass(message: Message): Promise<Message | undefined> {
    const key = keyOf(message.id)
    if (isRequest(message)) this.#serverAsked.set(key, true)
    if (!isResponse(message)) return (await this.#followUps.mayTell(message)) ? message : undefined
    const pending = this.#pending.get(key)
    this.#pending.delete(key)
    this.#cancelled.delete(key)
    if (!pending) return undefined
    return message.result ? this.#edit(message, pending) : message
  }

  async #edit(response: Message, { request, admitted }: Pending): Promise<Message> {
    const { method } = request
    const list = LISTS.get(method)
    if (list) return uncached(await filterList(this.#workspace, list, response, await this.#viewOf(method, admitted)))
    if (method === 'tasks/list') {
      return keepItems(response, 'tasks', ({ taskId }) => this.#followUps.ownsTask(request, taskId))
    }
    if (HANDSHAKES.has(method)) return withoutRefusedExtensions(response)
    if (admitted) this.#followUps.noteResult(request, admitted, response)
    return method === 'resources/read' ? uncached(response) : response
  }

  async #viewOf(method: string, admitted: Admitted | undefined): Promise<View | undefined> {
    const server = this.#options.name
    if (admitted) return { ...(await rehear(this.#workspace, admitted)), server }
    // Claude Code lists once for all of its agents, and names none of them. No hook sees its use of a prompt.
    return method !== 'prompts/list' && this.#isClaudeCode
      ? { ...(await anyAgent(this.#workspace)), server }
      : undefined
  }
}

/** A client should not be offered methods that the guard will refuse. */
function withoutRefusedExtensions(response: Message): Message {
  const capabilities = fieldsOf(response.result?.capabilities)
  const offered = Object.entries(fieldsOf(capabilities.extensions))
  const kept = offered.filter(([name]) => !/^io\.modelcontextprotocol\/(?:skills|events)$/.test(name))
  if (kept.length === offered.length) return response
  return withResult(response, () => ({ capabilities: { ...capabilities, extensions: Object.fromEntries(kept) } }))
}
