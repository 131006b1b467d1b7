import { messageOf } from '../../core/errors.js'
import type { Workspace } from '../workspace/workspace.js'
import { listRequests, type PendingRequest } from './approvals.js'

const POLL_MS = 250

/** It looks at the store, so it sees what other processes open, and `listener` is never part of a decision. */
export function watchRequests(workspace: Workspace, listener: (request: PendingRequest) => unknown): () => void {
  /** When each request that was seen expires. */
  const seen = new Map<string, number>()
  let isStopped = false
  let timer = setTimeout(look)
  const forget = workspace.onClose(stop)
  return stop

  async function look(): Promise<void> {
    // A store or a policy that fails here fails the next decision too, which says why.
    const fresh = await listRequests(workspace, { all: true, skip: seen }).catch(() => [])
    if (isStopped) return
    timer = setTimeout(look, POLL_MS)
    for (const [id, expires] of seen) if (expires <= workspace.now()) seen.delete(id)
    for (const request of fresh) {
      seen.set(request.terms.id, request.terms.expires)
      if (request.state === 'pending') void tell(request)
    }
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
