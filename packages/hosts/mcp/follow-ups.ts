import { CapchainError } from '../../core/errors.js'
import { hashRequest } from '../../core/format/proof.js'
import type { Workspace } from '../../guard/workspace/workspace.js'
import { holderOf } from './callers.js'
import { fieldsOf, keyOf, META, type Message, metaOf, type Request } from './message.js'
import { type Admitted, rehear } from './rehearing.js'
import { mcpResourceNeeds } from './subjects.js'

const MOST_REMEMBERED = 10_000

/** Forgets the oldest entry when it is full. */
export class RecentMap<Value> extends Map<string, Value> {
  override set(key: string, value: Value): this {
    if (this.size >= MOST_REMEMBERED) this.delete(this.keys().next().value as string)
    return super.set(key, value)
  }
}

/** What allowed calls left behind on one connection. Each lasts only while its call would still be allowed. */
export class FollowUps {
  readonly #workspace: Workspace
  readonly #tasks = new RecentMap<{ readonly holder: string | undefined; readonly origin: Admitted }>()
  readonly #subscribers = new RecentMap<Admitted>()
  /** Calls that the server answered by asking for more input. */
  readonly #unfinished = new RecentMap<Admitted>()

  constructor(workspace: Workspace) {
    this.#workspace = workspace
  }

  noteRequest(request: Request, admitted: Admitted): void {
    if (request.method === 'resources/subscribe') this.#subscribers.set(`by ${holderOf(request)}`, admitted)
    if (request.method === 'subscriptions/listen') this.#subscribers.set(`as ${keyOf(request.id)}`, admitted)
  }

  noteResult(request: Request, origin: Admitted, { result = {} }: Message): void {
    const task = result.resultType === 'task' ? result.taskId : fieldsOf(result.task).taskId
    if (typeof task === 'string') this.#tasks.set(task, { holder: holderOf(request), origin })
    if (result.resultType === 'input_required') this.#unfinished.set(callKeyOf(request), origin)
  }

  /** The call that this request goes on with, and that has paid for it. It is given out once. */
  takeUnfinished(request: Request): Admitted | undefined {
    if (request.params?.inputResponses === undefined && request.params?.requestState === undefined) return undefined
    const key = callKeyOf(request)
    const origin = this.#unfinished.get(key)
    this.#unfinished.delete(key)
    return origin
  }

  async assertOwnsTask(request: Request, id: string): Promise<void> {
    const task = this.#tasks.get(id)
    if (!task || task.holder !== holderOf(request)) {
      throw new CapchainError('not_granted', 'The caller started no task with that id on this connection')
    }
    // Stopping its own work is open even to a caller that has lost the right to it.
    const refusal = request.method === 'tasks/cancel' ? undefined : (await this.#rehear(task.origin)).refusal
    if (refusal) throw new CapchainError(refusal.code, refusal.reason, refusal.suggestion)
  }

  ownsTask(request: Request, id: unknown): Promise<boolean> {
    return this.assertOwnsTask(request, id as string).then(
      () => true,
      () => false,
    )
  }

  /** Whether the client may still be told this. */
  async mayTell(notification: Message): Promise<boolean> {
    const { method = '', params } = notification
    const task = method.startsWith('notifications/tasks') ? this.#tasks.get(params?.taskId as string) : undefined
    if (task) return !(await this.#rehear(task.origin)).refusal
    if (method !== 'notifications/resources/updated') return true
    const subscription = metaOf(notification)[META.subscription]
    for (const [key, { call, time }] of this.#subscribers) {
      if (subscription === undefined ? !key.startsWith('by ') : key !== `as ${keyOf(subscription)}`) continue
      // An update may be about a part of what was subscribed to.
      const needs = mcpResourceNeeds(call.server, String(params?.uri))
      if (!(await this.#rehear({ call: { ...call, needs }, time })).refusal) return true
    }
    return false
  }

  #rehear({ call, time }: Admitted): ReturnType<typeof rehear> {
    return rehear(this.#workspace, { call: { ...call, secondLook: true }, time })
  }
}

function callKeyOf(request: Request): string {
  const { name, uri, arguments: input } = request.params ?? {}
  return hashRequest([holderOf(request), metaOf(request)[META.toolUseId], request.method, name, uri, input])
}
