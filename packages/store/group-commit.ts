/** Bounds how long one transaction holds its lock. */
const MOST_JOBS = 256

interface Waiting<Job> {
  readonly job: Job
  resolve(result: unknown): void
  reject(error: unknown): void
}

/** Jobs that arrive together share one transaction, and so one wait for the disk. If it fails, they all do. */
export class GroupCommit<Job> {
  readonly #commit: (jobs: readonly Job[]) => readonly unknown[] | Promise<readonly unknown[]>
  readonly #waiting: Waiting<Job>[] = []
  #isBusy = false

  /** `commit` runs the jobs in order, and gives their results once those are durable. */
  constructor(commit: (jobs: readonly Job[]) => readonly unknown[] | Promise<readonly unknown[]>) {
    this.#commit = commit
  }

  add<Result>(job: Job): Promise<Result> {
    if (!this.#isBusy) setImmediate(() => void this.#drain())
    this.#isBusy = true
    return new Promise((resolve, reject) => this.#waiting.push({ job, resolve, reject }))
  }

  async #drain(): Promise<void> {
    while (this.#waiting.length > 0) {
      const group = this.#waiting.splice(0, MOST_JOBS)
      try {
        const results = await this.#commit(group.map(({ job }) => job))
        for (const [index, { resolve }] of group.entries()) resolve(results[index])
      } catch (error) {
        // Those who waited behind a failing store would each wait as long again.
        for (const { reject } of [...group, ...this.#waiting.splice(0)]) reject(error)
      }
    }
    this.#isBusy = false
  }
}
