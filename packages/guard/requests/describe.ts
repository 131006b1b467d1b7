import { formatDuration } from '../../core/duration.js'
import { labelOf } from '../workspace/agent-label.js'
import type { Workspace } from '../workspace/workspace.js'
import type { PendingRequest } from './approvals.js'

/** What an approver is shown, as names and values. Agents wrote some of the values. */
export function rowsOf({ store }: Workspace, { terms, approvedBy, note }: PendingRequest): [string, string][] {
  const { agent, through, tool, task, type, purpose, rights, ttl, maxUses, maxDepth, needed } = terms
  const limits = [
    formatDuration(ttl),
    maxUses !== undefined && `${maxUses} ${maxUses === 1 ? 'call' : 'calls'}`,
    maxDepth > 0 && `may be handed down ${maxDepth} more`,
  ]
  return [
    ['agent', [agent, ...through].map((id) => labelOf(store.agents.get(id) ?? { id })).join(' under ')],
    ...rights.map((right, index) => [index === 0 ? 'gets' : '', right]),
    ['for', limits.filter(Boolean).join(', ')],
    ['tool', tool],
    ['task', [task, type].filter(Boolean).join(', ')],
    ['it says', purpose && JSON.stringify(purpose)],
    ['sensitivity', String(terms.sensitivity)],
    ['approvals', `${approvedBy.length} of ${needed}`],
    ['reason', note],
  ].flatMap(([name = '', value]): [string, string][] => (value ? [[name, value]] : []))
}
