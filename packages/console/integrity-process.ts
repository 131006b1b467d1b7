// The process that IntegrityWatch starts.
import { messageOf } from '../core/errors.js'
import { Workspace } from '../guard/doors.js'
import { verifyStoredAudit } from '../guard/operator.js'
import { goneUntil } from '../store/audit-archive.js'
import type { Integrity } from './integrity.js'

const tell = (news: Integrity): void => void process.send?.(news)

try {
  const workspace = new Workspace(JSON.parse(process.argv[2] as string))
  const missing = goneUntil(workspace.store.db)
  tell({
    missing,
    report: verifyStoredAudit(workspace, { after: missing, onProgress: (reached) => tell({ reached }) }),
  })
  workspace.close()
} catch (error) {
  tell({ failure: messageOf(error) })
}
