import { sha256Hex } from '../../core/bytes.js'
import { errorOf } from '../../core/decision.js'
import { CapchainError } from '../../core/errors.js'
import { hashRequest } from '../../core/format/proof.js'
import { type Call, type GuardDecision, recheck, type Workspace } from '../../guard/doors.js'
import { StoredTasks } from '../../store/mcp-tasks.js'
import { type GuardOptions, holderOf } from './callers.js'
import { type Fields, fieldsOf, keyOf, META, type Message, metaOf, type Request } from './message.js'
import { mcpResourceNeeds } from './subjects.js'

const MOST_REMEMBERED = 10_000

/** Forgets the oldest entry when it is full. */
export class RecentMap<Value> extends Map<string, Value> {
  override set(key: string, value: Value): this {
    if (this.size >= MOST_REMEMBERED) this.delete(this.keys().next().value as string)
    return super.set(key, value)
  }
}

interface Task<Origin = Call> {
  readonly owner: string
  readonly origin: Origin
}

/** What allowed calls left behind on one connection. Each lasts only while its call would still be allowed. */
export class FollowUps {
  readonly #workspace: Workspace
  /** Stands for all on this connection who sign nothing. */
  readonly #unsigned: string
  readonly #tasks = new RecentMap<Task>()
  readonly #storedTasks: StoredTasks<Task<Omit<Call, 'env'>>> | undefined
  readonly #subscribers = new RecentMap<Call>()
  /** Calls that the server answered by asking for more input. */
  readonly #unfinished = new RecentMap<Call>()

  constructor({ workspace, stdio, name, lastingServer }: GuardOptions) {
    this.#workspace = workspace
    this.#unsigned = `unsigned ${JSON.stringify([name, stdio?.agent])}`
    // A URL may hold a key.
    this.#storedTasks =
      lastingServer === undefined ? undefined : new StoredTasks(workspace.store.db, sha256Hex(lastingServer))
  }

  noteRequest(request: Request, admitted: Call): void {
    if (request.method === 'resources/subscribe') this.#subscribers.set(`by ${holderOf(request)}`, admitted)
    if (request.method === 'subscriptions/listen') this.#subscribers.set(`as ${keyOf(request.id)}`, admitted)
  }

  noteResult(request: Request, origin: Call, { result = {} }: Message): void {
    const task = result.resultType === 'task' ? result.taskId : fieldsOf(result.task).taskId
    if (typeof task === 'string') this.#keepTask(task, { owner: this.#ownerOf(request), origin })
    if (result.resultType === 'input_required') this.#unfinished.set(callKeyOf(request), origin)
  }

  /** The call that this request goes on with, and that has paid for it. It is given out once. */
  takeUnfinished(request: Request): Call | undefined {
    if (request.params?.inputResponses === undefined && request.params?.requestState === undefined) return undefined
    const key = callKeyOf(request)
    const origin = this.#unfinished.get(key)
    this.#unfinished.delete(key)
    return origin
  }

  async assertOwnsTask(request: Request, id: string): Promise<void> {
    const task = this.#task(id)
    if (!task || task.owner !== this.#ownerOf(request)) {
      throw new CapchainError('not_granted', 'The caller started no task with that id')
    }
    // Stopping its own work is open even to a caller that has lost the right to it.
    if (request.method === 'tasks/cancel') return
    const decision = await this.#recheck(task.origin)
    if (!decision.authorized && !decision.ask) throw errorOf(decision)
  }

  /** Those of the listed tasks that the caller may see. */
  async ownTasks(request: Request, tasks: readonly Fields[]): Promise<Fields[]> {
    const checks = await Promise.allSettled(tasks.map(({ taskId }) => this.assertOwnsTask(request, taskId as string)))
    return tasks.filter((_, index) => checks[index]?.status === 'fulfilled')
  }

  /** Whether the client may still be told this. */
  async mayTell(notification: Message): Promise<boolean> {
    const { method = '', params } = notification
    const task = method.startsWith('notifications/tasks') ? this.#task(params?.taskId) : undefined
    if (task) return this.#stillPasses(task.origin)
    if (method !== 'notifications/resources/updated') return true
    const subscription = metaOf(notification)[META.subscription]
    for (const [key, call] of this.#subscribers) {
      if (subscription === undefined ? !key.startsWith('by ') : key !== `as ${keyOf(subscription)}`) continue
      // An update may be about a part of what was subscribed to.
      const needs = mcpResourceNeeds(call.server, String(params?.uri))
      if (await this.#stillPasses({ ...call, needs })) return true
    }
    return false
  }

  #ownerOf(request: Request): string {
    return holderOf(request) ?? this.#unsigned
  }

  #keepTask(id: string, task: Task): void {
    const { env: _, ...origin } = task.origin
    this.#tasks.set(id, task)
    this.#storedTasks?.set(id, { ...task, origin }, this.#workspace.now())
  }

  #task(id: unknown): Task | undefined {
    if (typeof id !== 'string') return undefined
    const stored = this.#tasks.has(id) ? undefined : this.#storedTasks?.get(id, this.#workspace.now())
    return stored ? { ...stored, origin: { ...stored.origin, env: process.env } } : this.#tasks.get(id)
  }

  async #stillPasses(call: Call): Promise<boolean> {
    const { authorized, ask } = await this.#recheck(call)
    return authorized || ask === true
  }

  /** Polls and notifications are many, and the call behind them is on the record already. */
  #recheck(call: Call): Promise<GuardDecision> {
    return recheck(this.#workspace, call, { record: false })
  }
}

function callKeyOf(request: Request): string {
  const { name, uri, arguments: input } = request.params ?? {}
  return hashRequest([holderOf(request), metaOf(request)[META.toolUseId], request.method, name, uri, input])
}
