import type { PrivateKey } from '../../core/crypto/keys.js'
import type { Policy } from '../../policy/policy.js'
import type { AgentRecord } from '../../store/agents.js'
import { AUDIT_VERSION, type AuditEntry, type Checkpoint } from '../../store/audit-entry.js'
import type { AuditWriter, Head } from '../../store/audit-log.js'
import { labelOf } from './agent-label.js'
import { masked } from './audit-mask.js'
import type { Workspace } from './workspace.js'

const DEFAULT_CHECKPOINT_EVERY = 100

/** Masks, chains and now and then signs an entry, and returns its key. Call it in a transaction of `log`. */
export function recordEntry(
  workspace: Workspace,
  log: AuditWriter,
  entry: Omit<AuditEntry, 'time'>,
  policy?: Policy,
): string {
  const [record, ...superiors] = entry.agent === undefined ? [] : recordsUpFrom(workspace, entry.agent)
  const label = record && labelOf(record)
  const names = { label: label === entry.agent ? undefined : label, description: record?.description }
  // A presented chain may use the name of an agent here, so an entry with a chain has no other person than its own.
  const person = entry.person ?? (entry.event === 'decision' && entry.chain ? undefined : record?.signIn?.person)
  const timed = { time: workspace.clock(), ...masked(person ? { ...entry, person } : entry), ...masked(names) }
  const { key, head } = log.append(timed, masked(lineageOf(entry, superiors)))
  const isDue = head.sequence >= head.due || head.sequence % intervalOf(policy) === 0
  if (isDue)
    log.setCheckpoint(head.sequence, checkpointOf(workspace.keyring.signer('audit'), head, nextDue(head, policy)))
  return key
}

/** Call it in a transaction, with the head that was read in it. */
export function signHead(workspace: Workspace, head: Head, policy: Policy | undefined, sign = checkpointOf): void {
  const { store, keyring } = workspace
  store.audit.setCheckpoint(head.sequence, sign(keyring.signer('audit'), head, nextDue(head, policy)))
}

const nextDue = ({ sequence }: Head, policy: Policy | undefined): number =>
  (Math.floor(sequence / intervalOf(policy)) + 1) * intervalOf(policy)

export type Signed = Pick<Head, 'sequence' | 'hash'>

/** Starts with text that no link, proof or list does, so it cannot pass as one. */
export const checkpointMessage = ({ sequence, hash }: Signed, next: number): Buffer =>
  Buffer.from(`capchain audit checkpoint ${AUDIT_VERSION} ${sequence} ${hash} ${next}`)

export const checkpointOf = (signer: PrivateKey, entry: Signed, next: number): Checkpoint => ({
  next,
  key: signer.publicKey,
  signature: Buffer.from(signer.sign(checkpointMessage(entry, next))).toString('base64url'),
})

const intervalOf = (policy: Policy | undefined): number => policy?.audit.checkpointEvery ?? DEFAULT_CHECKPOINT_EVERY

const recordsUpFrom = ({ store: { db, agents } }: Workspace, id: string): AgentRecord[] =>
  db.reading(() => {
    const record = agents.get(id)
    return record ? [record, ...agents.above(record)] : []
  })

/** Kept with the entry, as the agents' records are dropped in time, and an offline delegate never had one. */
function lineageOf({ agent, chain = [] }: Omit<AuditEntry, 'time'>, superiors: readonly AgentRecord[]): string[] {
  if (agent === undefined) return []
  return [...new Set([...superiors.map(({ id }) => id).reverse(), ...chain.map((link) => link.agent), agent])]
}
