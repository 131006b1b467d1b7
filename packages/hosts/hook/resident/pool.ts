import { HookThread, type Result, type Task } from './hook-thread.js'

/** A usual call takes about a millisecond. One that takes this long makes no other wait for it. */
const SLOW_MS = 50
/** A thread's first call loads the code. */
const SLOW_FIRST_MS = 400
/**
 * How much longer a call waits while one, two, three or four threads are all slow. On a busy machine every thread is
 * slow, and more threads, or a process for each waiting call, would only make that worse.
 */
const FURTHER_WAIT_MS = [0, 300, 300, 2000]
const MOST_THREADS = FURTHER_WAIT_MS.length
const SPARE_UNUSED_MS = 10_000

interface Member {
  readonly thread: HookThread
  /** While it has a task, the time from which that counts as slow. */
  slowAt?: number | undefined
  lastUsed?: number
  roots: readonly string[]
}

interface Waiting {
  readonly task: Task
  readonly resolve: (result: Result | undefined) => void
}

/** One thread answers every call, in order. A spare one gets a call only while those before it are held up. */
export class Pool {
  #members: Member[] = [{ thread: new HookThread('first'), roots: [] }]
  readonly #queue: Waiting[] = []
  readonly #onFailure: () => void
  #timer: NodeJS.Timeout | undefined

  /** `onFailure` is called when a thread dies. */
  constructor(onFailure: () => void) {
    this.#onFailure = onFailure
  }

  /** The folders of the workspaces that are open. */
  get roots(): string[] {
    return this.#members.flatMap(({ roots }) => roots)
  }

  /** Gives nothing if no thread could do it, and the client then asks a process of its own. */
  run(task: Task): Promise<Result | undefined> {
    return new Promise((resolve) => {
      this.#queue.push({ task, resolve })
      this.#dispatch()
    })
  }

  closeUnusedSpares(): void {
    const isUnused = ({ slowAt, lastUsed = 0 }: Member, index: number): boolean =>
      index > 0 && slowAt === undefined && performance.now() - lastUsed > SPARE_UNUSED_MS
    for (const { thread } of this.#members.filter(isUnused)) void thread.close()
    this.#members = this.#members.filter((member, index) => !isUnused(member, index))
  }

  /** Closes the threads that have no task. */
  async close(): Promise<void> {
    await Promise.all(this.#members.map(({ thread, slowAt }) => slowAt ?? thread.close()))
  }

  #dispatch(): void {
    clearTimeout(this.#timer)
    for (let next = this.#queue[0]; next; next = this.#queue[0]) {
      const now = performance.now()
      // A spare that got every other call would never be closed, and would grow as large as the first.
      const due = this.#members.find(({ slowAt = Infinity }) => slowAt > now)
      const patience = due ? (due.slowAt ?? now) - now : this.#waitsUntil() - now
      if (patience > 0) {
        // An answer that is already on its way is taken in first.
        this.#timer = setTimeout(() => setImmediate(() => this.#dispatch()), patience)
        return
      }
      this.#queue.shift()
      const member = due ?? this.#addSpare()
      if (member) void this.#assign(member, next)
      else next.resolve(undefined)
    }
  }

  /** While every thread is slow, a call waits for one of them until this time. */
  #waitsUntil(): number {
    const allSlowAt = Math.max(...this.#members.map(({ slowAt = 0 }) => slowAt))
    return allSlowAt + (FURTHER_WAIT_MS[this.#members.length - 1] ?? 0)
  }

  #addSpare(): Member | undefined {
    if (this.#members.length >= MOST_THREADS) return undefined
    this.#members.push({ thread: new HookThread('spare'), roots: [] })
    return this.#members.at(-1)
  }

  async #assign(member: Member, { task, resolve }: Waiting): Promise<void> {
    member.slowAt = performance.now() + (member.lastUsed === undefined ? SLOW_FIRST_MS : SLOW_MS)
    const result = await member.thread.run(task).catch(() => undefined)
    Object.assign(member, { slowAt: undefined, lastUsed: performance.now(), roots: result?.roots ?? [] })
    resolve(result)
    if (!result) this.#onFailure()
    this.#dispatch()
  }
}
