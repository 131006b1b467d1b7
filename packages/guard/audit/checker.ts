import { CapchainError, invalidInput } from '../../core/errors.js'
import { parseJson } from '../../core/json-limiter.js'
import { AUDIT_VERSION, type AuditRecord, type Checkpoint } from '../../store/audit-entry.js'
import { bodyOf, FIRST_PREVIOUS, hashOf, lineOf, sequenceIn } from '../../store/audit-line.js'
import type { KeptCheckpoint } from './export.js'
import type { AuditTrust } from './trust.js'

export interface AuditFault {
  readonly kind: 'changed' | 'dropped' | 'reordered' | 'unsigned' | 'cut'
  /** The first entry that is wrong, or that may be. */
  readonly sequence: number
  readonly reason: string
  readonly suggestion?: string | undefined
}

export interface AuditReport {
  readonly intact: boolean
  /** How many entries were found sound, and the last of them. */
  readonly entries: number
  readonly last: number
  readonly checkpoints: number
  /** The last entry that a trusted key signed, and the last that an ML-DSA key signed too. 0 is none. */
  readonly signedUntil: number
  readonly postQuantumUntil: number
  readonly fault?: AuditFault | undefined
}

export interface CheckOptions {
  /** Starts after this entry, as for a part of a log, or one whose oldest archives were taken away. */
  readonly after?: number | undefined
  /** Checkpoints that were kept elsewhere. The log must still hold what they signed. */
  readonly kept?: readonly KeptCheckpoint[] | undefined
}

/** Follows a log line by line, in flat memory, up to its first fault. */
export class AuditChecker {
  readonly #trust: AuditTrust
  readonly #after: number
  readonly #kept: readonly KeptCheckpoint[]
  readonly #tally = { checkpoints: 0, signedUntil: 0, postQuantumUntil: 0 }
  #last: AuditRecord | undefined
  #due: number
  /** A checkpoint whose key no longer vouches for it. A later one must cover it. */
  #doubted: AuditRecord | undefined
  #fault: AuditFault | undefined

  constructor(trust: AuditTrust, { after = 0, kept = [] }: CheckOptions) {
    for (const checkpoint of kept) {
      const place = `The kept checkpoint of entry ${checkpoint.sequence}`
      if (!trust.knows(checkpoint.key)) throw invalidInput(`${place} is not by a trusted audit key`, OTHER_KEYS)
      if (trust.check(checkpoint, checkpoint) === 'wrong') throw invalidInput(`${place} has a wrong signature`)
    }
    this.#trust = trust
    this.#after = after
    this.#kept = kept.filter(({ sequence }) => sequence > after)
    this.#due = after === 0 ? 1 : Number.POSITIVE_INFINITY
  }

  /** Whether more lines can change the verdict. An entry that seems dropped may yet turn up out of order. */
  get wantsMore(): boolean {
    return this.#fault === undefined || this.#fault.kind === 'dropped'
  }

  get #expected(): number {
    return (this.#last?.sequence ?? this.#after) + 1
  }

  /** Returns the line's record if it is sound. `position` is where the store has it. */
  add(line: string, position?: number): AuditRecord | undefined {
    if (this.#fault) {
      if (this.wantsMore && sequenceIn(line) === this.#expected) this.#fault = reordered(this.#expected)
      return undefined
    }
    const record = soundRecordOf(line)
    this.#fault = record
      ? (this.#faultOfOrder(record, position) ?? this.#faultOfLink(record) ?? this.#faultOfCheckpoint(record))
      : { kind: 'changed', sequence: this.#expected, reason: `Entry ${this.#expected} was changed` }
    if (this.#fault) return undefined
    this.#last = record
    return record
  }

  /** `faultOfEnd` says what is wrong with a log that ends in that record. */
  finish(faultOfEnd: (last: AuditRecord | undefined) => AuditFault | undefined): AuditReport {
    const last = this.#expected - 1
    const fault = this.#fault ?? this.#faultOfKept(last) ?? faultOfEnd(this.#last) ?? this.#faultOfCover()
    return { intact: !fault, entries: last - this.#after, last, ...this.#tally, fault }
  }

  #faultOfOrder({ sequence }: AuditRecord, position = sequence): AuditFault | undefined {
    const expected = this.#expected
    if (sequence === expected) return position === sequence ? undefined : reordered(expected)
    if (sequence < expected) {
      return { kind: 'reordered', sequence: expected, reason: `Entry ${sequence} is repeated in place of ${expected}` }
    }
    const suggestion = this.#last ? undefined : `If it is meant to start there, add --after ${sequence - 1}`
    return { kind: 'dropped', sequence: expected, reason: `${span(expected, sequence - 1)} dropped`, suggestion }
  }

  #faultOfLink({ sequence, previous, hash }: AuditRecord): AuditFault | undefined {
    const before = this.#last?.hash ?? (this.#after === 0 ? FIRST_PREVIOUS : previous)
    if (previous !== before) {
      const blamed = this.#tally.signedUntil === sequence - 1 ? sequence : sequence - 1
      const reason = `Entry ${blamed} was changed: entry ${sequence} does not follow from the one before`
      return { kind: 'changed', sequence: blamed, reason }
    }
    const other = this.#kept.find((kept) => kept.sequence === sequence && kept.hash !== hash)
    return other && this.#rewritten(sequence, 'The kept checkpoint signed another entry')
  }

  #faultOfCheckpoint(record: AuditRecord): AuditFault | undefined {
    const { sequence, checkpoint } = record
    if (!checkpoint)
      return sequence < this.#due ? undefined : this.#unsigned(`Entry ${sequence} has lost its checkpoint`)
    if (!this.#trust.knows(checkpoint.key)) {
      return this.#unsigned(
        `Entry ${sequence} is signed by ${checkpoint.key}, which is no trusted audit key`,
        OTHER_KEYS,
      )
    }
    const strength = this.#trust.check(record, checkpoint)
    if (strength === 'wrong') return this.#rewritten(sequence, 'The checkpoint does not sign entry')
    this.#tally.checkpoints++
    this.#due = checkpoint.next
    this.#doubted = this.#trust.vouchesAt(checkpoint.key, record.time) ? undefined : record
    if (this.#doubted) return undefined
    this.#tally.signedUntil = sequence
    if (strength === 'hybrid') this.#tally.postQuantumUntil = sequence
    return undefined
  }

  #faultOfKept(last: number): AuditFault | undefined {
    const end = this.#kept.reduce((highest, { sequence }) => Math.max(highest, sequence), last)
    return end > last ? cut(last + 1, end) : undefined
  }

  #faultOfCover(): AuditFault | undefined {
    if (!this.#doubted)
      return this.#last && this.#tally.signedUntil === 0 ? this.#unsigned('No entry is signed') : undefined
    const { sequence, checkpoint } = this.#doubted
    const { key } = checkpoint as Checkpoint
    return this.#unsigned(`The last checkpoint, at entry ${sequence}, is by ${key}, which was revoked or had ended`)
  }

  get #firstUnsigned(): number {
    return Math.max(this.#tally.signedUntil, this.#after) + 1
  }

  #unsigned(cause: string, suggestion?: string): AuditFault {
    const sequence = this.#firstUnsigned
    return {
      kind: 'unsigned',
      sequence,
      reason: `${cause}, so nothing vouches for entry ${sequence} onward`,
      suggestion,
    }
  }

  /** Where the hashes were computed afresh, a signature tells only between which two entries the change is. */
  #rewritten(until: number, cause: string): AuditFault {
    const sequence = this.#firstUnsigned
    return { kind: 'changed', sequence, reason: `${cause} ${until}: the change is in entries ${sequence} to ${until}` }
  }
}

const OTHER_KEYS = "Name its workspace's public keys with --trust FILE. There, they are printed by: capchain key export"

const span = (first: number, last: number): string =>
  first === last ? `Entry ${first} was` : `Entries ${first} to ${last} were`

const reordered = (sequence: number): AuditFault => ({
  kind: 'reordered',
  sequence,
  reason: `Entry ${sequence} was reordered`,
})

export const cut = (first: number, last: number): AuditFault => ({
  kind: 'cut',
  sequence: first,
  reason: `${span(first, last)} dropped from the end`,
})

/** The record, if the line is exactly what its hash and checkpoint make of it. */
function soundRecordOf(line: string): AuditRecord | undefined {
  let record: AuditRecord
  try {
    record = parseJson(line) as AuditRecord
  } catch {
    return undefined
  }
  const body = bodyOf(line)
  if (sequenceIn(line) === undefined || line !== lineOf(body, hashOf(body), record.checkpoint)) return undefined
  if (record.version <= AUDIT_VERSION) return record
  throw new CapchainError(
    'store_too_new',
    `Entry ${record.sequence} has version ${record.version}`,
    'Upgrade capchain.',
  )
}
