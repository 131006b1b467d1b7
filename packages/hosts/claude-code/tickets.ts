// The host tells its shell prefix nothing but the command. So the hook leaves a ticket under the command's hash, and the
// prefix (sandbox/perl/shell-prefix.pl) takes it. Tickets are kept for all workspaces together, by host process.
import fs from 'node:fs'
import path from 'node:path'
import type { Environment } from '../../accesses/need.js'
import { sha256Hex } from '../../core/bytes.js'
import { attempt } from '../../core/errors.js'

/** The prefix still honours a ticket for 5 s after its call has ended. */
const GRACE_SECONDS = 7
const LONGEST_DECISION_MS = 30_000
const DAY_MS = 24 * 3600 * 1000

export const ticketFolderOf = (stateHome: string): string => path.join(stateHome, 'tickets')

/** Whose call a ticket is for, by the host's names. */
export interface TicketOwner {
  readonly session: string
  readonly agent: string
  readonly call: string
}

export interface Reservation {
  readonly command: string
  /** The ticket appears whole, or not at all. */
  leave(text: string): void
  /** Frees the name, unless a ticket was left. */
  release(): void
}

const ageOf = (file: string): number =>
  Date.now() - (fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Date.now())
const nowInSeconds = (): number => Math.floor(Date.now() / 1000)

export class Tickets {
  readonly #folder: string
  readonly #host: string

  constructor(stateHome: string, env: Environment) {
    this.#folder = ticketFolderOf(stateHome)
    this.#host = /^\d+$/.test(env.CLAUDE_PID ?? '') ? (env.CLAUDE_PID as string) : 'any'
  }

  /** Holds the name for a command's ticket while its call is decided. Nothing, if another call has it. */
  reserve(command: string): Reservation | undefined {
    const name = `${this.#host}-${sha256Hex(command)}`
    const draft = path.join(this.#folder, `draft-${name}`)
    fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 })
    if (ageOf(draft) > LONGEST_DECISION_MS) fs.rmSync(draft, { force: true })
    try {
      fs.writeFileSync(draft, '', { flag: 'wx', mode: 0o600 })
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EEXIST') return undefined
      throw error
    }
    let isHeld = true
    const release = (): void => {
      if (isHeld) fs.rmSync(draft, { force: true })
      isHeld = false
    }
    const leave = (text: string): void => {
      fs.writeFileSync(draft, text, { flag: 'r+' })
      fs.renameSync(draft, path.join(this.#folder, name))
      isHeld = false
    }
    if (!this.#names().some((other) => other.startsWith(name))) return { command, leave, release }
    release()
    return undefined
  }

  /** Ends the tickets of calls that are over. A command that `mayStartLate` keeps its own for a little longer. */
  end(isOver: (owner: TicketOwner) => boolean, mayStartLate: (owner: TicketOwner) => boolean = () => true): void {
    for (const name of this.#names().filter((each) => each.startsWith(`${this.#host}-`) && !each.includes('.'))) {
      const file = path.join(this.#folder, name)
      const owner = attempt(() => ownerIn(fs.readFileSync(file, 'utf8')))
      if (!owner || !isOver(owner)) continue
      // The prefix may take it at any moment.
      attempt(() => (mayStartLate(owner) ? fs.renameSync(file, `${file}.ended-${nowInSeconds()}`) : fs.rmSync(file)))
    }
  }

  /** Removes what a host that crashed has left. Age alone is not enough, as a prompt can stay open. */
  removeOrphans(): void {
    for (const name of this.#names()) {
      const file = path.join(this.#folder, name)
      const host = Number.parseInt(name, 10)
      if (ageOf(file) > DAY_MS && !(host > 0 && attempt(() => process.kill(host, 0)))) fs.rmSync(file, { force: true })
    }
  }

  #names(): string[] {
    return (attempt(() => fs.readdirSync(this.#folder)) ?? []).filter((name) => {
      const isSpent = Number(name.split('.ended-')[1]) + GRACE_SECONDS < nowInSeconds()
      if (isSpent) fs.rmSync(path.join(this.#folder, name), { force: true })
      return !isSpent
    })
  }
}

function ownerIn(ticket: string): TicketOwner {
  const words = ticket.split('\0')
  const field = (key: string): string => words[words.findIndex((word, at) => at % 2 === 0 && word === key) + 1] ?? ''
  return { session: field('session'), agent: field('agent'), call: field('call') }
}
