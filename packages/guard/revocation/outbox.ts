import { PrivateKey, type PublicKey, type Signer } from '../../core/crypto/keys.js'
import { CapchainError } from '../../core/errors.js'
import { type Chain, inspect } from '../../core/format/chain.js'
import type { RevocationEntry } from '../../core/format/revocation-entry.js'
import { isStatement, signRevocation } from '../../core/format/signed-revocation.js'
import { joinToken } from '../../core/format/token-text.js'
import { signPersonEntry } from '../../core/mint/person-revocation.js'
import { cutoffOf } from '../../core/verify/person.js'
import { type Delivery, NO_SERVICE, type OutboxItem, queuedBy, sendAll } from '../../list-client/delivery.js'
import { isService } from '../../list-client/source.js'
import type { Grant } from '../../store/grants.js'
import { horizonOf } from '../../store/prune.js'
import { type Outgoing, StoredLog } from '../../store/revocation-log.js'
import { issuedChain } from '../agents/grants.js'
import type { Workspace } from '../workspace/workspace.js'

const CANNOT_SIGN: Delivery = {
  state: 'local',
  reason: 'No key here can show the service that it may revoke this',
  suggestion: "Give the whole token where one of its chain's keys is kept, or run this in the service's workspace.",
}

/**
 * Sends the queue now, and says what became of it and of `entries`. Absent if no source is followed.
 *
 * @example
 * ```js
 * const delivery = await deliver(guard.workspace)
 * console.log(delivery?.state ?? 'No list is followed')
 * ```
 */
export async function deliver(
  workspace: Workspace,
  entries: readonly RevocationEntry[] = [],
): Promise<Delivery | undefined> {
  const followed = workspace.store.revocations.followed()
  if (!followed) return undefined
  if (!isService(followed.source)) return NO_SERVICE
  const queued = await flush(workspace).then(() => undefined, queuedBy)
  const log = new StoredLog(workspace.store)
  const states = entries.map((entry) => log.find(entry)?.delivery)
  if (queued && (entries.length === 0 || states.includes('queued'))) return queued
  return states.includes('local') ? CANNOT_SIGN : { state: 'delivered' }
}

/** The flush that is under way for each workspace. Two at once would send each entry twice. */
const flushing = new WeakMap<Workspace, Promise<void>>()

/** Sends the queue. Throws if anything is left in it. */
export function flush(workspace: Workspace): Promise<void> {
  const send = async (): Promise<void> => {
    const source = followedSource(workspace)
    if (source && isService(source)) await sendAll(source, queuedItems(workspace, source))
    if (followedSource(workspace) !== source) await send()
  }
  const sent = flushing.get(workspace)?.then(send, send) ?? send()
  flushing.set(workspace, sent)
  return sent
}

const followedSource = ({ store }: Workspace): string | undefined => store.revocations.followed()?.source

async function* queuedItems(workspace: Workspace, source: string): AsyncGenerator<OutboxItem> {
  const log = new StoredLog(workspace.store)
  let keys = new Map<PublicKey, OwnKey>()
  let keysReadAt = 0
  // To follow another service queues everything again, and this one's answers must not take it off that queue.
  const isFollowed = (): boolean => followedSource(workspace) === source
  for (let entry = log.nextQueued(0); entry && isFollowed(); entry = log.nextQueued(entry.sequence)) {
    const { sequence, expires = Number.POSITIVE_INFINITY } = entry
    const setDelivery: OutboxItem['setDelivery'] = (state) =>
      workspace.store.db.transaction(() => isFollowed() && log.setDelivery(sequence, state))
    // An entry that was queued while this runs may need a key that is newer too.
    if (sequence > keysReadAt) [keysReadAt, keys] = [workspace.store.revocations.generation(), keysOf(workspace)]
    // The clock may be ahead, and a lapsed link of another issuer may have been renewed.
    const isMoot = entry.proof === undefined && expires <= horizonOf(workspace.store)
    const statement = isMoot ? undefined : await statementOf(workspace, entry, keys).catch(unsignable)
    if (statement) yield { statement, setDelivery }
    else setDelivery(isMoot ? 'delivered' : 'local')
  }
}

/** One entry that no statement can carry, such as a very long claim, must not hold up the rest. */
function unsignable(error: unknown): undefined {
  if (!(error instanceof CapchainError) || error.code === 'internal_error') throw error
}

interface OwnKey {
  signer(): Signer
  /** Absent for a root. */
  readonly agent?: string
}

function keysOf({ store, keyring, rootSigner }: Workspace): Map<PublicKey, OwnKey> {
  const keys = new Map<PublicKey, OwnKey>()
  for (const { id, holder, seed } of store.agents.all())
    if (seed) keys.set(holder, { signer: () => new PrivateKey(seed), agent: id })
  for (const { key, purpose, seed } of keyring.all()) {
    if (purpose === 'root' && seed) keys.set(key, { signer: () => new PrivateKey(seed) })
  }
  if (rootSigner) keys.set(rootSigner.publicKey, { signer: () => rootSigner })
  return keys
}

/**
 * A service takes a revocation only if a key with a right to the link signs it. So there is no statement for a bare id
 * from another's chain, or for a key that is kept elsewhere.
 */
async function statementOf(
  workspace: Workspace,
  { kind, target, claim, proof }: Outgoing,
  keys: ReadonlyMap<PublicKey, OwnKey>,
): Promise<string | undefined> {
  if (proof !== undefined && isStatement(proof)) return proof
  if (cutoffOf({ claim }) !== undefined) {
    const root = keys.get(workspace.rootKey())
    return root && signPersonEntry(root.signer(), { kind, target, claim })
  }
  if (kind === 'key') {
    const own = keys.get(target)
    const token = own?.agent === undefined ? undefined : latestToken(workspace, own.agent)
    if (!own || (own.agent !== undefined && !token)) return undefined
    return signRevocation(own.signer(), { key: target, token })
  }
  const chain = proof === undefined ? chainOf(workspace, target) : inspect(proof)
  const entitled = chain ? [chain.root.signer, ...chain.links.map(({ holder }) => holder)] : []
  const own = entitled.map((key) => keys.get(key)).find(Boolean)
  return chain && own && signRevocation(own.signer(), { token: chain.token, claim })
}

function latestToken({ store }: Workspace, agent: string): string | undefined {
  const issued = store.grants.unexpired(agent, 0).flatMap((grant) => (grant.issued?.token ? [grant.issued] : []))
  return issued.sort((a, b) => b.expires - a.expires)[0]?.token
}

/** From the links that were issued here, up to the root or to a token that was imported. */
function chainOf({ store }: Workspace, id: string): Chain | undefined {
  const texts: string[] = []
  let missing: string | undefined = id
  let grant: Grant | undefined
  for (let link = store.grants.link(id); link; link = missing === undefined ? undefined : store.grants.link(missing)) {
    texts.unshift(link.text)
    missing = link.parent
    grant = store.grants.get(link.grant)
  }
  if (missing === undefined) return inspect(joinToken('token', texts))
  const imported = grant?.under === undefined ? grant : store.grants.get(grant.under)
  const above = imported?.issued?.token ? issuedChain(imported.issued) : undefined
  const length = (above?.links.findIndex((link) => link.id === missing) ?? -1) + 1
  return above && length > 0 ? inspect(joinToken('token', [...above.texts.slice(0, length), ...texts])) : undefined
}
