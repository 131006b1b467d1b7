import fs from 'node:fs'
import type { PublicKey, Signer } from '../../core/crypto/keys.js'
import type { TrustedKey } from '../../core/crypto/trust.js'
import { type Clock, toSeconds } from '../../core/duration.js'
import { CapchainError } from '../../core/errors.js'
import { Authenticator } from '../../core/verify/authenticator.js'
import type { Layers } from '../../policy/layers.js'
import type { Policy } from '../../policy/policy.js'
import type { AuditEntry, AuditWriter } from '../../store/audit-log.js'
import { RESTORE, statIfThere } from '../../store/file-fault.js'
import { Keyring } from '../../store/keyring.js'
import type { SharedDecisions } from '../../store/shared-decisions.js'
import { isWholeStore, Store } from '../../store/store.js'
import { acceptanceFileOf } from './acceptance.js'
import { recordEntry } from './audit-record.js'
import { projectKeyAt } from './copies.js'
import { CurrentPolicy } from './current-policy.js'
import { fingerprintOf } from './fingerprint.js'
import { keyringFileOf, type Location, type LocationOptions, locate, storeFileOf, trustFileOf } from './location.js'
import { acceptedKeys } from './trust-file.js'

/** Which project to open. By default, the one that the working folder is in. */
export interface WorkspaceOptions extends LocationOptions {
  readonly clock?: Clock | undefined
}

/** What the key files said when they had this fingerprint. */
interface Keys {
  readonly fingerprint: string
  readonly authenticator: Authenticator
  root?: PublicKey
}

/**
 * A project's policy, keys and store. It notices edits to the files, so a resident process needs no restart.
 *
 * @example
 * ```js
 * const workspace = new Workspace({ workspace: '/srv/shop' })
 * console.log(verifyStoredAudit(workspace).intact)
 * workspace.close()
 * ```
 */
export class Workspace {
  readonly location: Location
  /** @internal */
  readonly store: Store
  /** @internal */
  readonly keyring: Keyring
  readonly clock: Clock
  /** @internal Where replicas count budgets and nonces and record decisions, in place of the store. */
  shared: SharedDecisions | undefined
  /** @internal Signs for a root key that the keyring knows only the public half of. */
  rootSigner: Signer | undefined
  #otherTrust: readonly TrustedKey[] = []
  readonly #trustFile: string
  readonly #keyFiles: readonly string[]
  readonly #closeListeners = new Set<() => void>()
  readonly #policy: CurrentPolicy
  #keys: Keys | undefined
  /** Present during `reading`. */
  #reading: { keys?: Keys } | undefined
  #project: { readonly fingerprint: string; readonly key: PublicKey | undefined } | undefined

  constructor(options: WorkspaceOptions = {}) {
    this.location = locate(options)
    this.clock = options.clock ?? Date.now
    this.keyring = new Keyring(keyringFileOf(this.location))
    this.#trustFile = trustFileOf(this.location)
    this.#keyFiles = [this.#trustFile, acceptanceFileOf(this.location), this.keyring.file]
    assertHasStore(this.location)
    this.store = new Store(storeFileOf(this.location))
    this.#policy = new CurrentPolicy(this.location, this.store.settings)
  }

  /** In seconds. */
  now(): number {
    return toSeconds(this.clock())
  }

  /** The policy as its files stand now. */
  async policy(): Promise<Policy> {
    return this.extend(await this.#policy.get())
  }

  /** @internal The policies that `policy` is made of. */
  layers(): Promise<Layers> {
    return this.#policy.layers()
  }

  /** @internal For what must work while the policy is broken: pausing, seeing who is live, and taking rights back. */
  async policyOrLastGood(): Promise<Policy> {
    try {
      return await this.policy()
    } catch (error) {
      const last = this.#policy.stored()
      if (!last) throw error
      return this.extend(last)
    }
  }

  /** @internal The policy that was last in force, for what cannot wait to read its files. */
  latestPolicy(): Policy | undefined {
    return this.#policy.latest()
  }

  /** Where a guard adds the tools that were registered in code. */
  protected extend(policy: Policy): Policy {
    return policy
  }

  /** The keys in `trust.json`, and this machine's own, which a fresh clone does not add to that file. */
  trust(): TrustedKey[] {
    return [
      ...acceptedKeys(this.location),
      ...this.keyring.all().map(({ key, purpose, until }) => ({ key, purpose, until })),
      ...this.#otherTrust,
    ]
  }

  /** @internal Trusts these keys too, in this process only. */
  trustAlso(keys: readonly TrustedKey[]): void {
    this.#otherTrust = keys
    this.#keys = undefined
  }

  /** @internal */
  authenticator(): Authenticator {
    return this.#currentKeys().authenticator
  }

  /** @internal The public half of the key that signs first links. */
  rootKey(): PublicKey {
    const keys = this.#currentKeys()
    keys.root ??= this.keyring.current('root').key
    return keys.root
  }

  /** @internal What this project's copies have in common. Absent if it has no trust file. */
  projectKey(): PublicKey | undefined {
    const fingerprint = fingerprintOf([this.#trustFile]).text
    if (this.#project?.fingerprint !== fingerprint)
      this.#project = { fingerprint, key: projectKeyAt(this.location.root) }
    return this.#project.key
  }

  /** @internal As the store's `reading`, and the key files too are looked at only once. `work` must not change them. */
  reading<Result>(work: () => Result): Result {
    if (this.#reading) return work()
    this.#reading = {}
    try {
      return this.store.db.reading(work)
    } finally {
      this.#reading = undefined
    }
  }

  #currentKeys(): Keys {
    if (!this.#reading) return this.#keysOnDisk()
    this.#reading.keys ??= this.#keysOnDisk()
    return this.#reading.keys
  }

  #keysOnDisk(): Keys {
    const fingerprint = fingerprintOf(this.#keyFiles).text
    if (this.#keys?.fingerprint === fingerprint) return this.#keys
    // After `init --reset` the keys are new, and revocations go to a store that this process has not opened.
    this.store.db.assertInPlace()
    this.#keys = { fingerprint, authenticator: new Authenticator(this.trust(), this.store.revocations) }
    return this.#keys
  }

  /** @internal Writes to the audit log, and returns the entry's key. Call it in the transaction of what it records. */
  record(entry: Omit<AuditEntry, 'time'>, log?: AuditWriter): string {
    if (!log) return this.store.db.transaction(() => this.record(entry, this.store.audit))
    return recordEntry(this, log, entry, this.#policy.latest())
  }

  /** @internal `listener` runs while the store is still open. Returns a function that removes it. */
  onClose(listener: () => void): () => void {
    this.#closeListeners.add(listener)
    return () => this.#closeListeners.delete(listener)
  }

  close(): void {
    for (const listener of this.#closeListeners) listener()
    this.store.db.close()
  }
}

/** Keys without their store would forget every revocation, so a lost store is never made again silently. */
function assertHasStore(location: Location): void {
  const store = storeFileOf(location)
  const stats = statIfThere(store)
  if (stats && isWholeStore(store, stats.size)) return
  if (fs.existsSync(keyringFileOf(location))) {
    throw new CapchainError('internal_error', `The store ${store} is missing, empty or cut short`, RESTORE)
  }
  const reason = `capchain is not set up for ${location.root} on this machine`
  throw new CapchainError('no_workspace', reason, 'In a terminal in that folder, run: capchain init')
}
