import type { Command } from 'commander'
import { invalidInput } from '../../core/errors.js'
import { printable } from '../../guard/display.js'
import type { Workspace } from '../../guard/doors.js'
import type { RevocationTarget } from '../../guard/operator.js'
import { deliver, type Revoked, readPublicKey, revoke } from '../../guard/operator.js'
import type { Delivery } from '../../list-client/delivery.js'
import { textOrFile } from '../arguments.js'
import { define, inWorkspace } from '../command.js'
import { labelsIn, print } from '../output.js'
import { keyContent } from './key-files.js'

const TARGETS = ['agent', 'token', 'task', 'key'] as const
type Options = Partial<Readonly<Record<(typeof TARGETS)[number] | 'reason', string>>>

export function register(program: Command): void {
  define(program, 'revoke', 'cut off an agent, token, task or key, and all below it; this is final', [
    'revoke --agent coder-1 --reason "went off task"',
    'revoke --token coder.token',
    'revoke --task T-7',
  ])
    .option('--agent <id>', 'an agent, with every token that it holds')
    .option('--token <token>', "a token's text or id, a file, or - for standard input")
    .option('--task <id>', 'every token that was given for a task')
    .option('--key <key>', 'a key, or a file of one, with every token that it signed or holds')
    .option('--reason <text>', 'for the audit log')
    .action(
      inWorkspace<Options>(async (workspace, options) => {
        const target = targetOf(options)
        const revoked = revoke(workspace, target, options.reason)
        const delivery = await deliver(workspace, revoked.named)
        const { cutOff, narrowed, entries, auditKey } = revoked
        print(options, { cutOff, narrowed, entries, auditKey, delivery }, () =>
          [...describe(workspace, revoked), ...describeDelivery(delivery), ...rotationFor(workspace, target)].map(
            printable,
          ),
        )
      }),
    )
}

function targetOf(options: Options): RevocationTarget {
  const [name, another] = TARGETS.filter((target) => options[target] !== undefined)
  if (!name || another) {
    throw invalidInput('Give one of --agent, --token, --task and --key', 'See: capchain revoke --help')
  }
  const value = options[name] as string
  if (name === 'key') return { key: readPublicKey(keyContent(value)) }
  return { [name]: name === 'token' ? textOrFile(value) : value } as RevocationTarget
}

function describe(workspace: Workspace, { cutOff, narrowed, entries }: Revoked): string[] {
  const lines = [
    ...(cutOff.length > 0 ? [`Revoked. Cut off: ${labelsIn(workspace, cutOff).join(', ')}`] : []),
    ...(narrowed.length > 0
      ? [`Revoked a token of these, who keep others: ${labelsIn(workspace, narrowed).join(', ')}`]
      : []),
  ]
  if (lines.length > 0) return lines
  return [entries.length > 0 ? 'Revoked. No live agent in this workspace is affected.' : 'It was revoked already.']
}

function rotationFor({ keyring }: Workspace, target: RevocationTarget): string[] {
  const inUse = keyring.all().filter(({ key, until }) => 'key' in target && key === target.key && until === undefined)
  return inUse.map(
    ({ purpose }) =>
      `That is this workspace's own ${purpose} key. Replace it: capchain key rotate --purpose ${purpose}`,
  )
}

export function describeDelivery(delivery: Delivery | undefined): string[] {
  if (!delivery) return []
  const { state, reason, suggestion } = delivery
  if (state === 'delivered') return ['The service has it.']
  const status = state === 'queued' ? 'It holds here, and is queued for the service' : 'It holds only here'
  const retry = state === 'queued' ? ['It is sent again with each sync. To try now: capchain revocations sync'] : []
  return [`${status}. ${reason}`, ...(suggestion ? [suggestion] : []), ...retry]
}
