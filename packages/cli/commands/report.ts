import { report } from '../../guard/operator.js'
import { type Command, define } from '../command.js'
import { print } from '../output.js'
import { asMarkdown, asText } from './report-describe.js'

export function register(program: Command): void {
  define(program, 'report', 'show what each agent of a run did: files, commands, hosts, refusals and approvals', [
    'report',
    'report --task cart-total',
    'report --markdown > report.md',
  ])
    .option('--session <id>', 'one session (default: the latest)', { conflicts: ['agent', 'task'] })
    .option('--agent <id>', 'one agent and all below it', { conflicts: 'task' })
    .option('--task <id>', 'the agents of one task')
    .option('--markdown', 'print Markdown, for a pull request', { conflicts: 'json' })
    .option('--all', 'cut no list short')
    .runsInWorkspace(async (workspace, options) => {
      const { session, agent, task, markdown, all = false } = options
      const found = await report(workspace, { session, agent, task })
      print(options, found, () => (markdown ? asMarkdown : asText)(found, all))
    })
}
