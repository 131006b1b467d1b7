import { invalidInput } from '../../core/errors.js'
import { formatPerson } from '../../core/verify/person.js'
import type { Workspace } from '../../guard/doors.js'
import { deliver, type RevocationTarget, type Revoked, readPublicKey, revoke } from '../../guard/operator.js'
import type { Delivery } from '../../list-client/delivery.js'
import { textOrFile } from '../arguments.js'
import { type Command, define } from '../command.js'
import { labelsIn, printPlain } from '../output.js'
import { keyContent } from './key-files.js'

const TARGETS = ['agent', 'token', 'task', 'key', 'person'] as const
type Options = Partial<Readonly<Record<(typeof TARGETS)[number] | 'issuer' | 'reason', string>>>

export function register(program: Command): void {
  define(program, 'revoke', 'cut off an agent, token, task, key or person, and all below it; this is final', [
    'revoke --agent coder-1 --reason "went off task"',
    'revoke --token coder.token',
    'revoke --task T-7',
    'revoke --person 248289761001',
  ])
    .option('--agent <id>', 'an agent, with every token that it holds')
    .option('--token <token>', "a token's text or id, a file, or - for standard input")
    .option('--task <id>', 'every token that was given for a task')
    .option('--key <key>', 'a key, or a file of one, with every token that it signed or holds')
    .option('--person <subject>', 'every agent that acts for a person, until they sign in again')
    .option('--issuer <url>', "that person's issuer (default: the policy's only one)")
    .option('--reason <text>', 'for the audit log')
    .runsInWorkspace(async (workspace, options) => {
      const target = await targetOf(workspace, options)
      const revoked = revoke(workspace, target, options.reason)
      const delivery = await deliver(workspace, revoked.named)
      const { cutOff, narrowed, entries, auditKey } = revoked
      printPlain(options, { cutOff, narrowed, entries, auditKey, delivery }, () => [
        ...describe(workspace, revoked),
        ...personNote(target),
        ...describeDelivery(delivery),
        ...rotationFor(workspace, target),
      ])
    })
}

async function targetOf(workspace: Workspace, options: Options): Promise<RevocationTarget> {
  const [name, another] = TARGETS.filter((target) => options[target] !== undefined)
  if (!name || another) {
    throw invalidInput('Give one of --agent, --token, --task, --key and --person', 'See: capchain revoke --help')
  }
  const value = options[name] as string
  if (name === 'person') return { person: { issuer: await issuerOf(workspace, options), subject: value } }
  if (options.issuer !== undefined) throw invalidInput('--issuer goes with --person')
  if (name === 'key') return { key: readPublicKey(keyContent(value)) }
  return { [name]: name === 'token' ? textOrFile(value) : value } as RevocationTarget
}

async function issuerOf(workspace: Workspace, { issuer }: Options): Promise<string> {
  const named = ((await workspace.policyOrLastGood().catch(() => undefined))?.people ?? []).map(
    (provider) => provider.issuer,
  )
  if (issuer !== undefined) {
    const plain = (url: string): string => url.replace(/\/$/, '').toLowerCase()
    const meant = named.includes(issuer) ? undefined : named.find((each) => plain(each) === plain(issuer))
    if (meant) throw invalidInput('That issuer would match nobody', `The policy spells it ${meant}`)
    return issuer
  }
  const [only, another] = named
  if (only && !another) return only
  throw invalidInput('The policy does not name exactly one issuer', 'Add --issuer URL, exactly as in the ID token.')
}

/** A mistyped person is revoked like any other, so this says who it was. */
const personNote = (target: RevocationTarget): string[] =>
  'person' in target ? [`That is whoever has the "sub" ${formatPerson(target.person)}. They can sign in again.`] : []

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
