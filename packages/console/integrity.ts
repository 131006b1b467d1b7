import { type ChildProcess, fork } from 'node:child_process'
import { builtFile, type Workspace } from '../guard/doors.js'
import type { AuditReport } from '../guard/operator.js'

export interface Integrity {
  /** The entry that a check under way has reached. */
  readonly reached?: number | undefined
  /** What the last finished check found, or why it could not tell. */
  readonly report?: AuditReport | undefined
  readonly failure?: string | undefined
  /** The oldest archives, up to this entry, were taken away, so the check began after it. */
  readonly missing?: number | undefined
}

const LEAST_REST_MS = 3000
/** A long log is checked less often, so that checking takes a small share of one core. */
const REST_PER_WORK = 30

/** Verifies the log in a process of its own, as a million entries take many seconds. */
export class IntegrityWatch {
  readonly #workspace: Workspace
  #state: Integrity = {}
  #child: ChildProcess | undefined
  #restsUntil = 0

  constructor(workspace: Workspace) {
    this.#workspace = workspace
  }

  /** Answers at once. It starts a check if asked to, or if one is due. */
  look(again = false): Integrity {
    if (!this.#child && (again || performance.now() >= this.#restsUntil)) this.#start()
    return this.#state
  }

  close(): void {
    this.#child?.kill()
  }

  #start(): void {
    const { root, home, stateHome } = this.#workspace.location
    const options = JSON.stringify({ workspace: root, home, stateHome })
    const started = performance.now()
    let outcome: Integrity = { failure: 'The check ended early. In a terminal, run: capchain audit verify' }
    const finish = (): void => {
      this.#state = outcome
      this.#child = undefined
      this.#restsUntil = performance.now() + Math.max(LEAST_REST_MS, REST_PER_WORK * (performance.now() - started))
    }
    this.#state = { ...this.#state, reached: 0 }
    this.#child = fork(builtFile('lib/console/integrity-process.js'), [options], { execArgv: [], stdio: 'ignore' })
      .on('message', (news: Integrity) => {
        if (news.reached === undefined) outcome = news
        else this.#state = { ...this.#state, ...news }
      })
      .on('error', finish)
      .on('close', finish)
  }
}
