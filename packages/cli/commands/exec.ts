import { isInside, realPathOf } from '../../accesses/files/real-path.js'
import { loadExec } from '../../guard/lazy.js'
import { explain } from '../../hosts/common/reply.js'
import { type Command, define } from '../command.js'
import { chosenLevel, SANDBOX } from './sandbox-level.js'

const FORWARDED = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

export function register(program: Command): void {
  define(program, 'exec', "decide and record one command, and run it in an agent's sandbox", [
    'exec --agent coder-1 -- npm test',
    "exec --agent coder-1 -- bash -c 'npm run build && npm test'",
  ])
    .option('--agent <id>', 'whose rights it runs with', { required: true })
    .option(...SANDBOX)
    .argument('<command...>', 'the program and its arguments, after --')
    .runsInWorkspace(async (workspace, options, words) => {
      const { location } = workspace
      const { exec } = await loadExec()
      const here = realPathOf(process.cwd()).real
      const cwd = options.workspace === undefined || isInside(here, location.root) ? here : location.root
      const sandbox = options.sandbox ?? (await chosenLevel(location)) ?? 'full'
      const { decision, child, status } = await exec(workspace, options.agent, words, { cwd, sandbox })
      if (!child) {
        if (options.json) console.log(JSON.stringify(decision))
        console.error(explain(decision))
        process.exitCode = 2
        return
      }
      for (const signal of FORWARDED) process.on(signal, () => child.kill(signal))
      process.exitCode = await status
    })
}
