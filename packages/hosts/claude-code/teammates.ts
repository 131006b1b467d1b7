// A teammate in a pane is a second Claude Code with a session of its own, and its events look like a main agent's.
// Only the command line of its process says whose teammate it is.
import fs from 'node:fs'
import type { Environment } from '../../accesses/need.js'
import { isSpawn } from '../../accesses/tools/builtin-tools.js'
import { attempt, CapchainError } from '../../core/errors.js'
import type { Workspace } from '../../guard/doors.js'
import { hasBegun, joinSession } from '../../guard/operator.js'
import type { HookRun } from '../common/host.js'
import { objectIn, optionalTextIn, type Payload, textIn } from '../common/payload.js'

/** Absent if it cannot be read. */
function argumentsOfHost({ CLAUDE_PID: pid = '' }: Environment): string[] | undefined {
  if (!/^\d+$/.test(pid)) return undefined
  return attempt(() => {
    if (process.platform === 'linux') return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0')
    const { execFileSync } = process.getBuiltinModule('node:child_process')
    return execFileSync('/bin/ps', ['-ww', '-o', 'args=', '-p', pid], { encoding: 'utf8' }).split(/\s+/)
  })
}

/** Each of these would otherwise give a new session a main agent. */
const BEGIN_A_SESSION = ['SessionStart', 'SubagentStart', 'PreToolUse', 'PreSkillShellCommand', 'PermissionRequest']

/** Makes a teammate's session descend from its spawn, and refuses to start one for which that could not be done. */
export function placeTeammates(event: string, payload: Payload, { open, env }: HookRun): void {
  if (!BEGIN_A_SESSION.includes(event)) return
  const session = textIn(payload, 'session_id')
  if (env.CLAUDE_PID && !hasBegun(open(), session)) bindIfTeammate(open(), session, env)
  if (isSpawn(optionalTextIn(payload, 'tool_name'))) assertCanBind(objectIn(payload, 'tool_input').name, env)
}

function bindIfTeammate(workspace: Workspace, session: string, env: Environment): void {
  const words = argumentsOfHost(env) ?? []
  const [id, lead] = ['--agent-id', '--parent-session-id'].map((flag) => words.find((_, at) => words[at - 1] === flag))
  if (id !== undefined && lead !== undefined) joinSession(workspace, session, { session: lead, agent: id })
}

/** With agent teams on, a spawn that has a name starts a teammate. */
function assertCanBind(name: unknown, env: Environment): void {
  const hasTeams = /^(?:1|true|yes|on)$/i.test(env.CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS ?? '')
  if (!name || !hasTeams || argumentsOfHost(env)) return
  const reason = "Here a teammate in a pane cannot be told from a main agent, so it would get the main agent's rights"
  throw new CapchainError('cannot_tell', reason, 'Leave out "name", which starts an ordinary sub-agent.')
}
