import type { PublicKey } from '../core/crypto/keys.js'
import type { Person } from '../core/format/link.js'
import type { Context } from '../core/rules/claim.js'
import type { Value } from '../core/rules/condition.js'
import type { Rule } from '../core/rules/rule.js'
import { personAccount } from '../core/verify/ledger.js'
import { Table } from './table.js'

export const AGENT_TABLES = `
  CREATE TABLE agents (
    id TEXT PRIMARY KEY, parent TEXT, session TEXT, host_id TEXT, state TEXT NOT NULL, record TEXT NOT NULL
  );
  CREATE INDEX agents_by_parent ON agents (parent);
  CREATE UNIQUE INDEX agents_by_host_id ON agents (session, host_id);`

/** `stopped` agents may resume and keep their rights. A `released` one's session has ended. */
export type AgentState = 'live' | 'stopped' | 'released' | 'revoked'

/** What narrows every token that an agent gets. */
export interface Attenuation {
  readonly task?: string | undefined
  /** The task in a few words, as the spawning agent put it. It only labels. */
  readonly description?: string | undefined
  readonly deny: readonly Rule[]
  readonly context?: Context | undefined
  /** Seconds since 1970. No renewal goes past it. */
  readonly deadline?: number | undefined
  readonly maxUses?: number | undefined
}

/** On whose behalf an agent acts. */
export interface SignIn {
  readonly person: Person
  /** When they signed in, in seconds since 1970, or 0 if their issuer did not say. */
  readonly time: number
  /** For an agent from an exchange: its `maxUses` are the person's, and are counted under this name. */
  readonly account?: string | undefined
  /** For an agent from an exchange: the ID token's clients, and those of its claims that gave the role. */
  readonly admission?:
    | { readonly clients: readonly string[]; readonly matched: readonly (readonly [string, unknown])[] }
    | undefined
}

/** The truth about an agent. Its tokens derive from this, and are issued again when it changes. */
export interface AgentRecord extends Attenuation {
  readonly id: string
  /** For a host's long id: its shortest start that no earlier agent's had. */
  readonly shortId?: string | undefined
  readonly parent?: string | undefined
  /** The host's session, and its id for the agent: empty for the main agent. */
  readonly session?: string | undefined
  readonly hostId?: string | undefined
  readonly state: AgentState
  readonly type?: string | undefined
  readonly role?: string | undefined
  readonly attributes: Readonly<Record<string, Value>>
  /** Every token that it holds names this person, or with none nobody. */
  readonly signIn?: SignIn | undefined
  readonly holder: PublicKey
  /** Absent when the agent keeps its own key. */
  readonly seed?: string | undefined
  /** The key of the upper link, which never leaves the store. */
  readonly upperSeed: string
  /** The spawns that it may have come from, while the host has not said which. */
  readonly candidates?: readonly { readonly spawn: string; readonly task?: string | undefined }[] | undefined
  /** For a main agent: the host has told of a command's end, so the files that commands change are logged. */
  readonly isWatched?: boolean | undefined
  /** Tells this agent from an earlier one of the same name. */
  readonly life: string
  /** Rises with each change that its tokens must show. */
  readonly revision: number
  readonly created: number
}

/** Where an agent's uses are counted, whichever of its tokens they were made with. */
export const budgetAccount = ({ life, signIn }: AgentRecord): string =>
  signIn?.account === undefined ? `agent:${life}` : personAccount(signIn.person, signIn.account)

interface Row {
  readonly state: AgentState
  readonly record: string
}

const fromRow = ({ record, state }: Row): AgentRecord => ({ ...JSON.parse(record), state })

export class Agents extends Table {
  get(id: string): AgentRecord | undefined {
    return this.#select('WHERE id = ?', id)[0]
  }

  startingWith(start: string): AgentRecord[] {
    return this.#select('WHERE id >= ? AND id < ?', start, `${start}\u{10ffff}`)
  }

  inSession(session: string, hostId: string): AgentRecord | undefined {
    return this.#select('WHERE session = ? AND host_id = ?', session, hostId)[0]
  }

  isHolder(key: PublicKey): boolean {
    return this.#select("WHERE record ->> 'holder' = ? LIMIT 1", key).length > 0
  }

  /** Oldest first. */
  all(): AgentRecord[] {
    return this.#select('ORDER BY rowid')
  }

  /** The main agents of the sessions that have not ended, oldest first. */
  liveMains(): AgentRecord[] {
    return this.#select("WHERE parent IS NULL AND host_id = '' AND state = 'live' ORDER BY rowid")
  }

  /** Those that have this task, or may have. */
  ofTask(task: string): AgentRecord[] {
    const guessed = "SELECT value ->> 'task' FROM json_each(record, '$.candidates')"
    return this.#select(`WHERE record ->> 'task' = ? OR ? IN (${guessed})`, task, task)
  }

  /** The agent and all below it, parents first. */
  subtree(id: string): AgentRecord[] {
    const sql = `WITH RECURSIVE below (id) AS (SELECT ? UNION SELECT a.id FROM agents a JOIN below b ON a.parent = b.id)
      SELECT state, record FROM below CROSS JOIN agents USING (id)`
    return this.db.all<Row>(sql, id).map(fromRow)
  }

  /** Its superiors, nearest first. */
  above(agent: AgentRecord): AgentRecord[] {
    const parent = agent.parent === undefined ? undefined : this.get(agent.parent)
    return parent ? [parent, ...this.above(parent)] : []
  }

  /** How many agents may have come from this spawn. It searches the text, as parsing every sibling's record is slow. */
  countGuessedAs({ id, parent }: { readonly id: string; readonly parent: string }): number {
    const sql = 'SELECT count(*) FROM agents WHERE parent = ? AND instr(record, ?)'
    return this.db.value(sql, parent, `{"spawn":${JSON.stringify(id)}`) ?? 0
  }

  latestCreated(): number {
    return this.db.value("SELECT max(record ->> 'created') FROM agents") ?? 0
  }

  /** Never brings a revoked agent back. */
  save({ state, ...record }: AgentRecord): void {
    const sql = `INSERT INTO agents VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
      SET parent = excluded.parent, record = excluded.record, state = iif(state = 'revoked', state, excluded.state)`
    this.db.run(sql, record.id, record.parent, record.session, record.hostId, state, JSON.stringify(record))
  }

  setState(id: string, state: AgentState): void {
    this.db.run("UPDATE agents SET state = ? WHERE id = ? AND state != 'revoked'", state, id)
  }

  #select(clause: string, ...parameters: string[]): AgentRecord[] {
    return this.db.recall(`SELECT state, record FROM agents ${clause}`, parameters, fromRow)
  }
}
