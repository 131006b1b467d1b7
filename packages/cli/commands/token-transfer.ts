import { formatTime } from '../../core/duration.js'
import { invalidInput } from '../../core/errors.js'
import type { Holder } from '../../core/mint/holder.js'
import type { Workspace } from '../../guard/doors.js'
import { loadJwt, loadTokens } from '../../guard/lazy.js'
import { readPrivateKey, refreshRevocations } from '../../guard/operator.js'
import { jsonArgument, TOKEN_HELP, textOrFile } from '../arguments.js'
import { type Command, define, type OptionsOf } from '../command.js'
import { print, printPlain, shortId } from '../output.js'
import { keyContent } from './key-files.js'

const choosing = (command: Command) =>
  command
    .option('--agent <id>', 'whose token', { required: true })
    .option('--id <token id>', 'which one, if it holds several (default: its first)')

async function chosenHolder(workspace: Workspace, { agent, id = '' }: OptionsOf<typeof choosing>): Promise<Holder> {
  const holders = await (await loadTokens()).holdersOf(workspace, agent)
  const holder = holders.find((each) => each.id.startsWith(id))
  if (holder) return holder
  throw invalidInput(`${agent} holds no live token ${id}`, 'See its tokens with: capchain claims list')
}

export function registerTransfers(token: Command): void {
  choosing(
    define(token, 'export', "print an agent's current token", [
      'token export --agent lead',
      'token export --agent lead --credential > lead.secret',
    ]),
  )
    .option('--credential', 'with its private key: a secret, which lets anyone act as the agent', { conflicts: 'jwt' })
    .option('--jwt', 'as a standard JWT that lives a few minutes and cannot be revoked')
    .option('--audience <name>', "the JWT's audience")
    .option('--ttl <duration>', "the JWT's life (default: 2m; at most 5m)")
    .runsInWorkspace(async (workspace, options) => {
      if (options.jwt) {
        const jwt = await (await loadJwt()).exportJwt(workspace, options.agent, options)
        return print(options, { jwt }, () => [jwt])
      }
      if (options.audience !== undefined || options.ttl !== undefined) {
        throw invalidInput('--audience and --ttl go with --jwt', 'To narrow a token, mint one below it with --from.')
      }
      const holder = await chosenHolder(workspace, options)
      const { agent, id } = holder
      const [form, text] = options.credential ? ['credential', holder.credential] : ['token', holder.token]
      if (options.credential) {
        workspace.record({ event: 'operator', decision: 'grant', reason: 'Exported a credential', agent, link: id })
      }
      print(options, { agent, id, expires: formatTime(holder.chain.expires), [form]: text }, () => [text])
    })

  define(token, 'import', 'keep a token that was minted elsewhere, to present or check it here', [
    'token import worker.secret',
    'token import worker.token --key worker.jwk',
  ])
    .argument('<token>', `a credential, or a token with --key: ${TOKEN_HELP}`)
    .option('--key <file>', "the holder's private key")
    .option('--agent <id>', "keep it under this name (default: the token's own)")
    .runsInWorkspace(async (workspace, options, argument) => {
      const key = options.key === undefined ? undefined : readPrivateKey(keyContent(options.key))
      const { Holder } = await import('../../core/mint/holder.js')
      const holder = Holder.from(textOrFile(argument), { key })
      const { agent = holder.agent } = options
      await refreshRevocations(workspace)
      const imported = (await loadTokens()).importToken(workspace, holder, agent)
      const line = imported ? `Imported ${shortId(holder.id)} for ${agent}` : `${shortId(holder.id)} is here already`
      printPlain(options, { agent, id: holder.id, imported }, () => [line])
    })

  const example = `token present --agent worker --audience files --request '{"scope":"read","resource":"file:/srv/a.txt"}'`
  choosing(
    define(token, 'present', 'sign one request for one audience; the result is accepted once, within a minute', [
      example,
    ]),
  )
    .option('--audience <name>', 'the verifier that it is for', { required: true })
    .option('--request <json>', 'the call, exactly as the verifier will see it', { required: true })
    .runsInWorkspace(async (workspace, options) => {
      const holder = await chosenHolder(workspace, options)
      const presentation = await holder.present({
        audience: options.audience,
        request: jsonArgument(options.request, '--request'),
      })
      print(options, { presentation }, () => [presentation])
    })
}
