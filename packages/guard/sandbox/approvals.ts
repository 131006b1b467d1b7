// The person's word that one command of one agent may run once with no sandbox. Its line is still checked.
import { sha256Hex } from '../../core/bytes.js'
import { invalidInput } from '../../core/errors.js'
import { agentNamed } from '../agents/sessions.js'
import type { Workspace } from '../workspace/workspace.js'

/** The command is kept as a hash, since its words may be secrets. */
interface Approval {
  readonly agent: string
  readonly command: string
  readonly expires: number
}

const SETTING = 'runs_outside'
export const APPROVAL_SECONDS = 15 * 60

const hashOf = (command: string): string => sha256Hex(command.trim())

const standing = (workspace: Workspace): Approval[] =>
  (workspace.store.settings.get<Approval[]>(SETTING) ?? []).filter(({ expires }) => workspace.now() < expires)

const isFor = (agent: string, command: string) => (approval: Approval) =>
  approval.agent === agent && approval.command === hashOf(command)

const othersThan = (workspace: Workspace, agent: string, command: string): Approval[] =>
  standing(workspace).filter((each) => !isFor(agent, command)(each))

/** Records the approval, and returns the key of its audit entry. */
export async function approveRunOutside(workspace: Workspace, name: string, command: string): Promise<string> {
  if (command.trim() === '') throw invalidInput('The command is empty')
  if (((await workspace.policy()).sandbox?.minimum ?? 'none') !== 'none')
    throw invalidInput('The policy sets sandbox.minimum, so no command may run outside', 'Run the command yourself.')
  const agent = agentNamed(workspace, name).id
  const approval: Approval = { agent, command: hashOf(command), expires: workspace.now() + APPROVAL_SECONDS }
  return workspace.store.db.transaction(() => {
    workspace.store.settings.set(SETTING, [...othersThan(workspace, agent, command), approval])
    const reason = `Approved one run outside the sandbox, of the command with SHA-256 ${approval.command}`
    return workspace.record({ event: 'operator', decision: 'grant', action: 'run outside', agent, reason })
  })
}

export const isApproved = (workspace: Workspace, agent: string, command: string): boolean =>
  standing(workspace).some(isFor(agent, command))

/** Call it in the decision's transaction. False if another call has used it first. */
export function spendApproval(workspace: Workspace, agent: string, command: string): boolean {
  if (!isApproved(workspace, agent, command)) return false
  workspace.store.settings.set(SETTING, othersThan(workspace, agent, command))
  return true
}
