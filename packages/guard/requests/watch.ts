import { messageOf } from '../../core/errors.js'
import type { Workspace } from '../workspace/workspace.js'
import { listRequests, type PendingRequest } from './approvals.js'

const POLL_MS = 250

/** It looks at the store, so it sees what other processes open, and `listener` is never part of a decision. */
export function watchRequests(workspace: Workspace, listener: (request: PendingRequest) => unknown): () => void {
  let seen = new Set<string>()
  let isStopped = false
  let timer = setTimeout(look)
  const forget = workspace.onClose(stop)
  return stop

  async function look(): Promise<void> {
    // A store or a policy that fails here fails the next decision too, which says why.
    const all = await listRequests(workspace, { all: true }).catch(() => undefined)
    if (isStopped) return
    timer = setTimeout(look, POLL_MS)
    if (!all) return
    const fresh = all.filter(({ terms, state }) => state === 'pending' && !seen.has(terms.id))
    seen = new Set(all.map(({ terms }) => terms.id))
    for (const request of fresh) void tell(request)
  }

  async function tell(request: PendingRequest): Promise<void> {
    try {
      if (!isStopped) await listener(request)
    } catch (error) {
      process.emitWarning(`A listener of onPending failed: ${messageOf(error)}`)
    }
  }

  function stop(): void {
    isStopped = true
    clearTimeout(timer)
    forget()
  }
}
