import type { Environment } from '../../accesses/need.js'
import type { Call as DoorCall, GuardDecision } from '../decide/call.js'
import { decide as decideCall } from '../decide/decide.js'
import type { Workspace } from '../workspace/workspace.js'

export interface Call extends Omit<DoorCall, 'env'> {
  /** The variables that a shell line would run with. By default this process's. */
  readonly env?: Environment | undefined
}

export const decide = (workspace: Workspace, call: Call): Promise<GuardDecision> =>
  decideCall(workspace, { ...call, env: call.env ?? process.env })
