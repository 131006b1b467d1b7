import { formatDuration } from '../../core/duration.js'
import { loadSandboxApprovals, loadSandboxShow } from '../../guard/lazy.js'
import { type Command, define } from '../command.js'
import { printPlain } from '../output.js'
import { chosenLevel } from './sandbox-level.js'

const LEVELS = {
  full: 'full: the kernel holds programs to all of this',
  partial: 'partial: the kernel holds programs to the files, but not to the hosts, and sockets are open',
  none: 'none: only the line is checked, and programs are held to none of this',
}

export function register(program: Command): void {
  const sandbox = define(program, 'sandbox', "see an agent's sandbox, or let one command run outside it", [
    'sandbox show --agent coder-1',
  ])

  define(sandbox, 'show', "print what an agent's programs can read, write and reach", ['sandbox show --agent coder-1'])
    .option('--agent <id>', 'the agent', { required: true })
    .runsInWorkspace(async (workspace, options) => {
      const { planOfAgent } = await loadSandboxShow()
      const { describePlan } = await import('../../sandbox/plan/describe.js')
      const level = (await chosenLevel(workspace.location)) ?? 'full'
      const plan = await planOfAgent(workspace, options.agent, { env: process.env })
      printPlain(options, { agent: options.agent, level, ...plan }, () => [
        `Level ${LEVELS[level]}.`,
        ...describePlan(plan, workspace.location.root),
      ])
    })

  define(sandbox, 'approve', 'let one command of an agent run once with no sandbox, on the record', [
    "sandbox approve --agent coder-1 'docker compose up -d'",
  ])
    .option('--agent <id>', 'the agent', { required: true })
    .argument('<command>', 'the whole line, exactly as the agent will write it')
    .runsInWorkspace(async (workspace, options, command) => {
      const { APPROVAL_SECONDS, approveRunOutside } = await loadSandboxApprovals()
      const key = await approveRunOutside(workspace, options.agent, command)
      const line = `Within ${formatDuration(APPROVAL_SECONDS)}, ${options.agent} may run that line once with all of your rights (${key})`
      printPlain(options, { agent: options.agent, audit_key: key }, () => [line])
    })
}
