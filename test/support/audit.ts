import { exportAudit } from '../../packages/guard/audit/export.js'

/** Records `count` decisions in one transaction, and returns their keys. */
export const fill = (workspace, count, entryAt = () => ({})) =>
  workspace.store.db.transaction(() =>
    Array.from({ length: count }, (_, index) =>
      workspace.record({
        ...{ event: 'decision', decision: 'allow', reason: 'Allowed', agent: `agent-${index % 3}` },
        ...{ action: 'read', resource: `file:/srv/${index + 1}.ts` },
        ...entryAt(index),
      }),
    ),
  )

export async function exportText(workspace, options) {
  let text = ''
  for await (const piece of exportAudit(workspace, options)) text += piece
  return text
}

export const exportLines = async (workspace, options) => (await exportText(workspace, options)).trimEnd().split('\n')
