import { type Decision, errorOf } from '../../core/decision.js'
import type { Person } from '../../core/format/link.js'
import { parseTraceparent } from '../../core/traceparent.js'
import { type AnyCall, type Call, decide, recheck, refuseCall, type Workspace } from '../../guard/doors.js'
import { Callers, type GuardOptions, type Identity } from './callers.js'
import { FollowUps, RecentMap } from './follow-ups.js'
import { filterList, keepItems, LISTS, uncached } from './lists.js'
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
import { errorReply, refusalReply } from './replies.js'
import { withoutSecrets, withPerson } from './secrets.js'
import { SUBJECTS, TASK_METHODS, tasksOf } from './subjects.js'

/** Where a client's message goes. With neither, it is dropped. */
interface Routing {
  readonly toServer?: Message
  readonly toClient?: Message
}

/** A call that may go on, and on whose behalf it is made. */
type Admitted = Call & { readonly person?: Person | undefined }

interface Pending {
  readonly request: Request
  /** Absent when the request needed no right, or its caller is not known. */
  readonly admitted: Call | undefined
}

const MOST_PENDING = 4096
const HANDSHAKES = new Set(['initialize', 'server/discover'])
/** These reach no data, or only the caller's own tasks. */
const FREE_METHODS = new Set([...HANDSHAKES, 'ping', 'logging/setLevel', 'tasks/list', ...TASK_METHODS])
const NOTIFICATIONS = new Set(
  ['initialized', 'cancelled', 'progress', 'roots/list_changed', 'tasks/status'].map((name) => `notifications/${name}`),
)

/** Guards one connection, whatever carries it: refuses unknown methods, and puts the rest to the guard. It never rejects. */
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
    this.#followUps = new FollowUps(options)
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

  /** Whether this very request was let through, and waits for its answer. */
  hasPassed(request: Request): boolean {
    return this.#pending.get(keyOf(request.id))?.request === request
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
      return { toServer: withPerson(toServer, outcome?.person) }
    } catch (error) {
      if (error instanceof RpcError) return { toClient: errorReply(request.id, error) }
      return {
        toClient: refusalReply(
          request,
          refuseCall(this.#workspace, error, { tool: toolOf(request), traceparent: traceOf(request) }),
        ),
      }
    }
  }

  /** A `Decision` is a refusal. */
  async #admit(request: Request): Promise<Admitted | Decision | undefined> {
    const { method, params = {} } = request
    this.#isClaudeCode ||= fieldsOf(params.clientInfo ?? metaOf(request)[META.client]).name === 'claude-code'
    if (LISTS.has(method)) {
      return (await this.#prove(request)) ?? this.#callers.fixed()
    }
    const subjectOf = SUBJECTS.get(method)
    if (!subjectOf && !FREE_METHODS.has(method)) {
      throw new RpcError(RPC.unknownMethod, 'The guard does not know that method, and so refuses it')
    }
    const subject = subjectOf?.(this.#options.name, params)
    const isFree = !subject || (subject.tool === undefined && subject.needs?.length === 0)
    if (isFree) await this.#prove(request)
    for (const task of tasksOf(request)) await this.#followUps.assertOwnsTask(request, task)
    if (isFree) return undefined
    const { isPaid, ...identity } = this.#identify(request)
    const action = identity.server === this.#options.name ? subject : subjectOf?.(identity.server, params)
    const call = { ...identity, ...action, traceparent: traceOf(request) }
    const time = this.#workspace.now()
    const decision = await (isPaid ? recheck : decide)(this.#workspace, call)
    if (!decision.authorized && !decision.ask) return decision
    const admitted = accepted(call, time)
    this.#followUps.noteRequest(request, admitted)
    return { ...admitted, person: decision.person }
  }

  /** For a request that needs no right. Uses up its presentation if it has or needs one, and throws if that fails. */
  async #prove(request: Request): Promise<Call | undefined> {
    const presenter = this.#callers.presenter(request)
    if (!presenter) return undefined
    const time = this.#workspace.now()
    const decision = await recheck(this.#workspace, { ...presenter, needs: [] }, { record: false })
    if (!decision.authorized) throw errorOf(decision)
    return accepted(presenter, time)
  }

  /** A call that goes on after the server asked for input is checked again, and not paid for again. */
  #identify(request: Request): Identity {
    const origin = this.#followUps.takeUnfinished(request)
    if (!origin) return this.#callers.identify(request)
    const server = 'host' in origin.caller ? origin.server : this.#options.name
    return { ...(this.#callers.presenter(request) ?? { ...origin, server }), isPaid: true }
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
    if (list) return uncached(await filterList(this.#workspace, list, response, this.#viewerOf(method, admitted)))
    if (method === 'tasks/list') {
      return keepItems(response, 'tasks', (tasks) => this.#followUps.ownTasks(request, tasks))
    }
    if (HANDSHAKES.has(method)) return withoutRefusedExtensions(response)
    if (admitted) this.#followUps.noteResult(request, admitted, response)
    return method === 'resources/read' ? uncached(response) : response
  }

  #viewerOf(method: string, admitted: Call | undefined): AnyCall | undefined {
    // Claude Code lists once for all of its agents, and names none of them. No hook sees its use of a prompt.
    const isShared = method !== 'prompts/list' && this.#isClaudeCode
    return admitted ?? (isShared ? { server: this.#options.name, env: {} } : undefined)
  }
}

/** The call as it is checked again later, when its presentation is spent and may be too old. */
const accepted = (call: Call, acceptedAt: number): Call =>
  'proof' in call.caller ? { ...call, caller: { ...call.caller, acceptedAt } } : call

const traceOf = (request: Request): string | undefined => parseTraceparent(metaOf(request).traceparent)

const toolOf = ({ method, params }: Request): string | undefined =>
  method === 'tools/call' && typeof params?.name === 'string' && params.name.length <= 128 ? params.name : undefined

/** A client should not be offered methods that the guard will refuse. */
function withoutRefusedExtensions(response: Message): Message {
  const capabilities = fieldsOf(response.result?.capabilities)
  const offered = Object.entries(fieldsOf(capabilities.extensions))
  const kept = offered.filter(([name]) => !/^io\.modelcontextprotocol\/(?:skills|events)$/.test(name))
  if (kept.length === offered.length) return response
  return withResult(response, () => ({ capabilities: { ...capabilities, extensions: Object.fromEntries(kept) } }))
}
