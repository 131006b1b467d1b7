// Decides a shell command of Claude Code, and leaves the ticket by which its shell prefix confines it.
import { userPath } from '../../accesses/files/protected-files.js'
import { existingRealPath } from '../../accesses/files/real-path.js'
import { CapchainError } from '../../core/errors.js'
import { quote } from '../../core/quote.js'
import type { Call, GuardDecision, Location, Workspace } from '../../guard/doors.js'
import { builtFile, CommandSandbox, decide, recheck, refuseCall } from '../../guard/doors.js'
import { faultOfLevel } from '../../guard/operator.js'
import type { SandboxLevel } from '../../policy/sandbox.js'
import { ticketText } from '../../sandbox/run/ticket.js'
import { faultOfVariables, leadsToPrefix, PREFIX_VARIABLE, prefixFileOf } from './shell-prefix.js'
import { type Reservation, Tickets } from './tickets.js'

/** With the wait between them, well within the hook's own deadline. */
const MOST_TRIES = 200
const POLL_MS = 30

async function sandboxOf(workspace: Workspace, call: Call, level: SandboxLevel): Promise<CommandSandbox> {
  const { location } = workspace
  const { input, env } = call
  // The shell's `grep` and `find` are functions that run the host's own program.
  const program = /^\d+$/.test(env.CLAUDE_PID ?? '') ? existingRealPath(`/proc/${env.CLAUDE_PID}/exe`) : undefined
  const hostPaths = [userPath('.claude/shell-snapshots', location.home, env), ...(program ? [program] : [])]
  const fault =
    faultOfPrefix(location, call) ?? faultOfVariables(env, location.home) ?? (await faultOfLevel(workspace, level))
  return new CommandSandbox(workspace, { command: String(input?.command), level, hostPaths, fault })
}

/** Without the prefix the host would run the command bare, whatever ticket was left. */
function faultOfPrefix({ stateHome }: Location, { tool, env }: Call): CapchainError | undefined {
  if (tool === 'PowerShell')
    return new CapchainError('no_sandbox', 'A PowerShell command would run with no sandbox', 'Use Bash.')
  const prefix = prefixFileOf(stateHome)
  if (leadsToPrefix(stateHome, env)) return undefined
  return new CapchainError(
    'no_sandbox',
    `Claude Code would run this command with no sandbox, as ${PREFIX_VARIABLE} does not lead to ${quote(prefix)}`,
    'Tell the person. In a terminal in the project, they can run: capchain doctor',
  )
}

export interface ShellDecision {
  readonly decision: GuardDecision
  /** The command with blanks before it, where another call of the same command holds the ticket's name. */
  readonly rewritten?: string | undefined
}

/**
 * Two agents may run one command at once. Blanks before it change neither what it does nor how the host judges it.
 * But another hook's answer could drop them, and the call would then take the other's ticket. So beside one it waits.
 */
async function reserveName(
  location: Location,
  { input, env }: Call,
  canRewrite: boolean,
): Promise<Reservation | undefined> {
  const command = String(input?.command)
  const tickets = new Tickets(location.stateHome, env)
  let reservation = tickets.reserve(command)
  if (reservation) return reservation
  const addsBlanks = canRewrite && !(await import('./sandbox-setup.js')).hasOtherGates(location)
  for (let tries = 1; !reservation && tries <= MOST_TRIES; tries++) {
    if (!addsBlanks) await new Promise((resolve) => setTimeout(resolve, POLL_MS))
    reservation = tickets.reserve(addsBlanks ? ' '.repeat(tries) + command : command)
  }
  return reservation
}

/** `canRewrite` is false for an event whose answer cannot change the command. */
export async function decideShellCall(
  workspace: Workspace,
  call: Call,
  level: SandboxLevel,
  canRewrite: boolean,
): Promise<ShellDecision> {
  const confinement = await sandboxOf(workspace, call, level)
  const confined = { ...call, confinement }
  // Only what needs no sandbox passes, and no prefix would take its ticket.
  if (faultOfPrefix(workspace.location, call))
    return { decision: await decide(workspace, { ...confined, onProceed: () => confinement.commit() }) }

  const reservation = await reserveName(workspace.location, call, canRewrite)
  if (!reservation) {
    const busy = new CapchainError(
      'no_sandbox',
      'Another call of the same command is waiting to start',
      'Run it again in a moment.',
    )
    return { decision: refuseCall(workspace, busy, call) }
  }
  const { command } = reservation
  const { session, agent = '', call: id = '' } = 'host' in call.caller ? call.caller.host : { session: '' }
  const onProceed = (): void => {
    const tied = confinement.isTiedToLine ? 'yes' : undefined
    const fields = { command, session, agent, call: id, tied, launcher: builtFile('perl/launcher.pl') }
    reservation.leave(ticketText(confinement.commit(), fields))
  }
  const decision = await decide(workspace, { ...confined, onProceed }).finally(reservation.release)
  return { decision, rewritten: command === call.input?.command ? undefined : command }
}

/** The host is about to ask the person. The call is judged as it was when its ticket was left. */
export async function recheckShellCall(workspace: Workspace, call: Call, level: SandboxLevel): Promise<GuardDecision> {
  const confined = { ...call, confinement: await sandboxOf(workspace, call, level) }
  return recheck(workspace, confined)
}
