import { type Decision, refusalOf } from '../../core/decision.js'
import { formatDuration, formatTime, parseDuration } from '../../core/duration.js'
import { inspect } from '../../core/format/chain.js'
import { parseRule } from '../../core/rules/rule-text.js'
import { printable } from '../../guard/display.js'
import { verifyToken } from '../../guard/doors.js'
import { loadGrant, loadRenew } from '../../guard/lazy.js'
import { readPublicKey, refreshRevocations } from '../../guard/operator.js'
import { attributesOf, collect, contextOf, count, TOKEN_HELP, textOrFile } from '../arguments.js'
import { type Command, define, type GlobalOptions, withWorkspace } from '../command.js'
import { describeChain, drawChain } from '../describe-chain.js'
import { paint, print, printDecision, shortId } from '../output.js'
import { keyContent } from './key-files.js'
import { registerExchange } from './token-exchange.js'
import { registerTransfers } from './token-transfer.js'

const NO_PROOF = 'This proves nothing about who presents it.'

export function register(program: Command): void {
  const token = define(program, 'token', 'mint, read and check tokens', [
    'token mint --agent lead --role main',
    'token inspect lead.token',
  ])

  define(token, 'mint', "print a new token, and keep the agent's key in the store", [
    'token mint --agent lead --allow "read,write file:**" --ttl 8h',
    'token mint --agent coder-1 --from lead --allow "write file:src/**" --ttl 15m --task T-7',
  ])
    .option('--agent <id>', 'who gets it', { required: true })
    .option('--from <agent>', 'who gives it (default: the root)')
    .option('--role <role>', 'give this role of the policy')
    .option('--type <type>', 'give the role that matches this type of agent')
    .option('--attr <name=value>', "state an attribute for the policy's conditions (repeatable)", { parse: collect })
    .option('--allow <rule>', 'allow this (repeatable)', { parse: collect })
    .option('--deny <rule>', 'deny this in every token of the agent (repeatable)', { parse: collect })
    .option('--ttl <duration>', "how long it lasts (default: the role's, or 1h)", { parse: parseDuration })
    .option('--task <id>', 'the task that it is for')
    .option('--context <key:value>', 'hold only in this context (repeatable)', { parse: collect })
    .option('--audience <name>', 'hold only at this verifier')
    .option('--max-uses <n>', 'calls allowed, shared with all below', { parse: count })
    .option('--max-depth <n>', 'levels of delegation that may follow', { parse: count })
    .option('--holder <key>', "the agent's own public key, or its file, so that no private key is made or kept here")
    .runsInWorkspace(async (workspace, options) => {
      const { grant } = await loadGrant()
      await refreshRevocations(workspace)
      const { chain } = await grant(workspace, {
        ...options,
        isNew: true,
        attributes: attributesOf(options.attr),
        allow: options.allow?.map(parseRule),
        deny: options.deny?.map((await import('../../policy/meant-rule.js')).denyOf),
        context: contextOf(options.context),
        holder: options.holder === undefined ? undefined : readPublicKey(keyContent(options.holder)),
      })
      const { agent, id, allow } = chain.leaf
      print(options, { agent, id, expires: formatTime(chain.expires), token: chain.token }, () => [chain.token])
      const note = allow.length === 0 ? ' It allows nothing: add --role or --allow.' : ''
      const life = formatDuration(chain.expires - workspace.now())
      if (process.stderr.isTTY) console.error(printable(`Minted ${shortId(id)} for ${agent}, for ${life}.${note}`))
    })

  registerExchange(token)

  define(token, 'renew', "make an agent's token last longer, and print the new one", [
    'token renew --agent worker-1 --ttl 1h',
  ])
    .option('--agent <id>', 'whose first live token', { required: true })
    .option('--ttl <duration>', "how long it lasts from now (default: the role's, or 1h)", { parse: parseDuration })
    .runsInWorkspace(async (workspace, options) => {
      const { renew } = await loadRenew()
      await refreshRevocations(workspace)
      const { agent, id, token, chain } = await renew(workspace, options.agent, options.ttl)
      print(options, { agent, id, expires: formatTime(chain.expires), token }, () => [token])
    })

  define(token, 'inspect', 'show each link of a token; needs no key and no workspace', [
    'token inspect lead.token',
    'token export --agent lead | capchain token inspect -',
  ])
    .argument('<token>', TOKEN_HELP)
    .runs(async (options, argument) => {
      const text = textOrFile(argument)
      const chain = inspect(text)
      const { authorized, code, reason } = await verdictOn(options, text)
      const verdict = authorized
        ? paint('green', `Verifies here. ${NO_PROOF}`)
        : paint('red', `Does not verify here: ${code}: ${reason}`)
      print(options, { ...describeChain(chain), verifies: authorized, code, reason }, () => [
        ...drawChain(chain),
        verdict,
      ])
    })

  define(token, 'verify', "check a token's chain, expiry and revocation; exits 0 for yes and 2 for no", [
    'token verify lead.token',
  ])
    .argument('<token>', TOKEN_HELP)
    .runs(async (options, argument) => {
      const decision = await verdictOn(options, textOrFile(argument))
      printDecision(options, decision, () => [paint('green', decision.reason)])
    })

  registerTransfers(token)
}

const verdictOn = (options: GlobalOptions, text: string): Promise<Decision> =>
  withWorkspace(options, async (workspace): Promise<Decision> => {
    await refreshRevocations(workspace)
    // An edit of the policy can end a person's token.
    if (inspect(text).person) await workspace.policyOrLastGood()
    const { leaf, person } = verifyToken(workspace, text).chain
    const { agent, id } = leaf
    return {
      authorized: true,
      code: 'allowed',
      reason: `The token of ${agent} is valid. ${NO_PROOF}`,
      agent,
      person,
      link: id,
    }
  }).catch(refusalOf)
