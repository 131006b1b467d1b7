import { Worker } from 'node:worker_threads'
import type { Environment } from '../../../accesses/need.js'
import type { Attempt } from '../../../guard/doors.js'
import { builtFile } from '../../../guard/doors.js'
import type { Reply } from '../../common/reply.js'

/** One run of the hook, with all that it would have as a process of its own. */
export interface Invocation {
  /** The words after `capchain hook`. */
  readonly args: readonly string[]
  readonly env: Environment
  readonly cwd: string
  readonly input: string
  readonly attempt?: Attempt | undefined
}

export type Task = Invocation | 'maintain' | 'close'

export interface Result {
  /** For an invocation. */
  readonly reply?: Reply | undefined
  /** The folders of the workspaces that the thread has open. */
  readonly roots: readonly string[]
}

/** Only the first follows the revocation service. */
export type ThreadRole = 'first' | 'spare'

/** A thread that answers one call at a time. */
export class HookThread {
  readonly #worker: Worker
  #task: { resolve(result: Result): void; reject(error: unknown): void } | undefined
  #failure: unknown

  constructor(role: ThreadRole) {
    this.#worker = new Worker(builtFile('hook/thread.cjs'), { workerData: role })
      .on('message', (result: Result) => this.#task?.resolve(result))
      .on('error', (error) => this.#fail(error))
      .on('exit', () => this.#fail(new Error("The hook's thread ended")))
  }

  /** Rejects if the thread has died. */
  run(task: Task): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#failure) return reject(this.#failure)
      this.#task = { resolve, reject }
      this.#worker.postMessage(task)
    })
  }

  async close(): Promise<void> {
    await this.run('close').catch(() => {})
    await this.#worker.terminate()
  }

  #fail(error: unknown): void {
    this.#failure ??= error
    this.#task?.reject(this.#failure)
  }
}
