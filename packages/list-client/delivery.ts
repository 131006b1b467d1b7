import { CapchainError, messageOf } from '../core/errors.js'
import type { DeliveryState } from '../core/format/revocation-entry.js'
import { isUnreachable, send } from './source.js'

/** Whether the service has a revocation. In every case it holds already where it was made. */
export interface Delivery {
  readonly state: DeliveryState
  /** Why it is not `delivered`. */
  readonly reason?: string | undefined
  readonly suggestion?: string | undefined
}

export interface OutboxItem {
  readonly statement: string
  setDelivery(state: DeliveryState): void
}

export const NO_SERVICE: Delivery = { state: 'local', reason: 'The source that is followed takes no revocations' }

/** No later try would end otherwise: the chain that would show the key to be in use is dead. */
const FINAL_REFUSALS = ['expired', 'revoked']

/** An item that is refused stays queued, and holds up no other. Throws the first failure. */
export async function sendAll(source: string, items: Iterable<OutboxItem> | AsyncIterable<OutboxItem>): Promise<void> {
  let refusal: unknown
  for await (const { statement, setDelivery } of items) {
    try {
      await send(source, statement)
      setDelivery('delivered')
    } catch (error) {
      if (isUnreachable(error)) throw error
      if (error instanceof CapchainError && FINAL_REFUSALS.includes(error.code)) setDelivery('local')
      else refusal ??= error
    }
  }
  if (refusal) throw refusal
}

export const queuedBy = (error: unknown): Delivery => ({
  state: 'queued',
  reason: messageOf(error),
  suggestion: error instanceof CapchainError ? error.suggestion : undefined,
})
