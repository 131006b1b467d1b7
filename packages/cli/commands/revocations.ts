import { setBackend } from '../../core/crypto/ed25519.js'
import { refusalOf } from '../../core/decision.js'
import { formatTime, parseDuration } from '../../core/duration.js'
import { invalidInput, messageOf } from '../../core/errors.js'
import { quote } from '../../core/quote.js'
import { printable } from '../../guard/display.js'
import type { Workspace } from '../../guard/doors.js'
import {
  deliver,
  follow,
  keepInSync,
  listHeader,
  listOf,
  type Synced,
  type SyncOptions,
  sync,
  unfollow,
} from '../../guard/operator.js'
import { explain } from '../../hosts/common/reply.js'
import { writeAtomically } from '../../store/files.js'
import { StoredLog } from '../../store/revocation-log.js'
import { count } from '../arguments.js'
import { type Command, define, type GlobalOptions } from '../command.js'
import { print, printPlain, table } from '../output.js'
import { describeDelivery } from './revoke.js'
import { stopSignal } from './serve-signals.js'

const PUBLISHER = ['--publisher <key>', 'the key that signs the list (default: a publisher in trust.json)'] as const

export function register(program: Command): void {
  const group = define(program, 'revocations', 'carry revocations between machines', [
    'revocations follow https://revocations.example.org --publisher KEY',
    'revocations list',
  ])

  define(group, 'publish', 'write a signed list, for a static host or an air gap', [
    'revocations publish --out list.txt',
  ])
    .option('--out <file>', 'where to write it', { required: true })
    .option('--ttl <time>', 'how long the list is good for', { default: '24h' })
    .option('--after <n>', 'only the entries above this sequence number', { parse: count })
    .runsInWorkspace(async (workspace, options) => {
      const ttl = parseDuration(options.ttl)
      const key = workspace.keyring.signer('publisher')
      const log = new StoredLog(workspace.store)
      const edition = await listHeader(log, workspace.now(), ttl)
      const text = await listOf(log, key, edition, options.after)
      try {
        writeAtomically(options.out, text)
      } catch (error) {
        throw invalidInput(`Cannot write ${options.out}: ${messageOf(error)}`)
      }
      const { latest: sequence, expires } = edition
      printPlain(options, { file: options.out, publisher: key.publicKey, sequence, expires }, () => [
        `Wrote list ${sequence} to ${options.out}; it is good until ${formatTime(expires)}`,
        `Its publisher is ${key.publicKey}`,
      ])
    })

  define(group, 'sync', 'take in a list, and send what is queued', [
    'revocations sync',
    'revocations sync --watch',
    'revocations sync --from list.txt',
  ])
    .option('--from <source>', 'a file or a URL (default: the source that is followed)')
    .option(...PUBLISHER)
    .option('--watch', 'stay running, and take in each change as it happens')
    .runsInWorkspace((workspace, options) => (options.watch ? watch : syncOnce)(workspace, options))

  define(group, 'follow', 'keep up with a source, and refuse calls while its list is out of date', [
    'revocations follow https://revocations.example.org --publisher KEY',
  ])
    .argument('<source>', "a service's URL, or a list's URL or file")
    .option(...PUBLISHER)
    .runsInWorkspace(async (workspace, options, from) => {
      await report(workspace, options, await follow(workspace, { ...options, from }))
    })

  define(group, 'unfollow', 'stop following; what was revoked stays revoked', ['revocations unfollow']).runsInWorkspace(
    (workspace, options) => {
      const source = unfollow(workspace)
      printPlain(options, { source }, () => [source ? `No longer following ${source}` : 'Nothing was followed.'])
    },
  )

  define(group, 'list', 'show what is revoked, newest first', ['revocations list --limit 20'])
    .option('--limit <n>', 'how many entries to show', { parse: count, default: 1000 })
    .runsInWorkspace((workspace, options) => {
      const { source, publisher, sequence, expires } = workspace.store.revocations.followed() ?? {}
      const found = new StoredLog(workspace.store).latestLive(workspace.now(), options.limit + 1)
      // With nobody to send them to, entries are not waiting for anything.
      const entries = found.slice(0, options.limit).map((entry) => (source ? entry : { ...entry, delivery: undefined }))
      const more = found.length > entries.length
      const rows = entries.map(({ kind, target, claim = '', expires, delivery = '' }) => [
        kind,
        target,
        expires === undefined ? 'for ever' : `until ${formatTime(expires)}`,
        delivery,
        claim,
      ])
      print(options, { following: source && { source, publisher, sequence, expires }, entries, more }, () => [
        ...(source ? [printable(`Following ${source}: list ${sequence}, good until ${formatTime(expires ?? 0)}`)] : []),
        ...(found.length > 0 ? table(rows) : ['Nothing is revoked.']),
        ...(more ? ['There are more: raise --limit.'] : []),
      ])
    })
}

async function syncOnce(workspace: Workspace, options: SyncOptions & GlobalOptions): Promise<void> {
  workspace.store.revocations.noteSync(workspace.now())
  const synced = await sync(workspace, options).catch(async (error) => {
    // A list that cannot be taken in is no reason to hold back what is queued.
    await deliver(workspace)
    throw error
  })
  await report(workspace, options, synced)
}

async function report(workspace: Workspace, options: GlobalOptions, synced: Synced): Promise<void> {
  const { source, publisher, sequence, added, expires } = synced
  const following = `capchain revocations follow ${quote(source)} --publisher=${publisher}`
  const delivery = await deliver(workspace)
  printPlain(options, { ...synced, delivery }, () => [
    `Took in list ${sequence} from ${source}: ${added} new; it is good until ${formatTime(expires)}`,
    ...(delivery?.state === 'queued' ? describeDelivery(delivery) : []),
    ...(delivery ? [] : [`To refuse calls once it expires, run: ${following}`]),
  ])
}

async function watch(workspace: Workspace, options: SyncOptions & GlobalOptions): Promise<void> {
  setBackend(undefined)
  const onError = (error: unknown): void => console.error(explain(refusalOf(error)))
  const watching = keepInSync(workspace, { ...options, signal: stopSignal(), onError })
  print(options, { watching: true }, () => ['Watching for revocations. Stop with Ctrl-C.'])
  await watching
}
