import fs from 'node:fs'
import { pipeline } from 'node:stream/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseDuration } from '../../core/duration.js'
import { CapchainError, invalidInput, messageOf } from '../../core/errors.js'
import type { Workspace } from '../../guard/doors.js'
import { loadKeys } from '../../guard/lazy.js'
import { type Archived, archiveOldest, closingCheckpoint, exportAudit, KEEP, tidyAudit } from '../../guard/operator.js'
import type { AuditRecord } from '../../store/audit-entry.js'
import { type AuditFilter, auditRecord, scanAudit, searchAudit } from '../../store/audit-search.js'
import { count } from '../arguments.js'
import { type Command, define, type GlobalOptions } from '../command.js'
import { print, printPlain } from '../output.js'
import { explainRecord, listRecords, progress } from './audit-describe.js'
import { filtering, filterOf } from './audit-filter.js'
import { DATABASE, searchShared, sharedRecord, withSharedLog } from './audit-shared.js'

const POLL_MS = 250

export function register(program: Command): void {
  const audit = define(program, 'audit', 'search, explain, verify and export the log of every decision', [
    "audit search 'auth:*' --limit 100",
    'audit verify',
  ])

  filtering(
    define(audit, 'search', 'list the latest entries that match, oldest first', [
      "audit search 'auth:*' --limit 100",
      'audit search --agent lead --decision deny --since 2h',
      "audit search 'file:*.env' --follow",
    ]),
  )
    .option('--limit <n>', 'how many', { parse: count, default: 50 })
    .option('--follow', 'go on to print new entries; with --json, one to a line', { conflicts: ['before', 'database'] })
    .option(...DATABASE)
    .runsInWorkspace(async (workspace, options, pattern) => {
      const filter = filterOf(workspace, options, pattern)
      if (options.follow) return follow(workspace, filter, options)
      const records = await withSharedLog(options, async (log) =>
        log ? searchShared(log, filter, options.limit) : searchAudit(workspace.store.db, filter, options.limit),
      )
      records.reverse()
      print(options, records, () => listRecords(records))
      if (records.length === 0 && !options.json) console.error('No entry matches.')
    })

  define(audit, 'show', 'explain one entry: its chain, its rule and its policy', ['audit show auth:1798761600:42'])
    .argument('<key>', "the entry's key, or its sequence number")
    .option(...DATABASE)
    .runsInWorkspace(async (workspace, options, key) => {
      const record = await withSharedLog(options, async (log) =>
        log ? sharedRecord(log, key) : auditRecord(workspace.store.db, key),
      )
      if (!record) throw new CapchainError('unknown_entry', `No entry has the key ${key}`, 'See: capchain audit search')
      const policy = await workspace.policy().catch(() => undefined)
      print(options, record, () => explainRecord(record, policy?.hash))
    })

  define(audit, 'verify', 'check the log, or an export, and name the first entry that was tampered with', [
    'audit verify',
    'audit verify --checkpoint /mnt/safe/checkpoints.jsonl',
    'audit verify audit.jsonl --trust trust.json',
  ])
    .argument('[file]', "an export in JSON Lines, or - for standard input (default: this workspace's log)")
    .option('--trust <file>', "the public keys to check with (default: this workspace's)")
    .option('--checkpoint <file>', 'checkpoints that were kept elsewhere, to show a cut tail')
    .option('--after <sequence>', 'start after this entry', { parse: count })
    .option(...DATABASE)
    .runs(async (options, file) => (await import('./audit-verify.js')).runVerify(options, file))

  filtering(
    define(audit, 'export', 'write the log out, oldest first; as JSON Lines with no filter, it can be verified', [
      'audit export --output audit.jsonl',
      'audit export --format csv --since 7d > week.csv',
    ]),
  )
    .option('--format <format>', 'default: by the file name, else jsonl', { choices: ['jsonl', 'csv'] })
    .option('--output <file>', 'a new file (default: standard output)')
    .option(...DATABASE)
    .runsInWorkspace(async (workspace, options, pattern) => {
      const { output, format = /\.csv$/i.test(output ?? '') ? 'csv' : 'jsonl' } = options
      const filter = filterOf(workspace, options, pattern)
      if (format === 'jsonl') await readyPostQuantum(workspace)
      await withSharedLog(options, async (shared) => {
        const meter = progress('Exported', (await (shared ?? workspace.store.audit).head()).sequence)
        const pieces = exportAudit(workspace, { format, filter, shared, onProgress: meter.step })
        await (output === undefined ? pipeline(pieces, process.stdout, { end: false }) : writeWhole(output, pieces))
        meter.end()
      })
    })

  define(audit, 'checkpoint', 'print a signed checkpoint of the log as it stands, to keep elsewhere', [
    'audit checkpoint >> /mnt/safe/checkpoints.jsonl',
  ])
    .option(...DATABASE)
    .runsInWorkspace(async (workspace, options) => {
      await readyPostQuantum(workspace)
      const checkpoint = await withSharedLog(options, (shared) => closingCheckpoint(workspace, shared))
      if (!checkpoint) throw invalidInput('The log is empty, so there is nothing to sign')
      console.log(JSON.stringify(checkpoint))
    })

  define(audit, 'archive', 'move old entries to compressed files now; they can still be searched and verified', [
    'audit archive --keep 7d',
  ])
    .option('--keep <duration>', 'how much stays in the store; 0 keeps only the newest entry', {
      default: `${KEEP.days}d`,
    })
    .runsInWorkspace((workspace, options) => {
      const until = workspace.clock() - (/^0[dhms]?$/.test(options.keep) ? 0 : parseDuration(options.keep) * 1000)
      const meter = progress('Archived')
      const files: Archived[] = []
      for (let file = archiveOldest(workspace, until); file; file = archiveOldest(workspace, until)) {
        files.push(file)
        meter.step(file.last)
      }
      workspace.store.db.shrink()
      meter.end()
      const lines = files.map(({ file, first, last }) => `Moved entries ${first} to ${last} to ${file}`)
      printPlain(options, files, () => (files.length > 0 ? lines : [`No entry to move is older than ${options.keep}.`]))
    })
}

async function follow({ store }: Workspace, filter: AuditFilter, options: GlobalOptions & { limit: number }) {
  const show = (records: readonly AuditRecord[]): void => {
    const lines = options.json ? records.map((record) => JSON.stringify(record)) : listRecords(records)
    for (const line of lines) console.log(line)
  }
  let seen = store.audit.head().sequence
  show(searchAudit(store.db, { ...filter, before: seen + 1 }, options.limit).reverse())
  for (;;) {
    await sleep(POLL_MS)
    const head = store.audit.head().sequence
    if (head > seen)
      show([...scanAudit(store.db, { ...filter, after: Math.max(seen, filter.after ?? 0), before: head + 1 })])
    seen = head
  }
}

/** A failed export leaves no half of a file, and an earlier one as it was. */
async function writeWhole(file: string, pieces: AsyncIterable<string>): Promise<void> {
  const isSpecial = fs.statSync(file, { throwIfNoEntry: false })?.isFile() === false
  const target = isSpecial ? file : `${file}.${process.pid}.tmp`
  try {
    await pipeline(pieces, fs.createWriteStream(target, { mode: 0o600, flush: !isSpecial }))
    if (!isSpecial) fs.renameSync(target, file)
  } catch (error) {
    if (!isSpecial && fs.existsSync(target)) fs.rmSync(target)
    throw error instanceof CapchainError
      ? error
      : invalidInput(`Cannot write ${file}: ${messageOf(error).split(',')[0]}`)
  }
}

/** What is about to be signed must be checkable with `trust.json`. */
async function readyPostQuantum(workspace: Workspace): Promise<void> {
  const policy = await workspace.policyOrLastGood()
  if (policy.audit.postQuantum) await tidyAudit(workspace, policy)
  const { publishMlDsaKey } = await loadKeys()
  if (await publishMlDsaKey(workspace, policy))
    console.error('Changed the ML-DSA key in .capchain/trust.json (commit it)')
}
