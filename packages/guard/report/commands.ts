// What a host tells of a shell command's start and end. Most commands need no watching, and load no more than this.
// None of it may stop a call, so a failure here only leaves a gap in the report.
import { attempt } from '../../core/errors.js'
import { Commands, type WatchedCommand } from '../../store/commands.js'
import { commandOf, onlyInspects } from '../audit/gravity.js'
import type { Call, GuardDecision } from '../decide/call.js'
import type { Workspace } from '../workspace/workspace.js'

/** Call it once a shell command is decided, if the host will also tell of its end. */
export async function startCommand(workspace: Workspace, { caller, cwd, input }: Call, decision: GuardDecision) {
  const { agent, audit_key: auditKey } = decision
  if (!(decision.authorized || decision.ask)) return
  if (!('host' in caller) || caller.host.call === undefined || agent === undefined || auditKey === undefined) return
  const { code, accesses = [] } = attempt(() => workspace.store.audit.appended(auditKey)) ?? {}
  const programs = accesses.flatMap((access) => commandOf(access) ?? [])
  if (code === 'allowed' && programs.length > 0 && programs.every(onlyInspects)) return
  const { watchCommand } = await import('./changed-files.js')
  const { session, call } = caller.host
  attempt(() =>
    watchCommand(workspace, { session, call, agent, auditKey, cwd, isBackground: input?.run_in_background === true }),
  )
}

/** A call that started a command has returned. A command in the background runs on. */
export const endCommand = (workspace: Workspace, session: string, call: string): Promise<void> =>
  end(workspace, session, (command) => command.call === call && !command.isBackground)

/** The host does not tell when those in the background end, so they count until their agent stops, or the session. */
export function endBackgroundCommands(workspace: Workspace, session: string, hostId?: string): Promise<void> {
  const isOwn = (agent: string): boolean => hostId === undefined || workspace.store.agents.get(agent)?.hostId === hostId
  return end(workspace, session, ({ agent, isBackground }) => isBackground && isOwn(agent))
}

async function end(workspace: Workspace, session: string, hasEnded: (command: WatchedCommand) => boolean) {
  const ended = attempt(() => new Commands(workspace.store.db).running(session).filter(hasEnded)) ?? []
  if (ended.length === 0) return
  const { recordChanges } = await import('./changed-files.js')
  for (const command of ended) attempt(() => recordChanges(workspace, command))
}
