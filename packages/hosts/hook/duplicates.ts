// With the hook installed in several places, a host sends the same event to each and heeds any one's refusal. Settings
// cannot tell this beforehand, as a session may load only some of them.
import { randomUUID } from 'node:crypto'
import { sha256Hex } from '../../core/bytes.js'
import type { Attempt, Workspace } from '../../guard/doors.js'
import { Deliveries, type Delivery } from '../../store/receipts.js'

export interface Share {
  /** A hook that would give the same answer got here first. */
  readonly isAnswered: boolean
  /** It has one name in all the hooks that got the event, so only one of them spends. */
  readonly attempt: Attempt
}

export function shareEvent(
  workspace: Workspace,
  input: string,
  { scope, manner }: Pick<Delivery, 'scope' | 'manner'>,
  attempt: Attempt | undefined,
): Share {
  const { db } = workspace.store
  const deliveries = new Deliveries(db)
  const event = sha256Hex(input)
  const id = attempt?.call ?? `${workspace.now()}-${randomUUID()}`
  return db.quickTransaction(() => {
    deliveries.forgetLongBefore(id)
    const earlier = deliveries.of(event)
    // An event that comes to one hook again is a new call, unless that is a second attempt.
    const isNewHere = ({ call }: Delivery): boolean => !earlier.some((one) => one.call === call && one.scope === scope)
    const call = (earlier.find((one) => one.id === id) ?? earlier.find(isNewHere))?.call ?? id
    deliveries.add({ id, event, call, scope, manner })
    const answerer = earlier.find((one) => one.call === call && one.manner === manner)?.id ?? id
    return { isAnswered: answerer !== id, attempt: { call, isRetry: attempt?.isRetry ?? false, hook: id } }
  })
}
