import type { Attenuation } from './agents.js'
import { Table } from './table.js'

export const SPAWN_TABLES = `
  CREATE TABLE spawns (
    session TEXT NOT NULL, id TEXT NOT NULL, parent TEXT NOT NULL, type TEXT NOT NULL, narrowing TEXT NOT NULL,
    state TEXT NOT NULL, PRIMARY KEY (session, id)
  ) WITHOUT ROWID;
  CREATE TABLE arrivals (
    session TEXT NOT NULL, host_id TEXT NOT NULL, type TEXT, side_folder TEXT, PRIMARY KEY (session, host_id)
  ) WITHOUT ROWID;`

/**
 * `open`: waiting for its agent. `closed`: no longer guessed at, but an agent that the host ties to it may take it.
 * `bound`: taken for good. `revoked`: its task was, before it started.
 */
export type SpawnState = 'open' | 'closed' | 'bound' | 'revoked'

/** A permitted call that starts a sub-agent. The host tells us the agent's id only later. */
export interface Spawn {
  readonly session: string
  /** The host's id for the call. */
  readonly id: string
  readonly parent: string
  readonly type: string
  readonly narrowing: Attenuation
  readonly state: SpawnState
}

/** The host's word that a sub-agent has started. */
export interface SubagentStart {
  readonly session: string
  readonly hostId: string
  readonly type?: string | undefined
  readonly sideFolder?: string | undefined
}

const ARRIVALS = 'SELECT session, host_id AS hostId, type, side_folder AS sideFolder FROM arrivals'

export class Spawns extends Table {
  /** A repeated event changes nothing. */
  add({ session, id, parent, type, narrowing, state }: Spawn): void {
    const sql = 'INSERT OR IGNORE INTO spawns VALUES (?, ?, ?, ?, ?, ?)'
    this.db.run(sql, session, id, parent, type, JSON.stringify(narrowing), state)
  }

  get(session: string, id: string): Spawn | undefined {
    return this.#select('WHERE session = ? AND id = ?', session, id)[0]
  }

  /** Those that an agent of unknown origin may have come from. */
  waiting(session: string): Spawn[] {
    return this.#select("WHERE session = ? AND state IN ('open', 'revoked')", session)
  }

  setState({ session, id }: Pick<Spawn, 'session' | 'id'>, state: SpawnState): void {
    this.db.run(
      "UPDATE spawns SET state = ? WHERE session = ? AND id = ? AND state IN ('open', 'closed')",
      state,
      session,
      id,
    )
  }

  hasTask(task: string): boolean {
    return this.#select("WHERE narrowing ->> 'task' = ? LIMIT 1", task).length > 0
  }

  revokeTask(task: string): void {
    this.db.run(
      "UPDATE spawns SET state = 'revoked' WHERE state IN ('open', 'closed') AND narrowing ->> 'task' = ?",
      task,
    )
  }

  arrive({ session, hostId, type, sideFolder }: SubagentStart): void {
    this.db.run('INSERT OR IGNORE INTO arrivals VALUES (?, ?, ?, ?)', session, hostId, type, sideFolder)
  }

  arrival(session: string, hostId: string): SubagentStart | undefined {
    return this.db.get(`${ARRIVALS} WHERE session = ? AND host_id = ?`, session, hostId)
  }

  /** The announced agents that have no record yet. */
  unbound(): SubagentStart[] {
    return this.db.all(
      `${ARRIVALS} WHERE (session, host_id) NOT IN (SELECT session, host_id FROM agents WHERE session NOT NULL)`,
    )
  }

  #select(clause: string, ...parameters: string[]): Spawn[] {
    const rows = this.db.all<Omit<Spawn, 'narrowing'> & { narrowing: string }>(
      `SELECT * FROM spawns ${clause}`,
      ...parameters,
    )
    return rows.map((row) => ({ ...row, narrowing: JSON.parse(row.narrowing) }))
  }
}
