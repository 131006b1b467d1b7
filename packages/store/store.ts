import fs from 'node:fs'
import { AGENT_TABLES, Agents } from './agents.js'
import { AUDIT_TABLES, AuditLog } from './audit-log.js'
import { TICKET_TABLES } from './call-tickets.js'
import { COMMAND_TABLES } from './commands.js'
import { Database } from './database.js'
import { GRANT_INDEXES, GRANT_TABLES, Grants } from './grants.js'
import { LEDGER_TABLES, StoredLedger } from './ledger.js'
import { MCP_TASK_TABLES } from './mcp-tasks.js'
import { RECEIPT_TABLES } from './receipts.js'
import { REQUEST_TABLES } from './requests.js'
import { REVOCATION_TABLES, StoredRevocations } from './revocations.js'
import { Pins, SETTING_TABLES, Settings } from './settings.js'
import { SPAWN_TABLES, Spawns } from './spawns.js'

/** Once a version is released its entry never changes: a change to a table is a new entry. */
const MIGRATIONS = [
  [
    AGENT_TABLES,
    GRANT_TABLES,
    SPAWN_TABLES,
    REVOCATION_TABLES,
    LEDGER_TABLES,
    SETTING_TABLES,
    AUDIT_TABLES,
    REQUEST_TABLES,
    TICKET_TABLES,
  ].join(''),
  COMMAND_TABLES,
  MCP_TASK_TABLES,
  RECEIPT_TABLES,
  GRANT_INDEXES,
]

/** One workspace's state. One file, so that a decision, its spending and its record commit together. */
export class Store {
  readonly db: Database
  readonly agents: Agents
  readonly grants: Grants
  readonly spawns: Spawns
  readonly revocations: StoredRevocations
  readonly ledger: StoredLedger
  readonly settings: Settings
  readonly pins: Pins
  readonly audit: AuditLog

  /** Without `upgrades`, only the tables of version 1 can be relied on. */
  constructor(file: string, { upgrades = true } = {}) {
    this.db = new Database(file, MIGRATIONS, upgrades)
    this.agents = new Agents(this.db)
    this.grants = new Grants(this.db)
    this.spawns = new Spawns(this.db)
    this.revocations = new StoredRevocations(this.db)
    this.ledger = new StoredLedger(this.db)
    this.settings = new Settings(this.db)
    this.pins = new Pins(this.db)
    this.audit = new AuditLog(this.db)
  }
}

const PAGE_BYTES = 4096

/**
 * SQLite takes a file of one byte for a new store, and fills a page that is cut short with zeros. Only a write that
 * failed for lack of space leaves part of a page, and the whole page is then still in the log.
 */
export const isWholeStore = (file: string, size: number): boolean =>
  size >= PAGE_BYTES && (size % PAGE_BYTES === 0 || fs.existsSync(`${file}-wal`))
