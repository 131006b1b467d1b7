import { formatTime, parseDuration } from '../../core/duration.js'
import { invalidInput } from '../../core/errors.js'
import { printable } from '../../guard/display.js'
import { loadAllow, loadNarrowestChange } from '../../guard/lazy.js'
import type { NarrowestChange } from '../../guard/operator.js'
import { type Command, define } from '../command.js'
import { paint, print } from '../output.js'

export function register(program: Command): void {
  define(program, 'allow', 'show why a call was refused and the narrowest change that admits it, or make that change', [
    'allow auth:1767225600:42',
    'allow auth:1767225600:42 --this-agent',
    'allow auth:1767225600:42 --for-good',
  ])
    .argument('<audit-key>', 'from the refusal, or from: capchain audit search')
    .option('--this-agent', 'make it for the agent that was refused, and no other')
    .option('--ttl <duration>', "with --this-agent: how long its token lasts (default: its role's ttl)")
    .option('--for-good', 'make it in the policy')
    .runsInWorkspace(async (workspace, options, key) => {
      const { thisAgent, forGood, ttl } = options
      if (forGood && (thisAgent || ttl)) throw invalidInput('--for-good goes with neither --this-agent nor --ttl')
      const change = await (await loadNarrowestChange()).narrowestChange(workspace, key)
      const { allowForAgent, allowForGood } = await loadAllow()
      const expires = thisAgent
        ? await allowForAgent(workspace, change, ttl === undefined ? undefined : parseDuration(ttl))
        : undefined
      const file = forGood ? allowForGood(workspace, change) : undefined
      const { entry, forAgent, accesses, warnings } = change
      const lasting =
        'why' in change.forGood
          ? change.forGood
          : { ...change.forGood, roles: Object.fromEntries(change.forGood.roles) }
      const applied = thisAgent ? 'this_agent' : forGood ? 'for_good' : undefined
      print(
        options,
        { key, accesses, this_agent: forAgent, for_good: lasting, warnings, applied, expires, file },
        () => [
          ...[
            `${entry.label ?? entry.agent ?? 'The caller'}: ${entry.code}: ${entry.reason}`,
            ...(forGood ? [] : ['', ...agentLines(change, thisAgent, expires)]),
            ...(thisAgent ? [] : ['', ...policyLines(change, file)]),
          ].map(printable),
          ...warnings.map((warning) => `${paint('yellow', 'Broad:')} ${printable(warning)}`),
        ],
      )
    })
}

function agentLines(
  { entry, forAgent }: NarrowestChange,
  isMade: boolean | undefined,
  expires: number | undefined,
): string[] {
  if ('why' in forAgent) return [`Not for this agent alone: ${forAgent.why}`]
  const until = expires === undefined ? '' : ` until ${formatTime(expires)}`
  return [
    isMade ? `Allowed for this agent${until}:` : `For this agent: capchain allow ${entry.key} --this-agent`,
    ...forAgent.allow.map((rule) => `  a token allows ${rule}`),
    ...forAgent.exceptions.map((rule) => `  its task's limit leaves out ${rule}`),
  ]
}

function policyLines({ entry, forGood }: NarrowestChange, file: string | undefined): string[] {
  if ('why' in forGood) return [`Not in the policy: ${forGood.why}`]
  return [
    file ? `Added to ${file}:` : `For good: capchain allow ${entry.key} --for-good`,
    ...forGood.exceptions.map((rule) => `  exceptions: ${rule}`),
    ...[...forGood.roles].flatMap(([name, role]) =>
      Object.entries(role).flatMap(([key, items]) => [items].flat().map((item) => `  role ${name}: ${key}: ${item}`)),
    ),
  ]
}
