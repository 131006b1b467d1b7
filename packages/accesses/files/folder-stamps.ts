// Making, removing or renaming an entry changes its folder's time of change, which no program can set. So one look at a
// folder can stand for many questions about the names in it.
import fs from 'node:fs'
import path from 'node:path'
import { attempt } from '../../core/errors.js'

/** What changed this recently may change again without a new time stamp, on a disk with coarse ones. */
export const SETTLING_MS = 2000

/** Linux's numbers for ext4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlayfs. A network or FUSE disk may not keep the rule. */
const RELIABLE_DISKS = new Set([0xef53, 0x58465342, 0x9123683e, 0xf2f52010, 0x2fc12fc1, 0x01021994, 0x794c7630])

const hasReliableStamps = (folder: string): boolean =>
  process.platform === 'linux' && RELIABLE_DISKS.has(attempt(() => fs.statfsSync(folder).type) ?? 0)

/** The time alone is not enough: folders that were made together share it, and keep it when one above them is moved. */
export const stampText = ({ dev, ino, ctimeMs }: fs.Stats): string => `${dev} ${ino} ${ctimeMs}`

export interface Stamp {
  readonly folder: string
  readonly text: string
}

/** `other` is all but a folder with no symlink on the way to it. */
type Look = 'absent' | 'other' | { readonly text: string | undefined; isReliable?: boolean }

/** Looks at each folder once, so it serves one check. Take a stamp before asking what it is to stand for. */
export class FolderStamps {
  readonly #settledBy = Date.now() - SETTLING_MS
  readonly #looks = new Map<string, Look>()

  holds({ folder, text }: Stamp): boolean {
    const look = this.#lookAt(folder)
    return typeof look === 'object' && look.text === text
  }

  /** While it holds, the folder has the same entries and real path, or is still absent. */
  forListing(folder: string): Stamp | undefined {
    const look = this.#lookAt(folder)
    if (look === 'absent') return this.forListing(path.dirname(folder))
    if (look === 'other' || look.text === undefined) return undefined
    look.isReliable ??= hasReliableStamps(folder)
    return look.isReliable ? { folder, text: look.text } : undefined
  }

  /** While it holds, the path leads to the same file or folder, or still to none. */
  forEntry(file: string): Stamp | undefined {
    const stamp = this.forListing(path.dirname(file))
    const isPlain = (): boolean => PLAIN_PATH.test(file) && !lstat(file)?.isSymbolicLink()
    return stamp && attempt(isPlain) ? stamp : undefined
  }

  #lookAt(folder: string): Look {
    let look = this.#looks.get(folder)
    if (!look) {
      look = attempt(() => this.#lookAnew(folder)) ?? 'other'
      this.#looks.set(folder, look)
    }
    return look
  }

  #lookAnew(folder: string): Look {
    if (!PLAIN_PATH.test(folder)) return 'other'
    const above = folder === '/' ? undefined : this.#lookAt(path.dirname(folder))
    if (typeof above === 'string') return above
    const stats = lstat(folder)
    if (!stats?.isDirectory()) return stats ? 'other' : 'absent'
    return { text: stats.ctimeMs < this.#settledBy ? stampText(stats) : undefined }
  }
}

/** Absolute, with no `.`, `..` or empty name. */
const PLAIN_PATH = /^(?:\/|(?:\/(?!\.\.?(?:\/|$))[^/]+)+)$/

const lstat = (file: string): fs.Stats | undefined => fs.lstatSync(file, { throwIfNoEntry: false })
