// Each command from start to exit: on a small workspace, and on one with a thousand agents and a long log.
import { COMMANDS, timeCommand } from '../subjects/commands.mjs'
import { empty } from '../subjects/empty.mjs'
import { createWorkspace, openGuard, populate } from '../subjects/workspace.mjs'

async function crowded(name, agents) {
  const workspace = createWorkspace()
  const guard = openGuard(workspace)
  await populate(guard, agents)
  guard.close()
  return timeCommand(name, workspace)
}

export const rows = Object.keys(COMMANDS).map((name) => ({
  name: `Command: ${name}`,
  unit: 'ms',
  contenders: {
    capchain: () => timeCommand(name, createWorkspace()),
    empty,
    '100 agents': () => crowded(name, 100),
    '1,000 agents': () => crowded(name, 1000),
  },
  goals: [{ peer: 'empty', within: /^(?:policy|init)/.test(name) ? 4 : 3 }],
  rounds: 15,
}))
