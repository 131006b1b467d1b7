import { type Command, Option } from 'commander'
import { inspect } from '../../core/chain.js'
import { type Decision, refusalOf } from '../../core/decision.js'
import { formatDuration, formatTime, parseDuration } from '../../core/duration.js'
import { invalidInput } from '../../core/errors.js'
import { Holder } from '../../core/holder.js'
import { parseRule } from '../../core/rule-text.js'
import { verifyToken } from '../../guard/holdings.js'
import { printable } from '../../guard/printable.js'
import { holdersOf, importToken } from '../../guard/tokens.js'
import { attributesOf, collect, contextOf, count, jsonArgument, textOrFile } from '../arguments.js'
import { action, define, type GlobalOptions, inWorkspace, openWorkspace } from '../command.js'
import { describeChain, drawChain } from '../describe-chain.js'
import { paint, print, printDecision, shortId } from '../output.js'

const TOKEN = 'the text, a file, or - for standard input'
const NO_PROOF = 'This proves nothing about who presents it.'

export function register(program: Command): void {
  const token = define(program, 'token', 'mint, read and check tokens', [
    'token mint --agent lead --role main',
    'token inspect lead.token',
  ])
  for (const add of [addMint, addInspect, addVerify, addExport, addImport, addPresent]) add(token)
}

interface MintOptions {
  readonly agent: string
  readonly from?: string
  readonly role?: string
  readonly type?: string
  readonly attr?: string[]
  readonly allow?: string[]
  readonly deny?: string[]
  readonly ttl?: number
  readonly task?: string
  readonly context?: string[]
  readonly audience?: string
  readonly maxUses?: number
  readonly maxDepth?: number
  readonly holder?: string
}

function addMint(token: Command): void {
  define(token, 'mint', "print a new token, and keep the agent's key in the store", [
    'token mint --agent lead --allow "read,write file:**" --ttl 8h',
    'token mint --agent coder-1 --from lead --allow "write file:src/**" --ttl 15m --task T-7',
  ])
    .requiredOption('--agent <id>', 'who gets it')
    .option('--from <agent>', 'who gives it (default: the root)')
    .option('--role <role>', 'give this role of the policy')
    .option('--type <type>', 'give the role that matches this type of agent')
    .option('--attr <name=value>', "state an attribute for the policy's conditions (repeatable)", collect)
    .option('--allow <rule>', 'allow this (repeatable)', collect)
    .option('--deny <rule>', 'deny this in every token of the agent (repeatable)', collect)
    .option('--ttl <duration>', "how long it lasts (default: the role's, or 1h)", (text) => parseDuration(text))
    .option('--task <id>', 'the task that it is for')
    .option('--context <key:value>', 'hold only in this context (repeatable)', collect)
    .option('--audience <name>', 'hold only at this verifier')
    .option('--max-uses <n>', 'calls allowed, shared with all below', count)
    .option('--max-depth <n>', 'levels of delegation that may follow', count)
    .option('--holder <key>', "the agent's own public key, so that no private key is made or kept here")
    .action(
      inWorkspace<MintOptions>(async (workspace, options) => {
        const { grant } = await import('../../guard/grant.js')
        const { chain } = await grant(workspace, {
          ...options,
          founding: true,
          attributes: attributesOf(options.attr),
          allow: options.allow?.map(parseRule),
          deny: options.deny?.map(parseRule),
          context: contextOf(options.context),
          holder: options.holder && textOrFile(options.holder).trim(),
        })
        const { agent, id, allow } = chain.leaf
        print(options, { agent, id, expires: formatTime(chain.expires), token: chain.token }, () => [chain.token])
        const note = allow.length === 0 ? ' It allows nothing: add --role or --allow.' : ''
        const life = formatDuration(chain.expires - workspace.now())
        if (process.stderr.isTTY) console.error(printable(`Minted ${shortId(id)} for ${agent}, for ${life}.${note}`))
      }),
    )
}

function verdictOn(options: GlobalOptions, text: string): Decision {
  try {
    const workspace = openWorkspace(options)
    try {
      const { agent, id } = verifyToken(workspace, text).chain.leaf
      return {
        authorized: true,
        code: 'allowed',
        reason: `The token of ${agent} is valid. ${NO_PROOF}`,
        agent,
        link: id,
      }
    } finally {
      workspace.close()
    }
  } catch (error) {
    return refusalOf(error)
  }
}

function addInspect(token: Command): void {
  define(token, 'inspect', 'show each link of a token; needs no key and no workspace', [
    'token inspect lead.token',
    'token export --agent lead | capchain token inspect -',
  ])
    .argument('<token>', TOKEN)
    .action(
      action((options, argument) => {
        const text = textOrFile(argument)
        const chain = inspect(text)
        const { authorized, code, reason } = verdictOn(options, text)
        const verdict = authorized
          ? paint('green', `Verifies here. ${NO_PROOF}`)
          : paint('red', `Does not verify here: ${code}: ${reason}`)
        print(options, { ...describeChain(chain), verifies: authorized, code, reason }, () => [
          ...drawChain(chain),
          verdict,
        ])
      }),
    )
}

function addVerify(token: Command): void {
  define(token, 'verify', "check a token's chain, expiry and revocation; exits 0 for yes and 2 for no", [
    'token verify lead.token',
  ])
    .argument('<token>', TOKEN)
    .action(
      action((options, argument) => {
        const decision = verdictOn(options, textOrFile(argument))
        printDecision(options, decision, () => [paint('green', decision.reason)])
      }),
    )
}

interface Choice {
  readonly agent: string
  readonly id?: string
}

const choosing = (command: Command): Command =>
  command
    .requiredOption('--agent <id>', 'whose token')
    .option('--id <token id>', 'which one, if it holds several (default: its first)')

function chosen(holders: readonly Holder[], { agent, id = '' }: Choice): Holder {
  const holder = holders.find((each) => each.id.startsWith(id))
  if (holder) return holder
  throw invalidInput(`${agent} holds no live token ${id}`, 'See its tokens with: capchain claims list')
}

function addExport(token: Command): void {
  choosing(
    define(token, 'export', "print an agent's current token", [
      'token export --agent lead',
      'token export --agent lead --credential > lead.secret',
    ]),
  )
    .addOption(
      new Option('--credential', 'with its private key: a secret, which lets anyone act as the agent').conflicts('jwt'),
    )
    .option('--jwt', 'as a standard JWT that lives a few minutes and cannot be revoked')
    .option('--audience <name>', "the JWT's audience")
    .action(
      inWorkspace<Choice & { credential?: boolean; jwt?: boolean; audience?: string }>(async (workspace, options) => {
        const holder = chosen(await holdersOf(workspace, options.agent), options)
        const { agent, id } = holder
        const [form, text] = options.credential ? ['credential', holder.credential] : ['token', holder.token]
        if (options.credential) {
          const entry = {
            event: 'operator',
            decision: 'grant',
            reason: 'Exported a credential',
            agent,
            link: id,
          } as const
          workspace.store.db.transaction(() => workspace.record(entry))
        }
        print(options, { agent, id, expires: formatTime(holder.chain.expires), [form]: text }, () => [text])
      }),
    )
}

function addImport(token: Command): void {
  define(token, 'import', 'keep a token that was minted elsewhere, to present or check it here', [
    'token import worker.secret',
    'token import worker.token --key worker.jwk',
  ])
    .argument('<token>', `a credential, or a token with --key: ${TOKEN}`)
    .option('--key <file>', "the holder's private key")
    .option('--agent <id>', "keep it under this name (default: the token's own)")
    .action(
      inWorkspace<{ key?: string; agent?: string }>((workspace, options, argument) => {
        const holder = Holder.from(textOrFile(argument))
        const { agent = holder.agent } = options
        const imported = importToken(workspace, holder, agent)
        const line = imported ? `Imported ${shortId(holder.id)} for ${agent}` : `${shortId(holder.id)} is here already`
        print(options, { agent, id: holder.id, imported }, () => [printable(line)])
      }),
    )
}

function addPresent(token: Command): void {
  const example = `token present --agent worker --audience files --request '{"scope":"read","resource":"file:/srv/a.txt"}'`
  choosing(
    define(token, 'present', 'sign one request for one audience; the result is accepted once, within a minute', [
      example,
    ]),
  )
    .requiredOption('--audience <name>', 'the verifier that it is for')
    .requiredOption('--request <json>', 'the call, exactly as the verifier will see it')
    .action(
      inWorkspace<Choice & { audience: string; request: string }>(async (workspace, options) => {
        const holder = chosen(await holdersOf(workspace, options.agent), options)
        const presentation = await holder.present({
          audience: options.audience,
          request: jsonArgument(options.request, '--request'),
        })
        print(options, { presentation }, () => [presentation])
      }),
    )
}
