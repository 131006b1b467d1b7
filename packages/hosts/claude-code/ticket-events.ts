// A call that the person or the host refused leaves its ticket behind, which would confine the person's own commands.

import path from 'node:path'
import type { Environment } from '../../accesses/need.js'
import { isObject } from '../../core/values.js'
import { optionalTextIn, type Payload } from '../common/payload.js'
import { prefixIn } from './shell-prefix.js'
import { type TicketOwner, Tickets } from './tickets.js'

export function endTickets(event: string, payload: Payload, env: Environment): void {
  const prefix = prefixIn(env)
  if (prefix === undefined) return
  const tickets = new Tickets(path.dirname(prefix), env)
  const isOfSession = ({ session }: TicketOwner): boolean => session === payload.session_id
  if (event === 'SessionEnd') {
    tickets.end(isOfSession)
    tickets.removeOrphans()
  } else if (event === 'PostToolBatch') {
    const calls = (Array.isArray(payload.tool_calls) ? payload.tool_calls : []).filter(isObject)
    const callOf = (owner: TicketOwner): Payload | undefined => calls.find((call) => call.tool_use_id === owner.call)
    const mayStartLate = (owner: TicketOwner): boolean => /background|Monitor/i.test(JSON.stringify(callOf(owner)))
    tickets.end((owner) => isOfSession(owner) && callOf(owner) !== undefined, mayStartLate)
  } else {
    tickets.end((owner) => isOfSession(owner) && owner.agent === (optionalTextIn(payload, 'agent_id') ?? ''))
  }
}
