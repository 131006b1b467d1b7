import { type Command, Option } from 'commander'
import { type ReportSubject, report } from '../../guard/operator.js'
import { define, inWorkspace } from '../command.js'
import { print } from '../output.js'
import { asMarkdown, asText } from './report-describe.js'

interface Options extends ReportSubject {
  readonly markdown?: boolean
  readonly all?: boolean
}

export function register(program: Command): void {
  define(program, 'report', 'show what each agent of a run did: files, commands, hosts, refusals and approvals', [
    'report',
    'report --task cart-total',
    'report --markdown > report.md',
  ])
    .addOption(new Option('--session <id>', 'one session (default: the latest)').conflicts(['agent', 'task']))
    .addOption(new Option('--agent <id>', 'one agent and all below it').conflicts('task'))
    .option('--task <id>', 'the agents of one task')
    .addOption(new Option('--markdown', 'print Markdown, for a pull request').conflicts('json'))
    .option('--all', 'cut no list short')
    .action(
      inWorkspace<Options>(async (workspace, options) => {
        const { session, agent, task, markdown, all = false } = options
        const found = await report(workspace, { session, agent, task })
        print(options, found, () => (markdown ? asMarkdown : asText)(found, all))
      }),
    )
}
