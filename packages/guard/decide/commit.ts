import { oncePer } from '../../core/once-per.js'
import type { Charge } from '../../core/verify/ledger.js'
import { targetsIn } from '../../core/verify/person.js'
import { Batcher } from '../../store/batcher.js'
import { forgottenUntil, noteForgotten } from '../../store/prune.js'
import { StoredLog } from '../../store/revocation-log.js'
import type { DecisionWriter, SharedNews } from '../../store/shared-decisions.js'
import { takeIn } from '../revocation/take-in.js'
import type { Workspace } from '../workspace/workspace.js'
import type { CallEvaluation } from './evaluate.js'

const commitsOf = oncePer(
  ({ store: { db } }: Workspace) =>
    new Batcher<() => unknown>((jobs) => db.transaction(() => jobs.map((job) => job()))),
)

/**
 * Runs `work` in a transaction of whichever store counts the workspace's calls. It does not run, and gives nothing,
 * if a revocation has overtaken the evaluation.
 */
export async function inTransaction<Result>(
  workspace: Workspace,
  evaluation: CallEvaluation,
  charges: readonly Charge[],
  work: (writer: DecisionWriter) => Result,
): Promise<Result | undefined> {
  const { store, shared } = workspace
  const unlessOvertaken = (writer: DecisionWriter) => (isOvertaken(workspace, evaluation) ? undefined : work(writer))
  if (shared) {
    const reads = { charges, targets: targetsOf(evaluation) }
    return shared.transaction(reads, (writer, news) => (learn(workspace, news) ? undefined : unlessOvertaken(writer)))
  }
  const local = () => store.db.reading(() => unlessOvertaken(store))
  // A spent budget or nonce must outlive a power cut. An audit entry alone need not wait for the disk.
  if (charges.length === 0) return store.db.quickTransaction(local)
  // Presentations come over a network, many at a time.
  return charges.some(({ kind }) => kind === 'nonce') ? commitsOf(workspace).add(local) : store.db.transaction(local)
}

/** Returns whether anything was new, and so could change the evaluation. */
export function learn(workspace: Workspace, news: SharedNews): boolean {
  const { store } = workspace
  const unknown = news.revoked.filter((entry) => !new StoredLog(store).find(entry))
  if (unknown.length === 0 && news.forgottenUntil <= store.db.reading(() => forgottenUntil(store))) return false
  store.db.transaction(() => {
    takeIn(workspace, unknown, 'Revoked at the service')
    noteForgotten(store, news.forgottenUntil)
  })
  return true
}

/** All by which the caller's tokens could be revoked. */
const targetsOf = ({ principal }: CallEvaluation): string[] =>
  principal.tokens.flatMap(({ rights }) => targetsIn(rights.chain))

/** Whether a link, a claim, a key or the person of the caller's tokens was revoked after the evaluation began. */
function isOvertaken({ store }: Workspace, evaluation: CallEvaluation): boolean {
  const { generation } = evaluation
  if (store.revocations.generation() === generation) return false
  const log = new StoredLog(store)
  return targetsOf(evaluation).some((target) => log.at(target).some(({ sequence }) => sequence > generation))
}
