// Each command from start to exit: on a small workspace, and on one with a thousand agents and a long log.
import { COMMANDS, SERVERS, timeCommand, timeStart } from '../subjects/commands.mjs'
import { empty } from '../subjects/empty.mjs'
import { createWorkspace, openGuard, populate } from '../subjects/workspace.mjs'

const time = (name, workspace) => (name in SERVERS ? timeStart : timeCommand)(name, workspace)

async function crowded(name, agents) {
  const workspace = createWorkspace()
  const guard = openGuard(workspace)
  await populate(guard, agents)
  guard.close()
  return time(name, workspace)
}

/** These start other programs, ask a server, or stay running. */
const hasNoGoal = (name) => name in SERVERS || /^(?:demo|mcp |requests webhook test)/.test(name)

export const rows = Object.keys({ ...COMMANDS, ...SERVERS }).map((name) => ({
  name: `Command: ${name}`,
  unit: 'ms',
  contenders: {
    capchain: () => time(name, createWorkspace()),
    empty,
    '100 agents': () => crowded(name, 100),
    '1,000 agents': () => crowded(name, 1000),
  },
  goals: hasNoGoal(name) ? [] : [{ peer: 'empty', within: /^(?:policy|init)/.test(name) ? 4 : 3 }],
  rounds: 15,
}))
