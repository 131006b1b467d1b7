import { globFromText, nameMatcher } from '../core/glob.js'
import { traceIdOf } from '../core/traceparent.js'
import type { AuditRecord } from './audit-entry.js'
import { newestFirst, oldestFirst, type Page, type Prefilter, type Range, recordOf } from './audit-read.js'
import type { Database } from './database.js'

/** Every part that is given must hold. `after` and `before` are sequence numbers, for paging. */
export interface AuditFilter extends Pick<Prefilter, 'onMissing'> {
  /** With `*`, it must match the whole of one of an entry's texts, and else a part. Or it starts a link's id. */
  readonly pattern?: string | undefined
  readonly ignoreCase?: boolean | undefined
  /** The agent and all below it. */
  readonly agent?: string | undefined
  /** Leaves out those below `agent`. */
  readonly exact?: boolean | undefined
  readonly task?: string | undefined
  /** The subject of the person whom the agent acts for. */
  readonly person?: string | undefined
  /** The id of any link in the entry's chain, or the start of one. */
  readonly token?: string | undefined
  /** A public key that holds or signed a link in the entry's chain, or that the entry is about. Or its own key. */
  readonly key?: string | undefined
  /** The id of a trace: 32 digits of lower-case hex. */
  readonly trace?: string | undefined
  readonly event?: AuditRecord['event'] | undefined
  readonly decision?: AuditRecord['decision'] | undefined
  readonly waived?: boolean | undefined
  /** Milliseconds since 1970, inclusive. */
  readonly since?: number | undefined
  readonly until?: number | undefined
  readonly after?: number | undefined
  readonly before?: number | undefined
}

/** The latest `limit` matches, newest first. For the next page, pass the last one's sequence as `before`. */
export function searchAudit(db: Database, filter: AuditFilter = {}, limit = 100): AuditRecord[] {
  const found: AuditRecord[] = []
  if (limit < 1) return found
  for (const record of scanBack(db, filter)) if (found.push(record) >= limit) break
  return found
}

/** The latest match that also passes the test. */
export function findAudit(db: Database, filter: AuditFilter, test: (record: AuditRecord) => boolean) {
  for (const record of scanBack(db, filter)) if (test(record)) return record
  return undefined
}

/** Every entry of a topmost agent and of all below it, oldest first. */
export function scanHierarchy(db: Database, top: string, onMissing: Prefilter['onMissing']): Generator<AuditRecord> {
  const prefilter = { agent: top, isDense: true, texts: [`"lineage":[${JSON.stringify(top)}`], onMissing }
  return matching(oldestFirst(db, rangeOf({}), prefilter), {})
}

/** Every match, oldest first, in flat memory. */
export const scanAudit = (db: Database, filter: AuditFilter = {}): Generator<AuditRecord> =>
  matching(oldestFirst(db, rangeOf(filter), prefilterOf(filter)), filter)

const scanBack = (db: Database, filter: AuditFilter): Generator<AuditRecord> =>
  matching(newestFirst(db, rangeOf(filter), prefilterOf(filter)), filter)

/** By its key, or its sequence number alone. */
export function auditRecord(db: Database, key: string): AuditRecord | undefined {
  const sequence = Number(/(?:^|:)(\d{1,15})$/.exec(key)?.[1] ?? 0)
  const [record] = sequence > 0 ? searchAudit(db, { after: sequence - 1, before: sequence + 1 }, 1) : []
  return key === record?.key || key === String(sequence) ? record : undefined
}

function* matching(pages: Iterable<Page>, filter: AuditFilter): Generator<AuditRecord> {
  const matches = matcherOf(filter)
  for (const { lines } of pages) {
    for (const line of lines) {
      const record = recordOf(line)
      if (matches(record)) yield record
    }
  }
}

export const rangeOf = ({ after = 0, before = Number.MAX_SAFE_INTEGER }: AuditFilter): Range => ({ after, before })

function prefilterOf(filter: AuditFilter): Prefilter {
  const { pattern, ignoreCase, agent, task, token, key, event, decision, waived, since, until, onMissing } = filter
  const fields = Object.entries({ task, event, decision }).filter(([, value]) => value !== undefined)
  const parts = [
    filter.person,
    token,
    key,
    filter.trace,
    waived && 'waived',
    ...(pattern?.split('*').slice(0, 8) ?? []),
  ].filter(Boolean)
  const values = [...fields.map(([name, value]) => ({ [name]: value })), ...parts]
  const texts = values.map((value) => JSON.stringify(value).slice(1, -1))
  // SQLite folds only ASCII.
  const folded = texts.filter((text) => !/[^ -~]/.test(text)).map((text) => text.toLowerCase())
  return { agent, since, until, onMissing, ignoreCase, texts: ignoreCase ? folded : texts }
}

function patternMatcher(pattern: string, ignoreCase: boolean | undefined): (record: AuditRecord) => boolean {
  const fold = (text: string): string => (ignoreCase ? text.toLowerCase() : text)
  const fits = nameMatcher(globFromText(fold(pattern.includes('*') ? pattern : `*${pattern}*`)))
  const [, link] = /^\*?([0-9a-f]{8,})\*?$/.exec(pattern) ?? []
  return (record) =>
    textsOf(record).some((text) => text !== undefined && fits(fold(text))) ||
    (link !== undefined && hasLink(record, link))
}

export function matcherOf(filter: AuditFilter): (record: AuditRecord) => boolean {
  const { pattern, agent, exact, token, key, waived, since = 0, until = Number.POSITIVE_INFINITY } = filter
  const fits = pattern && patternMatcher(pattern, filter.ignoreCase)
  return (record) =>
    record.time >= since &&
    record.time <= until &&
    (['task', 'event', 'decision'] as const).every((name) => (filter[name] ?? record[name]) === record[name]) &&
    (agent === undefined || (exact ? record.agent === agent : record.lineage.includes(agent))) &&
    (filter.person === undefined || record.person?.subject === filter.person) &&
    (token === undefined || hasLink(record, token)) &&
    (waived === undefined || waived === (record.waived !== undefined)) &&
    (filter.trace === undefined || filter.trace === traceIdOf(record.traceparent ?? '')) &&
    (key === undefined || namesKey(record, key)) &&
    (!fits || fits(record))
}

const hasLink = ({ link, chain = [] }: AuditRecord, start: string): boolean =>
  [link, ...chain.map(({ id }) => id)].some((id) => id?.startsWith(start))

const namesKey = ({ key: own, resource, chain = [] }: AuditRecord, key: string): boolean =>
  own === key || resource === `key ${key}` || chain.some(({ holder, signer }) => holder === key || signer === key)

function textsOf(record: AuditRecord): (string | undefined)[] {
  const { key, agent, label, role, task, tool, resource, rule, code, reason, accesses = [] } = record
  return [key, agent, label, role, task, tool, resource, rule, code, reason, record.person?.subject, ...accesses]
}
