import type { Command } from 'commander'
import { isInside, realPathOf } from '../../accesses/files/real-path.js'
import { loadExec } from '../../guard/lazy.js'
import { explain } from '../../hosts/common/reply.js'
import type { SandboxLevel } from '../../policy/sandbox.js'
import { define, inWorkspace } from '../command.js'
import { chosenLevel, sandboxOption } from './sandbox-level.js'

interface Options {
  readonly agent: string
  readonly sandbox?: SandboxLevel
}

const FORWARDED = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

export function register(program: Command): void {
  define(program, 'exec', "decide and record one command, and run it in an agent's sandbox", [
    'exec --agent coder-1 -- npm test',
    "exec --agent coder-1 -- bash -c 'npm run build && npm test'",
  ])
    .requiredOption('--agent <id>', 'whose rights it runs with')
    .addOption(sandboxOption())
    .argument('<command...>', 'the program and its arguments, after --')
    .action(
      inWorkspace<Options>(async (workspace, options, words) => {
        const { location } = workspace
        const { exec } = await loadExec()
        const here = realPathOf(process.cwd()).real
        const cwd = options.workspace === undefined || isInside(here, location.root) ? here : location.root
        const sandbox = options.sandbox ?? (await chosenLevel(location)) ?? 'full'
        const { decision, child, status } = await exec(workspace, options.agent, [words].flat(), { cwd, sandbox })
        if (!child) {
          if (options.json) console.log(JSON.stringify(decision))
          console.error(explain(decision))
          process.exitCode = 2
          return
        }
        for (const signal of FORWARDED) process.on(signal, () => child.kill(signal))
        process.exitCode = await status
      }),
    )
}
