import { formatDuration } from '../../core/duration.js'
import { invalidInput } from '../../core/errors.js'
import { printable } from '../../guard/display.js'
import type { Workspace } from '../../guard/doors.js'
import {
  acceptApproval,
  approveRequest,
  denyRequest,
  listRequests,
  type PendingRequest,
  readPrivateKey,
  rowsOf,
} from '../../guard/operator.js'
import { textOrFile } from '../arguments.js'
import { type Command, define } from '../command.js'
import { paint, print, table } from '../output.js'
import { keyContent } from './key-files.js'
import { registerWebhook } from './requests-webhook.js'

export function register(program: Command): void {
  const requests = define(program, 'requests', 'see, approve or deny what agents have asked for', [
    'requests list',
    'requests approve 3f9c2a71b0d4',
  ])

  define(requests, 'list', 'show the requests that wait for approval', ['requests list', 'requests list --all --json'])
    .option('--all', 'also those of the last hour that were approved, denied or used')
    .runsInWorkspace(async (workspace, options) => {
      const found = await listRequests(workspace, options)
      print(options, found, () =>
        found.length === 0 ? ['No request waits.'] : found.flatMap((each) => [...describe(workspace, each), '']),
      )
    })

  define(requests, 'approve', 'let one request through, once', [
    'requests approve 3f9c2a71b0d4',
    'requests approve 3f9c2a71b0d4 --key approver.jwk',
    'requests approve --signed approval.txt',
  ])
    .argument('[id]', 'as "requests list" or the refusal shows it')
    .option('--key <file>', "approve with this private key (default: this machine's approver key)")
    .option('--signed <approval>', 'count an approval that was signed elsewhere: the text, a file or -')
    .runsInWorkspace(async (workspace, options, id) => {
      const { key, signed } = options
      if (signed === undefined ? id === undefined : (id ?? key) !== undefined) {
        throw invalidInput("Give a request's id, or else only --signed", 'See the ids: capchain requests list')
      }
      const signer = key === undefined ? undefined : readPrivateKey(keyContent(key))
      const request = await (signed === undefined
        ? approveRequest(workspace, id as string, signer)
        : acceptApproval(workspace, textOrFile(signed)))
      const next =
        request.state === 'approved' ? 'It is granted when the agent tries again.' : 'It needs more approvers.'
      print(options, request, () => [...describe(workspace, request), next])
    })

  define(requests, 'deny', 'refuse one request, and its repeats until it lapses', [
    'requests deny 3f9c2a71b0d4 --reason "use the staging copy"',
  ])
    .argument('<id>', 'as "requests list" or the refusal shows it')
    .option('--reason <text>', 'the agent is told this')
    .runsInWorkspace(async (workspace, options, id) => {
      const request = await denyRequest(workspace, id, options.reason)
      print(options, request, () => describe(workspace, request))
    })

  registerWebhook(requests)
}

function describe(workspace: Workspace, request: PendingRequest): string[] {
  const { terms, state } = request
  const rows = rowsOf(workspace, request).map(([name, value]) => [`  ${name}`, value])
  const lapse = state === 'pending' ? `, lapses in ${formatDuration(terms.expires - workspace.now())}` : ''
  return [`${paint('bold', terms.id)}  ${printable(state + lapse)}`, ...table(rows)]
}
