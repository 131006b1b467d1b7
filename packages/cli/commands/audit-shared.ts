import { invalidInput } from '../../core/errors.js'
import { SharedDatabase } from '../../guard/operator.js'
import type { AuditRecord } from '../../store/audit-entry.js'
import type { AuditFilter } from '../../store/audit-search.js'
import type { PostgresDecisions } from '../../store/postgres-decisions.js'

export interface SharedOptions {
  /** `true` stands for the variable. */
  readonly database?: string | true
}

export const DATABASE = [
  '--database [url]',
  "the replicas' log in PostgreSQL; with no URL, at CAPCHAIN_DATABASE",
] as const

/** `use` gets the replicas' log if the options name it, and else nothing. */
export async function withSharedLog<Result>(
  { database }: SharedOptions,
  use: (log: PostgresDecisions | undefined) => Promise<Result>,
): Promise<Result> {
  if (database === undefined) return use(undefined)
  const url = database === true ? process.env.CAPCHAIN_DATABASE : database
  if (!url) throw invalidInput('--database needs a URL, or CAPCHAIN_DATABASE')
  const shared = new SharedDatabase(url, Date.now)
  try {
    return await use((await shared.open()).decisions)
  } finally {
    await shared.close()
  }
}

/** The latest `limit` matches, newest first. */
export async function searchShared(log: PostgresDecisions, filter: AuditFilter, limit: number): Promise<AuditRecord[]> {
  const found: AuditRecord[] = []
  for await (const record of log.scan(filter, 'newest first')) if (found.push(record) >= limit) break
  return found.slice(0, limit)
}

/** By its key, or its sequence number alone. */
export async function sharedRecord(log: PostgresDecisions, key: string): Promise<AuditRecord | undefined> {
  const sequence = Number(/(?:^|:)(\d{1,15})$/.exec(key)?.[1] ?? 0)
  const [record] = await searchShared(log, { after: sequence - 1, before: sequence + 1 }, 1)
  return key === record?.key || key === String(sequence) ? record : undefined
}
