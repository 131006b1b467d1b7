import { errorOf } from '../../core/decision.js'
import { CapchainError } from '../../core/errors.js'
import type { GuardOptions } from './callers.js'
import type { Connect } from './connection.js'
import { RecentMap } from './follow-ups.js'
import { Session } from './http-session.js'
import type { Request } from './message.js'

/** Each may be a process. */
const MOST_SESSIONS = 64
const SWEEP_MS = 1000

/** The sessions of one listener, and who must make room when there are too many. */
export class Sessions {
  readonly #options: GuardOptions
  readonly #connect: Connect
  /** The one that was used last comes last. */
  readonly #open = new Map<string, Session>()
  /** Why the guard ended a session, for its client's next request. */
  readonly #endings = new RecentMap<CapchainError>()
  readonly #sweeper = setInterval(() => this.#endRevoked(), SWEEP_MS).unref()

  constructor(options: GuardOptions, connect: Connect) {
    this.#options = options
    this.#connect = connect
  }

  get count(): number {
    return this.#started().length
  }

  /** The session, or why there is none. */
  named(id: string): Session | CapchainError {
    return (
      this.#open.get(id) ??
      this.#endings.get(id) ??
      new CapchainError('not_found', 'That session has ended', 'Connect again.')
    )
  }

  /** Modern requests have no session. Those of one key share a server, and different keys never do. */
  sharedBy(holder: string, request: Request): Session | undefined {
    return [...this.#open.values()].find((session) => session.holder === holder && session.hasRoomFor(request))
  }

  start(holder: string | undefined): Session {
    if (this.count >= MOST_SESSIONS && this.#started().every((session) => session.isBusy && !session.lapse())) {
      throw new CapchainError('rate_limited', `${MOST_SESSIONS} sessions have calls running`, 'Try again later.')
    }
    const session: Session = new Session(this.#options, this.#connect, holder, () => this.#open.delete(session.id))
    return session
  }

  /** Room is made only after `work`, so that a caller who proves nothing ends nobody's session. */
  async use(session: Session, work: () => Promise<void>): Promise<void> {
    this.#open.delete(session.id)
    this.#open.set(session.id, session)
    await work()
    if (this.count > MOST_SESSIONS) void this.#leastNeeded(session)?.close()
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper)
    await Promise.all([...this.#open.values()].map((session) => session.close()))
  }

  #started(): Session[] {
    return [...this.#open.values()].filter(({ isStarted }) => isStarted)
  }

  /** Many clients leave without ending their session. Among those that stay, the key with the most sessions gives way. */
  #leastNeeded(kept: Session): Session | undefined {
    const others = this.#started().filter((session) => session !== kept)
    const shareOf = ({ owner }: Session): number => others.filter((other) => other.owner === owner).length
    return (
      others.find((session) => session.lapse()) ??
      others.find(({ isIdle }) => isIdle) ??
      others.filter(({ isBusy }) => !isBusy).sort((a, b) => shareOf(b) - shareOf(a))[0]
    )
  }

  /** An expired token may yet be renewed, so only a revocation ends a session while there is room. */
  #endRevoked(): void {
    for (const session of this.#started()) {
      const lapse = session.isBusy ? undefined : session.lapse()
      if (lapse?.code !== 'revoked') continue
      this.#endings.set(session.id, errorOf(lapse))
      void session.close(lapse)
    }
  }
}
