import { generateKey } from '../../core/crypto/keys.js'
import { formatTime } from '../../core/duration.js'
import { invalidInput } from '../../core/errors.js'
import { type Chain, inspect } from '../../core/format/chain.js'
import type { Workspace } from '../../guard/doors.js'
import { loadExchange, loadTokens } from '../../guard/lazy.js'
import { type ExchangeOptions, readPublicKey } from '../../guard/operator.js'
import { textOrFile } from '../arguments.js'
import { type Command, define } from '../command.js'
import { print } from '../output.js'
import { keyContent } from './key-files.js'

export function registerExchange(token: Command): void {
  define(token, 'exchange', "trade a person's OpenID Connect ID token for a token that acts for them", [
    'token exchange id-token.jwt --agent lead',
    'token exchange - --agent lead --url https://capchain.example.com',
  ])
    .argument('<file>', 'a file with the ID token, or - for standard input')
    .option('--agent <id>', "who gets it; without --url, this person's live agent is renewed", { required: true })
    .option('--role <role>', "one of the person's roles (default: the first in the policy)")
    .option('--audience <name>', 'hold only at this verifier')
    .option('--holder <key>', "the agent's own public key, or its file, so that no private key is made or kept here")
    .option('--url <url>', "ask this service, in place of this workspace's policy and root")
    .runsInWorkspace(async (workspace, options, file) => {
      const idToken = textOrFile(file).trim()
      if (idToken === file) throw invalidInput('There is no such file', 'An ID token is a secret: give a file, or -.')
      const { agent, role, audience, url } = options
      const holder = options.holder === undefined ? undefined : readPublicKey(keyContent(options.holder))
      const wanted = { agent, role, audience, holder }
      const { token, leaf, person, expires } = await (url === undefined ? here : at(url))(workspace, idToken, wanted)
      print(options, { agent, id: leaf.id, role: leaf.role, person, expires: formatTime(expires), token }, () => [
        token,
      ])
    })
}

type Exchange = (workspace: Workspace, idToken: string, wanted: ExchangeOptions & { agent: string }) => Promise<Chain>

const here: Exchange = async (workspace, idToken, wanted) =>
  (await (await loadExchange()).exchange(workspace, idToken, wanted)).chain

/** The key is made here, so the service never has it. */
const at =
  (url: string): Exchange =>
  async (workspace, idToken, { agent, holder, ...wanted }) => {
    const { exchangeAt } = await import('../../list-client/exchange.js')
    if (holder !== undefined) return inspect(await exchangeAt(url, idToken, { ...wanted, holder }))
    const [{ Holder }, { importToken, ownKeyOf }] = [await import('../../core/mint/holder.js'), await loadTokens()]
    const key = ownKeyOf(workspace, agent) ?? generateKey()
    const held = Holder.from(await exchangeAt(url, idToken, { ...wanted, holder: key.publicKey }), { key })
    importToken(workspace, held, agent)
    return held.chain
  }
