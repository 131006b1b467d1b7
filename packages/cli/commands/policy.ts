import { type Command, define } from '../command.js'
import { print } from '../output.js'

export function register(program: Command): void {
  const policy = define(program, 'policy', 'show, check, test, upgrade, import or suggest a policy', ['policy check'])

  define(policy, 'show', 'print every rule in force, with the file and line that it came from', [
    'policy show',
    'policy show --role coder',
  ])
    .option('--role <name>', 'only what binds this role')
    .runs(async (options) => (await import('./policy-show.js')).show(options))

  define(policy, 'upgrade', 'show what the latest presets would change; your own edits stay', [
    'policy upgrade',
    'policy upgrade --write',
  ])
    .option('--write', WRITE)
    .runs(async (options) => (await import('./policy-write.js')).upgrade(options))

  define(policy, 'check', 'report mistakes, each with its file and line; exits with 2 on an error', [
    'policy check',
  ]).runs(async (options) => (await import('./policy-check.js')).check(options))

  define(policy, 'test', 'run your own expected decisions; no real agent is touched', [
    'policy test',
    'policy test policy-tests/*.yaml',
  ])
    .argument('[files...]', 'default: .capchain/policy.test.yaml')
    .runs(async (options, files) => (await import('./policy-test.js')).test(options, files))

  define(policy, 'import', "print the policy with Claude Code's permissions and agents as roles", [
    'policy import',
    'policy import --write',
    'policy import --keep-main --write',
  ])
    .option('--settings <files...>', 'default: .claude/settings.json')
    .option('--keep-main', "take the settings' denies, and leave what the main role is allowed")
    .option('--write', WRITE)
    .runs(async (options) => (await import('./policy-write.js')).importPolicy(options))

  define(policy, 'suggest', 'print a narrow policy that admits what each role did, from the audit log', [
    'policy suggest',
    'policy suggest --since 7d --write',
    'policy suggest --add --write',
  ])
    .option('--add', 'only add what was refused, and take nothing away')
    .option('--exact', 'list what was done even where the work was so varied that a list will not last')
    .option('--since <duration>', 'only calls this recent, such as 7d')
    .option('--write', WRITE)
    .runsInWorkspace(async (workspace, options) => (await import('./policy-write.js')).suggest(workspace, options))

  define(policy, 'schema', 'print the JSON Schema for editors', ['policy schema > .capchain/policy.schema.json']).runs(
    async () => print({ json: true }, (await import('../../policy/json-schema.js')).policyJsonSchema(), () => []),
  )
}

const WRITE = 'save it as .capchain/policy.yaml, keeping a copy of the old one'
