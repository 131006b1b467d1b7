import { formatDuration, formatTime, parseDuration } from '../../core/duration.js'
import { invalidInput } from '../../core/errors.js'
import { formatRule } from '../../core/rules/rule-text.js'
import { printable } from '../../guard/display.js'
import { decide } from '../../guard/doors.js'
import { loadClaimGranting, loadClaimRevoking, loadHeldRights, loadOutbox } from '../../guard/lazy.js'
import { type ClaimRevoked, type HeldToken, refreshRevocations } from '../../guard/operator.js'
import { HOOK_HINT } from '../../hosts/common/reply.js'
import { callOfQuestion } from '../../hosts/question.js'
import { attributesOf, collect, contextOf, jsonArgument } from '../arguments.js'
import { type Command, define } from '../command.js'
import { timeLeft } from '../describe-chain.js'
import { paint, print, printDecision, printPlain, shortId } from '../output.js'

export function register(program: Command): void {
  const claims = define(program, 'claims', 'check, grant, take back and list what an agent may do', [
    'claims grant --agent agent-123 --claim scope:write --resource "memory:*"',
    'claims check --agent agent-123 --resource memory:patterns --action write',
  ])

  define(claims, 'check', 'may the agent do this? Spends nothing; exits 0 for yes and 2 for no', [
    'claims check --agent coder-1 --resource file:src/cart.ts --action write',
    'claims check --agent agent-123 --tool swarm_init',
    `claims check --agent main --tool Bash --input '{"command":"npm test"}'`,
  ])
    .option('--agent <id>', 'who would do it', { required: true })
    .option('--resource <resource>', 'to what; a file is relative to the workspace')
    .option('--action <scope>', 'read, write, execute or admin')
    .option('--tool <name>', 'a tool call, in place of a resource')
    .option('--input <json>', "the tool's arguments")
    .option('--context <key:value>', 'the context of the call (repeatable)', { parse: collect })
    .option('--auto-deny', 'refuse what cannot be told; a check never asks, so this is always on')
    .runsInWorkspace(async (workspace, options) => {
      const { agent, resource, action, tool } = options
      const input = options.input === undefined ? undefined : jsonArgument(options.input, '--input')
      const question = { agent, resource, action, tool, input, context: contextOf(options.context) }
      const decision = await decide(workspace, await callOfQuestion(workspace, question))
      printDecision(options, decision, () => [`${paint('green', 'allowed')}: ${printable(decision.reason)}`])
    })

  define(claims, 'evaluate', 'as check, with JSON in and out', [
    `claims evaluate --request '{"agent":"agent-123","tool":"swarm_init"}'`,
  ])
    .option(
      '--request <json>',
      "{agent, tool, input?, context?}, {agent, resource, action}, or a host's permission request; or a file, or -",
      { required: true },
    )
    .option('--auto-deny', 'as for check')
    .runsInWorkspace(async (workspace, { request }) => {
      if (/^\s*(?:\$|$)/.test(request)) throw invalidInput('--request holds no request', HOOK_HINT)
      const decision = await decide(workspace, await callOfQuestion(workspace, jsonArgument(request, '--request')))
      printDecision({ json: true }, decision, () => [])
    })

  define(claims, 'grant', 'give claims as an expiring token', [
    'claims grant --agent agent-123 --claim scope:write --resource "memory:*"',
    'claims grant --agent agent-123 --claim scope:admin --claim capability:swarm_create --ttl 10m',
  ])
    .option('--agent <id>', 'who gets them; a new id makes a new agent', { required: true })
    .option('--claim <claim>', 'scope:, capability:, resource:, role: or context: (repeatable)', {
      parse: collect,
      required: true,
    })
    .option('--resource <resource>', 'bind the scopes to this (repeatable)', { parse: collect })
    .option('--from <agent>', 'who gives them (default: the nearest superior that can, else the root)')
    .option('--ttl <duration>', "how long they last (default: the role's, or 1h)", { parse: parseDuration })
    .option('--task <id>', 'the task that they are for')
    .option('--attr <name=value>', "state an attribute for the policy's conditions (repeatable)", { parse: collect })
    .runsInWorkspace(async (workspace, options) => {
      const { agent, from, ttl, task, claim: claims, resource: resources } = options
      const request = { agent, from, ttl, task, claims, resources, attributes: attributesOf(options.attr) }
      await refreshRevocations(workspace)
      const { chain, resolved } = await (await loadClaimGranting()).grantClaims(workspace, request)
      const { leaf, expires } = chain
      const giver = resolved.parent?.agent.id
      const granted = leaf.allow.flatMap(formatRule)
      const token = { agent: leaf.agent, id: leaf.id, from: giver, expires: formatTime(expires), claims: granted }
      printPlain(options, token, () => [
        `Granted to ${leaf.agent} by ${giver ?? 'the root'} for ${formatDuration(expires - leaf.notBefore)} (token ${shortId(leaf.id)}):`,
        ...granted.map((claim) => `  ${claim}`),
      ])
    })

  define(claims, 'revoke', 'take one claim from an agent and all below it, and leave the others', [
    'claims revoke --agent agent-123 --claim scope:admin',
    'claims revoke --agent coder-1 --claim scope:write --resource "file:docs/**"',
  ])
    .option('--agent <id>', 'whom to take it from', { required: true })
    .option('--claim <claim>', 'a claim, or a rule (repeatable)', { parse: collect, required: true })
    .option('--resource <resource>', 'take a scope on this resource only')
    .option('--reason <text>', 'for the audit log')
    .runsInWorkspace(async (workspace, options) => {
      const { revokeClaims } = await loadClaimRevoking()
      const revoked = await revokeClaims(
        workspace,
        options.agent,
        options.claim.map((claim) => boundTo(claim, options.resource)),
        options.reason,
      )
      const delivery = await (await loadOutbox()).deliver(workspace)
      const { describeDelivery } = await import('./revoke.js')
      const held = revoked.some(({ takenFrom }) => takenFrom.length > 0)
      printPlain(options, { agent: options.agent, held, revoked, delivery }, () => [
        ...revoked.map(describeTaken),
        ...describeDelivery(delivery),
      ])
    })

  define(claims, 'list', "list an agent's claims, token by token", ['claims list --agent agent-123'])
    .option('--agent <id>', 'whose; "main" is the main agent of the session at work', { required: true })
    .runsInWorkspace(async (workspace, options) => {
      const held = await (await loadHeldRights()).listClaims(workspace, options.agent)
      print(options, held, () => [
        paint('bold', held.ended === undefined ? held.label : `${held.label} holds nothing. ${held.ended}.`),
        ...held.tokens.flatMap(describeToken),
      ])
    })
}

const describeTaken = ({ agent, claim, takenFrom }: ClaimRevoked): string =>
  takenFrom.length > 0
    ? `Took ${claim} from ${takenFrom.join(', ')}`
    : `${agent} never held ${claim}, or has lost it already`

function boundTo(claim: string, resource: string | undefined): string {
  if (resource === undefined) return claim
  if (claim.startsWith('scope:')) return `${claim.slice('scope:'.length)} ${resource}`
  throw invalidInput(`--resource goes with a scope, not with ${claim}`)
}

function describeToken({
  id,
  from = 'the root',
  expires,
  claims,
  revoked_claims,
  rights,
  budget,
}: HeldToken): string[] {
  const uses = budget ? `, ${budget.left} of ${budget.limit} uses left` : ''
  const given = id === '' ? 'token to be issued' : `token ${shortId(id)}`
  const allowed = [
    ...claims.filter((claim) => /^(?:role|context):/.test(claim)),
    ...rights.allow.map(({ rule, within }) => [rule, ...within.map((rules) => rules.join(' or '))].join(', within ')),
  ]
  const taken = [
    ...rights.deny.map(({ rule, isRevoked }) => `${isRevoked ? 'revoked' : 'deny'} ${rule}`),
    ...revoked_claims.filter((claim) => !claim.includes(' ')).map((claim) => `revoked ${claim}`),
  ]
  return [
    `  ${given} from ${printable(from)}, ${timeLeft(expires)}${uses}`,
    ...allowed.map((line) => `    ${printable(line)}`),
    ...taken.map((line) => paint('dim', `    ${line}`)),
  ]
}
