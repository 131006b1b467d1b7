import type { ParsedTerms } from '../core/mint/terms.js'
import type { Rule } from '../core/rules/rule.js'
import type { AgentRecord } from './agents.js'
import type { Parameter } from './database.js'
import { Table } from './table.js'

export const GRANT_TABLES = `
  CREATE TABLE grants (
    id INTEGER PRIMARY KEY AUTOINCREMENT, agent TEXT NOT NULL, under INTEGER, origin INTEGER, task TEXT,
    deadline INTEGER, revoked INTEGER NOT NULL DEFAULT 0, terms TEXT NOT NULL,
    revoked_claims TEXT NOT NULL, issued TEXT
  );
  CREATE INDEX grants_by_agent ON grants (agent, deadline);
  CREATE INDEX grants_by_parent ON grants (under);
  CREATE TABLE links (
    id TEXT PRIMARY KEY, grant_id INTEGER NOT NULL, parent TEXT, expires INTEGER NOT NULL,
    budgets TEXT NOT NULL, text TEXT NOT NULL
  );
  CREATE INDEX links_by_grant ON links (grant_id, expires);`

export const GRANT_INDEXES = `
  CREATE INDEX grants_by_task ON grants (task) WHERE task IS NOT NULL;
  CREATE INDEX imported_grants ON grants (id) WHERE terms ->> 'imported';`

export interface GrantTerms extends Pick<ParsedTerms, 'allow' | 'context' | 'audience' | 'maxUses' | 'maxDepth'> {
  /** Carries whatever the policy gives the agent at the time. */
  readonly fromPolicy?: boolean | undefined
  /** What the grantor said of the agent, in place of its record. */
  readonly stated?: Partial<Pick<AgentRecord, 'role' | 'type' | 'attributes'>> | undefined
  /** Minted elsewhere: it cannot be issued again here. */
  readonly imported?: boolean | undefined
  /** Given in return for an ID token. Only another exchange makes it last longer. */
  readonly exchanged?: boolean | undefined
  /** Only passes through the agent, to one below that asked for it: its own link allows nothing. */
  readonly relay?: boolean | undefined
  /** Set if the agent requested this grant: the request's idempotency key. */
  readonly requested?: string | undefined
  readonly deny?: readonly Rule[] | undefined
}

/** A grant's current token. */
export interface Issued {
  readonly token: string
  /** Its last link's id. */
  readonly link: string
  /** The link before the last is the agent's own delegation link. */
  readonly hasUpper: boolean
  /** All that the token was made from. When that changes, it is issued again. */
  readonly stamp: string
  readonly notBefore: number
  readonly expires: number
}

/** The record of rights that were given to an agent. Its token is replaced as links lapse or the policy changes; the grant stays. */
export interface Grant {
  readonly id: number
  readonly agent: string
  /** The issuer's grant that this one narrows. Absent when the root gave it. */
  readonly under?: number | undefined
  /** Another grant of the agent, whose revocation ends this one: the role that it derives from, or the request's basis. */
  readonly origin?: number | undefined
  readonly task?: string | undefined
  readonly deadline?: number | undefined
  readonly revoked: boolean
  readonly terms: GrantTerms
  readonly revokedClaims: readonly string[]
  readonly issued?: Issued | undefined
}

/** The role's grant: this one, or the one that it derives from. */
export const roleGrantOf = ({ id, origin, terms }: Grant): number | undefined =>
  terms.fromPolicy ? (origin ?? id) : undefined

export interface Budget {
  readonly account: string
  readonly limit: number
}

/** Every link that was issued here, until well after it expires: revoking a grant must list them all. */
export interface IssuedLink {
  readonly id: string
  readonly grant: number
  readonly parent?: string | undefined
  readonly expires: number
  /** Accounts that outlast the link, so that renewal refills nothing. */
  readonly budgets: readonly Budget[]
  readonly text: string
}

type Stored<Type, Json extends keyof Type> = Omit<Type, Json> & Record<Json, string>

const GRANT_COLUMNS =
  'id, agent, under, origin, task, deadline, revoked, terms, revoked_claims AS revokedClaims, issued'
const LINK_COLUMNS = 'id, grant_id AS "grant", parent, expires, budgets, text'
const UNEXPIRED = 'agent = ? AND (deadline IS NULL OR deadline > ?)'
const RELEASED = "revoked AND coalesce(terms ->> 'requested', terms ->> 'relay') IS NOT NULL"

export class Grants extends Table {
  add(grant: Omit<Grant, 'id' | 'revoked' | 'issued'>): Grant {
    const { agent, under, origin, task, deadline, terms, revokedClaims } = grant
    const sql =
      'INSERT INTO grants (agent, under, origin, task, deadline, terms, revoked_claims) VALUES (?, ?, ?, ?, ?, ?, ?)'
    const json = [terms, revokedClaims].map((value) => JSON.stringify(value))
    return {
      ...grant,
      id: this.db.run(sql, agent, under, origin, task, deadline, ...json).rowId,
      revoked: false,
      issued: undefined,
    }
  }

  get(id: number): Grant | undefined {
    return this.#select('WHERE id = ?', id)[0]
  }

  imported(): Grant[] {
    return this.#select("WHERE terms ->> 'imported'")
  }

  /** All that the agent has had, oldest first. */
  idsOf(agent: string): number[] {
    return this.db.all<{ id: number }>('SELECT id FROM grants WHERE agent = ? ORDER BY id', agent).map(({ id }) => id)
  }

  /** Those within their deadline, revoked or not, oldest first. */
  unexpired(agent: string, now: number): Grant[] {
    return this.#select(`WHERE ${UNEXPIRED} ORDER BY id`, agent, now)
  }

  /** As `unexpired`, without the leases that were revoked: a busy agent releases thousands. */
  live(agent: string, now: number): Grant[] {
    return this.#select(`WHERE ${UNEXPIRED} AND NOT (${RELEASED}) ORDER BY id`, agent, now)
  }

  /** The requested grants that were revoked, and are within their deadline. */
  released(agent: string, now: number): Grant[] {
    return this.#select(`WHERE ${UNEXPIRED} AND ${RELEASED} ORDER BY id`, agent, now)
  }

  /** The latest few that are past their deadline, to explain a refusal. */
  lapsed(agent: string, now: number): Grant[] {
    return this.#select('WHERE agent = ? AND deadline <= ? ORDER BY deadline DESC LIMIT 8', agent, now)
  }

  /** The claims that were revoked from any unexpired grant. */
  revokedClaimsOf(agent: string, now: number): string[] {
    const sql = `SELECT DISTINCT value AS claim FROM grants, json_each(revoked_claims) WHERE ${UNEXPIRED}`
    return this.db.all<{ claim: string }>(sql, agent, now).map(({ claim }) => claim)
  }

  /** Also for a link that expired long ago. */
  ofLink(id: string): Grant | undefined {
    return this.#select('WHERE id = (SELECT grant_id FROM links WHERE id = ?)', id)[0]
  }

  ofTask(task: string): Grant[] {
    return this.#select('WHERE task = ? ORDER BY id', task)
  }

  /** The grant, those derived from it, and all that was delegated from them. */
  subtree(id: number): Grant[] {
    const below = `WITH RECURSIVE below (id) AS (
      SELECT id FROM grants WHERE agent = (SELECT agent FROM grants WHERE id = ?) AND ? IN (id, origin)
      UNION SELECT g.id FROM grants g JOIN below b ON g.under = b.id) SELECT id FROM below`
    return this.#select(`WHERE id IN (${below}) ORDER BY id`, id, id)
  }

  setIssued(id: number, issued: Issued | undefined): void {
    this.db.run('UPDATE grants SET issued = ? WHERE id = ?', JSON.stringify(issued), id)
  }

  /** For an agent whose spawn, and so its task, has only now become known. */
  setTask(agent: string, task: string | undefined): void {
    this.db.run('UPDATE grants SET task = ? WHERE agent = ? AND task IS NULL', task, agent)
  }

  /** Moves the deadline of a grant, and of those derived from it, no earlier. Their tokens are issued again when next read. */
  extend({ id, agent }: Grant, deadline: number): void {
    const sql = `UPDATE grants SET deadline = ?, issued = json_set(issued, '$.stamp', '')
      WHERE agent = ? AND deadline < ? AND (id = ? OR (origin = ? AND terms ->> 'fromPolicy'))`
    this.db.run(sql, deadline, agent, deadline, id, id)
  }

  setRevoked(id: number): void {
    this.db.run('UPDATE grants SET revoked = 1 WHERE id = ?', id)
  }

  addRevokedClaim(id: number, claim: string): void {
    const sql = `UPDATE grants SET revoked_claims = json_insert(revoked_claims, '$[#]', ?)
      WHERE id = ? AND ? NOT IN (SELECT value FROM json_each(revoked_claims))`
    this.db.run(sql, claim, id, claim)
  }

  addLink({ id, grant, parent, expires, budgets, text }: IssuedLink): void {
    const sql = 'INSERT INTO links VALUES (?, ?, ?, ?, ?, ?)'
    this.db.run(sql, id, grant, parent, expires, JSON.stringify(budgets), text)
  }

  link(id: string): IssuedLink | undefined {
    return this.#selectLinks("WHERE id = ? AND text != ''", id)[0]
  }

  /** At most two, which is enough to tell whether the prefix is unique. */
  linksStartingWith(prefix: string): IssuedLink[] {
    return this.#selectLinks('WHERE id >= ? AND id < ? LIMIT 2', prefix, `${prefix}g`)
  }

  /** Lately expired ones too, as another machine's clock, or this one's tomorrow, may be behind. */
  linksOf(grant: number): IssuedLink[] {
    return this.#selectLinks("WHERE grant_id = ? AND text != ''", grant)
  }

  latestRootLinkExpiry(): number {
    return this.db.value('SELECT max(expires) FROM links WHERE parent IS NULL') ?? 0
  }

  /** For each grant that is still in force at `now`, the last of its links that expired by `time`. */
  lastLinksExpiredBy(time: number, now: number): Pick<IssuedLink, 'id' | 'expires'>[] {
    const sql = `SELECT links.id, max(expires) AS expires FROM links JOIN grants ON grants.id = grant_id
      WHERE expires <= ? AND NOT revoked AND (deadline IS NULL OR deadline > ?) GROUP BY grant_id`
    return this.db.all(sql, time, now)
  }

  #select(clause: string, ...parameters: Parameter[]): Grant[] {
    type Row = Stored<Grant, 'terms' | 'revokedClaims' | 'issued'>
    return this.db.recall(`SELECT ${GRANT_COLUMNS} FROM grants ${clause}`, parameters, (row: Row) => ({
      ...row,
      revoked: Boolean(row.revoked),
      terms: JSON.parse(row.terms),
      revokedClaims: JSON.parse(row.revokedClaims),
      issued: row.issued ? JSON.parse(row.issued) : undefined,
    }))
  }

  #selectLinks(clause: string, ...parameters: Parameter[]): IssuedLink[] {
    const parse = (row: Stored<IssuedLink, 'budgets'>): IssuedLink => ({ ...row, budgets: JSON.parse(row.budgets) })
    return this.db.recall(`SELECT ${LINK_COLUMNS} FROM links ${clause}`, parameters, parse)
  }
}
