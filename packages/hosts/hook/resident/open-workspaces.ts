import fs from 'node:fs'
import { attempt } from '../../../core/errors.js'
import { type Location, storeFileOf, Workspace, type WorkspaceOptions } from '../../../guard/doors.js'
import { loadMaintenance, loadSync } from '../../../guard/lazy.js'
import { fingerprintOf, notifySoon } from '../../../guard/operator.js'

const MOST_OPEN = 16
const UNUSED_MS = 15 * 60_000

interface Entry {
  readonly workspace: Workspace
  usedAt: number
  /** Of the store's files, as this thread last left them. */
  stamp?: string | undefined
  following?: AbortController
}

/** The workspaces that one thread keeps open between calls, and the jobs that are done for them meanwhile. */
export class OpenWorkspaces {
  readonly #entries = new Map<string, Entry>()
  readonly #follows: boolean
  #inUse: Entry | undefined

  /** With `follows`, each is kept in step with its revocation service. */
  constructor({ follows }: { follows: boolean }) {
    this.#follows = follows
  }

  get roots(): string[] {
    return [...this.#entries.values()].map(({ workspace }) => workspace.location.root)
  }

  /** For one call, until `release`. A workspace notices edits by itself, but not a store that was put in its place. */
  readonly open = (location: Location, options: WorkspaceOptions): Workspace => {
    const key = `${location.state}\0${location.home}`
    const known = this.#entries.get(key)
    if (known && !(known.stamp && known.stamp === stampOf(location))) this.#drop(key)
    const entry = this.#entries.get(key) ?? {
      workspace: new Workspace({ ...options, workspace: location.root }),
      usedAt: 0,
    }
    // The map stays in order of use.
    this.#entries.delete(key)
    this.#entries.set(key, entry)
    for (const old of [...this.#entries.keys()].slice(0, -MOST_OPEN)) this.#drop(old)
    this.#inUse = entry
    return entry.workspace
  }

  release(): void {
    const entry = this.#inUse
    this.#inUse = undefined
    if (!entry) return
    entry.usedAt = performance.now()
    entry.stamp = stampOf(entry.workspace.location)
    if (this.#follows && !entry.following) attempt(() => follow(entry))
  }

  /** Closes those that are no longer used, and does the standing jobs of the others. */
  async maintain(): Promise<void> {
    const { runMaintenance } = await loadMaintenance()
    for (const [key, { workspace, usedAt, stamp }] of this.#entries) {
      if (performance.now() - usedAt > UNUSED_MS || stamp !== stampOf(workspace.location)) this.#drop(key)
      // A store that fails here fails the next call too, which says why.
      else {
        await runMaintenance(workspace).catch(() => {})
        notifySoon(workspace)
      }
    }
  }

  close(): void {
    for (const key of this.#entries.keys()) this.#drop(key)
  }

  #drop(key: string): void {
    const entry = this.#entries.get(key)
    this.#entries.delete(key)
    entry?.following?.abort()
    attempt(() => entry?.workspace.close())
  }
}

/** Commits go to the log, so the store's own file seldom changes, and opening it again then costs little. */
function stampOf(location: Location): string | undefined {
  const store = storeFileOf(location)
  return attempt(() => `${fingerprintOf([store]).text} ${fs.statSync(`${store}-wal`).ino}`)
}

/** Takes in revocations as they are published, and delivers local ones. If that fails, each call still syncs when due. */
function follow(entry: Entry): void {
  const { workspace } = entry
  const { db, revocations } = workspace.store
  if (!db.reading(() => revocations.followed())) return
  entry.following = new AbortController()
  const { signal } = entry.following
  loadSync()
    .then(({ keepInSync }) => keepInSync(workspace, { signal }))
    .catch(() => {})
}
