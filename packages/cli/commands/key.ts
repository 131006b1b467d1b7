import fs from 'node:fs'
import path from 'node:path'
import { generateKey } from '../../core/crypto/keys.js'
import { KEY_PURPOSES, type KeyPurpose, toJwks } from '../../core/crypto/trust.js'
import { parseDuration } from '../../core/duration.js'
import { invalidInput } from '../../core/errors.js'
import { printable } from '../../guard/display.js'
import { locate, type Workspace } from '../../guard/doors.js'
import { loadOutbox } from '../../guard/lazy.js'
import {
  ensureKey,
  finishRotation,
  KEY_FORMATS,
  type KeyFormat,
  listKeys,
  ownJwks,
  type Rotated,
  type Rotation,
  readPrivateKey,
  readPublicKey,
  recordKey,
  rotateKey,
  trustKeys,
  untrustKey,
  writeKey,
} from '../../guard/operator.js'
import { type Command, define, type GlobalOptions, withWorkspace } from '../command.js'
import { print } from '../output.js'
import { commandsElsewhere, describeKeys, describeRotation } from './key-describe.js'
import { keyContent, writeKeyFile } from './key-files.js'

interface Options extends GlobalOptions {
  readonly purpose?: KeyPurpose
  readonly format?: KeyFormat | 'jwks'
  readonly output?: string
  readonly overlap?: string
  readonly private?: boolean
}

const SOURCE = 'a file, - for standard input, or the text'
const OVERLAP = [
  '--overlap <duration>',
  'how long the old key still verifies (default: 1d, or while its tokens live)',
] as const

/** A rotation that was cut short is finished first. */
const withKeys =
  <Rest extends unknown[]>(action: (workspace: Workspace, ...rest: Rest) => void | Promise<void>) =>
  (workspace: Workspace, ...rest: Rest) => {
    finishRotation(workspace)
    return action(workspace, ...rest)
  }

export function register(program: Command): void {
  const key = define(program, 'key', "make, list, rotate and share this machine's keys, and trust others'", [
    'key list',
    'key rotate --purpose root',
  ])

  define(key, 'new', "make a holder's or approver's own key in a file, or a workspace key, and print its public half", [
    'key new --output worker.jwk',
    'key new --purpose approver',
  ])
    .option('--output <file>', 'a new file for the private key (default: one under CAPCHAIN_HOME)')
    .option('--format <format>', 'of that file', { choices: KEY_FORMATS })
    .option('--purpose <purpose>', "make the workspace's key for this purpose instead", {
      choices: KEY_PURPOSES,
      conflicts: ['output', 'format'],
    })
    .runs((options) => (options.purpose ? newWorkspaceKey(options, options.purpose) : newFileKey(options)))

  define(key, 'list', "list this machine's keys and the trusted ones", ['key list']).runsInWorkspace(
    withKeys((workspace, options) => {
      const keys = listKeys(workspace)
      print(options, keys, () => describeKeys(keys))
    }),
  )

  define(key, 'import', 'sign with a private key from elsewhere; the one in use is rotated out', [
    'key import root.pem --purpose root',
  ])
    .argument('<key>', `a JWK, PEM or seed: ${SOURCE}`)
    .option('--purpose <purpose>', 'what it signs', { choices: KEY_PURPOSES, default: 'root' })
    .option(...OVERLAP)
    .runsInWorkspace(
      withKeys((workspace, options, source) => rotate(workspace, options, { key: readPrivateKey(keyContent(source)) })),
    )
    // A seed may start with a hyphen, and the usage error would quote it.
    .allowUnknownOption()

  define(key, 'export', "print this machine's public keys as a JWKS, or one key", [
    'key export > trust.json',
    'key export --purpose jwt > jwks.json',
    'key export --purpose root --format pem',
    'key export --purpose root --private --output root.jwk',
  ])
    .option('--purpose <purpose>', 'only this purpose (default: all in a JWKS, else root)', { choices: KEY_PURPOSES })
    .option('--format <format>', 'default: jwks, or jwk with --private', { choices: ['jwks', ...KEY_FORMATS] })
    .option('--private', 'with the private half: a secret, which lets anyone sign as this workspace')
    .option('--output <file>', 'a new file (default: standard output)')
    .runsInWorkspace(
      withKeys(async (workspace, options) => {
        const { output, format = options.private ? 'jwk' : 'jwks' } = options
        const text = format === 'jwks' ? await jwksText(workspace, options) : keyText(workspace, options, format)
        if (output !== undefined) writeKeyFile(output, text, options.private === true)
        const isJson = format.startsWith('jwk')
        const value = output === undefined ? (isJson ? JSON.parse(text) : { [format]: text }) : { file: output }
        print(options, value, () => [output === undefined ? text : printable(`Wrote ${output}`)])
      }),
    )

  define(key, 'rotate', 'replace a key, and let the old one verify for a while, so that live tokens survive', [
    'key rotate --purpose root --overlap 7d',
    'key rotate --purpose root --compromised',
  ])
    .option('--purpose <purpose>', 'which key', { choices: KEY_PURPOSES, default: 'root' })
    .option(...OVERLAP, { conflicts: 'compromised' })
    .option('--compromised', 'revoke the old key at once, with every token that it signed')
    .runsInWorkspace(withKeys((workspace, options) => rotate(workspace, options, { compromised: options.compromised })))

  define(key, 'trust', "trust the keys in another workspace's trust.json, or one key for one purpose", [
    'key trust ../other/.capchain/trust.json',
    'key trust alice.pem --purpose approver',
  ])
    .argument('<keys>', `a JWKS, JWK, PEM or public key: ${SOURCE}`)
    .option('--purpose <purpose>', 'what a single key is trusted for; of a trust.json, take only these', {
      choices: KEY_PURPOSES,
    })
    .allowUnknownOption()
    .runsInWorkspace(
      withKeys((workspace, options, source) => {
        const keys = trustKeys(workspace, keyContent(source), options.purpose)
        print(options, keys, () => describeKeys(keys))
      }),
    )
  define(key, 'untrust', "stop trusting another's key, or end an old key's overlap now", ['key untrust alice.pem'])
    .argument('<key>', `a public key: ${SOURCE}`)
    .allowUnknownOption()
    .runsInWorkspace(
      withKeys((workspace, options, source) => {
        const ended = untrustKey(workspace, readPublicKey(keyContent(source)))
        print(options, ended, () => [`The ${ended.purpose} key ${ended.key} is no longer trusted.`])
      }),
    )
}

function newFileKey(options: Options): void {
  const key = generateKey()
  const format = (options.format ?? 'jwk') as KeyFormat
  const file = options.output ?? path.join(holdersFolder(), `${key.publicKey}.${format}`)
  writeKeyFile(file, writeKey(key, format), true)
  print(options, { key: key.publicKey, file }, () => [key.publicKey])
  if (!options.json) console.error(printable(`The private key is in ${file}`))
}

/** Where no agent can read. */
function holdersFolder(): string {
  const folder = path.join(locate({ workspace: '.' }).stateHome, 'holders')
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 })
  return folder
}

const newWorkspaceKey = (options: Options, purpose: KeyPurpose): Promise<void> =>
  withWorkspace(options, (workspace) => {
    if (workspace.keyring.find(purpose)) {
      throw invalidInput(`There is a ${purpose} key already`, `To replace it: capchain key rotate --purpose ${purpose}`)
    }
    const { publicKey } = ensureKey(workspace, purpose)
    print(options, { key: publicKey, purpose }, () => [publicKey])
  })

async function rotate(workspace: Workspace, options: Options, rotation: Rotation): Promise<void> {
  const overlap = options.overlap === undefined ? undefined : parseDuration(options.overlap)
  const rotated = await rotateKey(workspace, options.purpose ?? 'root', { ...rotation, overlap })
  const sent = rotation.compromised ? await sendRevocations(workspace, rotated) : undefined
  print(options, { ...rotated, elsewhere: commandsElsewhere(rotated), delivery: sent?.delivery }, () =>
    describeRotation(rotated, sent?.lines ?? []),
  )
}

/** A revocation service that this workspace follows must hear of a stolen key now, and not at the next sync. */
async function sendRevocations(workspace: Workspace, { retired }: Rotated) {
  const [{ deliver }, { describeDelivery }] = [await loadOutbox(), await import('./revoke.js')]
  const delivery = await deliver(
    workspace,
    retired.map(({ key }) => ({ kind: 'key', target: key })),
  )
  return { delivery, lines: describeDelivery(delivery).map(printable) }
}

async function jwksText(workspace: Workspace, options: Options): Promise<string> {
  if (options.private) throw invalidInput('A JWKS holds only public keys', 'Use --format jwk, pem or raw.')
  const { purpose } = options
  if (purpose === 'jwt') ensureKey(workspace, purpose)
  else if (purpose) workspace.keyring.current(purpose)
  const jwks = await ownJwks(workspace, await workspace.policyOrLastGood().catch(() => undefined), purpose)
  // A JWT library knows nothing of a key's end.
  const keys = jwks.keys.filter((jwk) => jwk.purpose !== 'jwt' || !((jwk.exp as number) <= workspace.now()))
  return JSON.stringify({ ...jwks, keys }, null, 2)
}

function keyText(workspace: Workspace, { purpose = 'root', private: isPrivate }: Options, format: KeyFormat): string {
  const stored = workspace.keyring.current(purpose)
  const key = isPrivate ? workspace.keyring.signer(purpose) : stored.key
  if (isPrivate) recordKey(workspace, stored.key, `Exported the private ${purpose} key`, 'grant')
  return writeKey(key, format, toJwks([stored]).keys[0])
}
