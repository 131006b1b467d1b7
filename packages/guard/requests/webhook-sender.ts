import { createHmac } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { toSeconds } from '../../core/duration.js'
import { CapchainError } from '../../core/errors.js'
import { tryLock } from '../../store/file-lock.js'
import type { Workspace } from '../workspace/workspace.js'
import { listRequests } from './approvals.js'
import { pendingBody, testBody } from './webhook-body.js'
import { readWebhook, SECRET_PREFIX, SET_WEBHOOK, type Webhook, writeWebhook } from './webhook-file.js'
import { changeProgress, openRequestIds, type Progress, progressOf, senderLockOf, unsentIds } from './webhook-queue.js'

interface Failure {
  readonly reason: string
  readonly retryAfterMs?: number
}

const TIMEOUT_MS = 15_000
const POLL_MS = 250
const RETRY_MS = { first: 1000, factor: 4, last: 300_000 }

/** What the last address failed to take is tried at once at the new one. */
export function setWebhook(workspace: Workspace, address: string): Webhook {
  const webhook = writeWebhook(workspace.location, address)
  changeProgress(workspace, ({ deliveries }) => ({
    deliveries: Object.fromEntries(Object.entries(deliveries).filter(([, delivery]) => delivery === 'done')),
  }))
  return webhook
}

export async function sendTest(workspace: Workspace): Promise<void> {
  const failure = await post(webhookOf(workspace), `test_${crypto.randomUUID()}`, testBody(workspace))
  changeProgress(workspace, (progress) => ({ ...progress, ...outcomeOf(failure) }))
  if (failure) throw new CapchainError('unreachable', `The webhook failed: ${failure.reason}`, 'Check its address.')
}

/** Returns when each request has been sent, or waits no more. If another sender is at work, that one does it all. */
export async function sendWaiting(workspace: Workspace): Promise<void> {
  // This looks again after each release, since a request that came just before it started no sender.
  while (unsentIds(workspace).length > 0) {
    const release = await lockAsSender(workspace)
    if (!release) return
    try {
      while (unsentIds(workspace).length > 0) await sendNext(workspace)
    } finally {
      release()
    }
  }
}

/** Whoever asks whether a sender is at work holds the lock for an instant. */
async function lockAsSender(workspace: Workspace): Promise<(() => void) | undefined> {
  const lock = () => tryLock(senderLockOf(workspace))
  return lock() ?? sleep(POLL_MS).then(lock)
}

async function sendNext(workspace: Workspace): Promise<void> {
  const { deliveries, notBefore = 0 } = progressOf(workspace)
  const [next] = unsentIds(workspace)
    .map((id) => ({ id, tries: 0, nextAt: 0, ...(typeof deliveries[id] === 'object' && deliveries[id]) }))
    .sort((one, other) => one.nextAt - other.nextAt)
  if (!next || Date.now() < Math.max(next.nextAt, notBefore)) return sleep(POLL_MS)
  const { id, tries } = next
  const request = (await listRequests(workspace)).find(({ terms }) => terms.id === id)
  const failure = request && (await post(webhookOf(workspace), `request_${id}`, pendingBody(workspace, request)))
  const wait = Math.min(RETRY_MS.first * RETRY_MS.factor ** tries, RETRY_MS.last)
  const delivery = failure ? { tries: tries + 1, nextAt: Date.now() + wait } : 'done'
  changeProgress(workspace, (progress) => {
    const open = new Set(openRequestIds(workspace))
    const kept = Object.entries(progress.deliveries).filter(([other]) => open.has(other))
    return {
      ...progress,
      ...(request && outcomeOf(failure)),
      deliveries: { ...Object.fromEntries(kept), [id]: delivery },
    }
  })
}

const outcomeOf = (failure: Failure | undefined): Omit<Progress, 'deliveries'> => ({
  failure: failure && { at: Date.now(), reason: failure.reason },
  notBefore: failure?.retryAfterMs && Date.now() + Math.min(failure.retryAfterMs, RETRY_MS.last),
})

function webhookOf({ location }: Workspace): Webhook {
  const webhook = readWebhook(location)
  if (webhook) return webhook
  throw new CapchainError('not_found', 'This project has no webhook', SET_WEBHOOK)
}

/** Signed as Standard Webhooks says. A reason is a status or a code, as any other text could quote the address. */
async function post({ url, secret }: Webhook, id: string, body: string): Promise<Failure | undefined> {
  const time = String(toSeconds(Date.now()))
  const key = Buffer.from(secret.slice(SECRET_PREFIX.length), 'base64')
  const headers = {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': time,
    'webhook-signature': `v1,${createHmac('sha256', key).update(`${id}.${time}.${body}`).digest('base64')}`,
  }
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS)
    const response = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal })
    await response.body?.cancel().catch(() => {})
    if (response.ok) return undefined
    const retryAfterMs = 1000 * (Number(response.headers.get('retry-after')) || 0)
    return { reason: `HTTP status ${response.status}`, retryAfterMs }
  } catch (error) {
    const { name, cause } = error as Error & { cause?: { code?: string } }
    return { reason: name === 'TimeoutError' ? 'no answer in time' : (cause?.code ?? 'no connection') }
  }
}
