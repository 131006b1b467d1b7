/** Bounds how long one batch holds a lock. */
const MOST_JOBS = 256

interface Waiting<Job> {
  readonly job: Job
  resolve(result: unknown): void
  reject(error: unknown): void
}

type RunBatch<Job> = (jobs: readonly Job[]) => readonly unknown[] | Promise<readonly unknown[]>

/** Jobs that arrive together share a cost, such as a wait for the disk. If their batch fails, they all do. */
export class Batcher<Job> {
  readonly #run: RunBatch<Job>
  readonly #waiting: Waiting<Job>[] = []
  #isBusy = false

  /** `run` starts only after all of its jobs were added, and gives their results in order. */
  constructor(run: RunBatch<Job>) {
    this.#run = run
  }

  add<Result>(job: Job): Promise<Result> {
    if (!this.#isBusy) setImmediate(() => void this.#drain())
    this.#isBusy = true
    return new Promise((resolve, reject) => this.#waiting.push({ job, resolve, reject }))
  }

  async #drain(): Promise<void> {
    while (this.#waiting.length > 0) {
      const batch = this.#waiting.splice(0, MOST_JOBS)
      try {
        const results = await this.#run(batch.map(({ job }) => job))
        for (const [index, { resolve }] of batch.entries()) resolve(results[index])
      } catch (error) {
        // Those who waited behind a failing store would each wait as long again.
        for (const { reject } of [...batch, ...this.#waiting.splice(0)]) reject(error)
      }
    }
    this.#isBusy = false
  }
}
