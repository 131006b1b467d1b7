import { formatDuration, formatTime } from '../../core/duration.js'
import { flatten } from '../../core/lists.js'
import { printable } from '../../guard/display.js'
import { type AgentNode, hierarchy, liveOnly, pausedUntil } from '../../guard/operator.js'
import { type Command, define } from '../command.js'
import { counted, drawTree, paint, print } from '../output.js'
import { chosenLevel } from './sandbox-level.js'

export function register(program: Command): void {
  define(program, 'tree', 'draw the live hierarchy of agents', ['tree', 'tree --all --json'])
    .option('--all', 'also those that were revoked, have expired or have ended')
    .runsInWorkspace(async (workspace, options) => {
      const now = workspace.now()
      const everyone = await hierarchy(workspace)
      const agents = options.all ? everyone : liveOnly(everyone, now)
      const hidden = flatten(everyone).length - flatten(agents).length
      const { mode } = await workspace.policyOrLastGood()
      const paused = pausedUntil(workspace, now)
      const lineOf = (node: AgentNode): string[] => [`${paint('bold', node.label)}  ${detailsOf(node, now)}`]
      const sandbox = await chosenLevel(workspace.location)
      print(options, { mode, sandbox, pausedUntil: paused, agents, hidden }, () => [
        ...(mode === 'observe' ? [paint('yellow', 'OBSERVE MODE: refusals are recorded, and not enforced')] : []),
        ...(paused ? [paint('yellow', `PAUSED until ${formatTime(paused)}: refusals are not enforced`)] : []),
        ...(agents.length > 0 ? [paint('bold', 'root'), ...drawTree(agents, lineOf)] : [NOBODY]),
        ...(sandbox
          ? [paint(sandbox === 'full' ? 'dim' : 'yellow', `Sandbox for Claude Code's commands: ${sandbox}`)]
          : []),
        ...(hidden > 0 ? [paint('dim', `Not shown without --all: ${counted(hidden, 'agent')} no longer live`)] : []),
      ])
    })
}

const NOBODY = 'No agent is live. Start a guarded host, or run: capchain token mint --agent ID --role ROLE'

/** The label has the type, so a role of the same name is not repeated. */
function detailsOf(
  { role, type, task, person, state, expires, renews, budget, tokens }: AgentNode,
  now: number,
): string {
  const left = expires !== undefined && expires > now ? `${formatDuration(expires - now)} left` : undefined
  const details = [
    type === undefined ? role : type !== role && (role ?? 'no role'),
    person && `for ${person.subject}`,
    task && `task ${task}`,
    left && renews ? `${left}, renews` : left,
    budget && `${budget.left} of ${budget.limit} uses left`,
    tokens.length > 1 && `${tokens.length} tokens`,
  ].flatMap((detail) => (detail ? [printable(detail)] : []))
  return [...details, ...(state === 'live' ? [] : [paint(state === 'revoked' ? 'red' : 'dim', state)])].join(' · ')
}
