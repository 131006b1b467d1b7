// How a door that can run a command in a sandbox takes part in its decision. The sandbox itself is in guard/sandbox.
import type { Need } from '../../accesses/need.js'
import { CapchainError } from '../../core/errors.js'
import type { SandboxLevel } from '../../policy/sandbox.js'
import type { Call } from './call.js'
import type { CallState } from './call-state.js'
import type { CallEvaluation } from './evaluate.js'

export interface Choice {
  /** What is left for the authorizer to check, given what the kernel holds. */
  readonly needs: readonly Need[]
  /** Absent for a call that runs no command. */
  readonly sandbox?: SandboxLevel | undefined
}

export interface Confinement {
  /** Whether the command is to be confined. Throws if it must be, and cannot. */
  choose(needs: readonly Need[], state: CallState): Choice
  /** Plans the sandbox if the call is about to go ahead. A failure refuses the call. */
  prepare(evaluation: CallEvaluation): Promise<void>
}

export interface ConfinedCall extends Call {
  readonly confinement?: Confinement | undefined
}

/** A host that runs commands with no sandbox may do so unless the policy asks for one. */
export function chooseConfinement(call: ConfinedCall, needs: readonly Need[], state: CallState): Choice {
  if (call.confinement) return call.confinement.choose(needs, state)
  const { enforcement, policy, principal } = state
  if (!enforcement.isHosted || !runsCommand(call)) return { needs }
  const { minimum = 'none', confineMain } = policy.sandbox ?? {}
  if (minimum !== 'none' && !enforcement.waiver && (!principal.isMain || confineMain))
    throw belowMinimum(minimum, 'none')
  return { needs, sandbox: 'none' }
}

const COMMAND_TOOLS: readonly unknown[] = ['Bash', 'Monitor', 'PowerShell']

export const runsCommand = ({ tool, server, input }: Call): boolean =>
  server === undefined && COMMAND_TOOLS.includes(tool) && typeof input?.command === 'string'

export const belowMinimum = (minimum: SandboxLevel, level: SandboxLevel): CapchainError =>
  new CapchainError(
    'no_sandbox',
    `The policy asks for the ${minimum} sandbox, and this command would run with ${level === 'none' ? 'none' : `the ${level} one`}`,
    `In a terminal in the project, run: capchain init --host claude-code --sandbox ${minimum}`,
  )
