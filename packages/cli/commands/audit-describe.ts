import { formatTime, toSeconds } from '../../core/duration.js'
import { formatPerson } from '../../core/verify/person.js'
import { printable } from '../../guard/display.js'
import { gravityOf } from '../../guard/operator.js'
import type { AuditRecord } from '../../store/audit-entry.js'
import { shortId, table } from '../output.js'

const timeOf = ({ time }: AuditRecord): string => formatTime(toSeconds(time))

const brief = (text: string): string => (text.length > 200 ? `${text.slice(0, 200)}…` : text)

const gravestFirst = (accesses: readonly string[]): string[] => accesses.toSorted((a, b) => gravityOf(b) - gravityOf(a))

function outcomeOf({ event, decision, dryRun, waived, sandbox }: AuditRecord): string {
  if (event === 'change') return event
  const note = waived ?? (dryRun ? 'check' : decision !== 'deny' && sandbox && `sandbox: ${sandbox}`)
  return note ? `${decision} (${note})` : decision
}

/** One line each, with long texts cut: `audit show` has them whole. */
export function listRecords(records: readonly AuditRecord[]): string[] {
  const rowOf = (record: AuditRecord): string[] => {
    const { key, agent = '-', label = agent, tool, action, resource, reason, accesses = [] } = record
    // An allow is about all that the call did, and a refusal about the one access that failed.
    const isWhole = accesses.length > 0 && (record.code === 'allowed' || resource === undefined)
    const subject = [tool, ...(isWhole ? [gravestFirst(accesses).join(', ')] : [action !== 'hold' && action, resource])]
      .filter(Boolean)
      .join(' ')
    return [key, timeOf(record), outcomeOf(record), label, [subject, reason].filter(Boolean).map(brief).join('  - ')]
  }
  return table(records.map(rowOf))
}

/** `policy` is the hash of the policy as it stands now, if it can be read. */
export function explainRecord(record: AuditRecord, policy: string | undefined): string[] {
  const { chain = [], accesses = [], link, checkpoint } = record
  const root = chain[0]?.signer
  const links = chain.map(({ id, agent, holder }) => {
    const mark = id === link && record.event === 'decision' ? '  <- decided' : ''
    return `${shortId(id)}  ${agent}  (key ${holder})${mark}`
  })
  const age = policy === undefined ? '' : policy === record.policy ? ' (the current policy)' : ' (changed since)'
  const fields: Record<string, string | readonly string[] | undefined> = {
    Entry: record.key,
    Time: new Date(record.time).toISOString(),
    Decision: outcomeOf(record),
    Code: record.code,
    Reason: record.reason,
    Missing: record.missing,
    Next: record.suggestion,
    Agent: [record.label ?? [], record.agent ?? []].flat(),
    Under: record.lineage.filter((id) => id !== record.agent).join(' > ') || undefined,
    Role: record.role,
    Type: record.type,
    Person: record.person && formatPerson(record.person),
    Task: record.task,
    Tool: record.tool,
    Action: record.action,
    Resource: record.resource,
    Accesses: accesses,
    Rule: record.rule && record.rule + (record.deniedBy ? ` (from the ${record.deniedBy})` : ''),
    Trace: record.traceparent,
    Call: record.call,
    Alongside: record.alongside,
    Link: link,
    Chain: [...(root ? [`root key ${root}`] : []), ...links],
    Policy: record.policy && record.policy + age,
    Hash: record.hash,
    Signed: checkpoint && `by ${checkpoint.key}${checkpoint.mlDsa ? ' and ML-DSA-65' : ''}`,
  }
  return Object.entries(fields).flatMap(([name, value = []]) =>
    [value].flat().map((text, index) => printable((index === 0 ? name : '').padEnd(10) + text)),
  )
}

/** Reports on standard error once work has taken a second: in place on a terminal, and else a line at a time. */
export function progress(verb: string, total?: number): { step(sequence: number): void; end(): void } {
  const { stderr } = process
  let due = performance.now() + 1000
  let isDrawn = false
  return {
    step(sequence) {
      if (performance.now() < due) return
      due = performance.now() + (stderr.isTTY ? 200 : 2000)
      const share = total ? ` of ${total} (${Math.min(100, Math.floor((100 * sequence) / total))}%)` : ''
      stderr.write(stderr.isTTY ? `\r${verb} entry ${sequence}${share}` : `${verb} entry ${sequence}${share}\n`)
      isDrawn = stderr.isTTY
    },
    end() {
      if (isDrawn) stderr.write('\r\u001b[K')
    },
  }
}
