// The waiting requests are the queue, so a decision writes nothing for the webhook. A process of its own sends them.
import path from 'node:path'
import { attempt } from '../../core/errors.js'
import { tryLock } from '../../store/file-lock.js'
import { Requests } from '../../store/requests.js'
import { startDetached } from '../workspace/detached.js'
import type { Workspace } from '../workspace/workspace.js'
import { hasWebhook } from './webhook-file.js'

/** Times are milliseconds since 1970. */
export interface Progress {
  /** By request id. */
  readonly deliveries: Readonly<Record<string, 'done' | { readonly tries: number; readonly nextAt: number }>>
  /** The receiver asked to be left alone until then. */
  readonly notBefore?: number | undefined
  /** Of the last try, if that failed. */
  readonly failure?: { readonly at: number; readonly reason: string } | undefined
}

const SETTING = 'webhook'
/** Requests that are opened together share one sender. */
const GATHER_MS = 50

const due = new WeakSet<Workspace>()

export const progressOf = ({ store }: Workspace): Progress => store.settings.get(SETTING) ?? { deliveries: {} }

export function changeProgress(workspace: Workspace, change: (progress: Progress) => Progress): void {
  const { db, settings } = workspace.store
  db.transaction(() => settings.set(SETTING, change(progressOf(workspace))))
}

export const openRequestIds = (workspace: Workspace): string[] =>
  new Requests(workspace.store.db)
    .unexpired(workspace.now())
    .flatMap(({ state, terms }) => (state === 'open' ? terms.id : []))

/** Oldest first. */
export function unsentIds(workspace: Workspace): string[] {
  if (!hasWebhook(workspace.location)) return []
  const { deliveries } = progressOf(workspace)
  return openRequestIds(workspace).filter((id) => deliveries[id] !== 'done')
}

export const senderLockOf = ({ location }: Workspace): string => path.join(location.state, 'webhook.lock')

/** Starts a sender after the caller has its answer, or as this process ends, if one is needed. It never throws. */
export function notifySoon(workspace: Workspace): void {
  if (due.has(workspace) || !hasWebhook(workspace.location)) return
  due.add(workspace)
  const timer = setTimeout(start, GATHER_MS).unref()
  const stopListening = workspace.onClose(start)
  process.once('exit', start)

  function start(): void {
    due.delete(workspace)
    clearTimeout(timer)
    stopListening()
    process.off('exit', start)
    attempt(() => startSender(workspace))
  }
}

function startSender(workspace: Workspace): void {
  const release = unsentIds(workspace).length > 0 && tryLock(senderLockOf(workspace))
  if (!release) return
  release()
  startDetached(workspace.location, ['requests', 'webhook', 'send'])
}
