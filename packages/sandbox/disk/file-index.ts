// Finds the files of certain names in a large tree before each command, by reading only the folders that have changed.
import fs from 'node:fs'
import path from 'node:path'
import { SETTLING_MS, stampText } from '../../accesses/files/folder-stamps.js'
import { observe } from '../../accesses/files/observed.js'
import { sha256Hex } from '../../core/bytes.js'
import { attempt, CapchainError } from '../../core/errors.js'
import { nameMatcher } from '../../core/glob.js'

/** Large, and filled by tools. They are found by name, but not looked into. */
export const SKIPPED_FOLDERS: readonly string[] = ['.git', 'node_modules', 'site-packages', '__pycache__']

const VERSION = 2
const MOST_FOLDERS = 500_000
/** Kept in memory, for a process that lasts. */
const MOST_TREES = 16

/** A folder's stamp, the names of interest in it, and its subfolders. An empty stamp is never trusted. */
type Listing = readonly [stamp: string, matches: readonly string[], folders: readonly (readonly [string, Listing])[]]

export interface Found {
  readonly matches: readonly string[]
  /** Folders that could not be read. */
  readonly closed: readonly string[]
}

export class FileIndex {
  readonly #folder: string
  readonly #trees = new Map<string, Listing>()

  /** `folder` is where the index is saved between processes. No agent may write there. */
  constructor(folder: string) {
    this.#folder = folder
  }

  /** Every entry under `root` whose name matches one of the patterns. It follows no symlink. */
  find(root: string, namePatterns: readonly string[]): Found {
    const patterns = [...new Set(namePatterns)].sort()
    const file = path.join(this.#folder, `${sha256Hex(JSON.stringify([VERSION, root, patterns])).slice(0, 24)}.json`)
    return observe(file, () => this.#walk(root, patterns, file))
  }

  #walk(root: string, patterns: readonly string[], file: string): Found {
    const saved = this.#trees.get(file) ?? attempt(() => JSON.parse(fs.readFileSync(file, 'utf8')) as Listing)
    const walk = new Walk(patterns)
    const tree = walk.visit(root, saved)
    if (this.#trees.size >= MOST_TREES) this.#trees.clear()
    this.#trees.set(file, tree)
    if (walk.isWorthSaving) attempt(() => save(file, tree))
    return { matches: walk.matches, closed: walk.closed }
  }
}

function save(file: string, tree: Listing): void {
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 })
  const draft = `${file}.${crypto.randomUUID()}`
  fs.writeFileSync(draft, JSON.stringify(tree))
  fs.renameSync(draft, file)
}

class Walk implements Found {
  readonly matches: string[] = []
  readonly closed: string[] = []
  readonly #isWanted: (name: string) => boolean
  readonly #settled = Date.now() - SETTLING_MS
  #visited = 0
  #read = 0

  constructor(patterns: readonly string[]) {
    // Protected names hold in any case. Asking about a name too many does no harm.
    const fold = (text: string): string => text.normalize().toLowerCase()
    const matchers = patterns.map((pattern) => nameMatcher(fold(pattern)))
    this.#isWanted = (name) => {
      const folded = fold(name)
      return matchers.some((matches) => matches(folded))
    }
  }

  /** Reading a few folders again is quicker than saving the whole tree. */
  get isWorthSaving(): boolean {
    return this.#read > Math.max(20, this.#visited / 50)
  }

  visit(folder: string, saved: Listing | undefined): Listing {
    if (++this.#visited > MOST_FOLDERS) {
      const reason = `The project has over ${MOST_FOLDERS} folders, too many to search for denied files`
      throw new CapchainError('no_sandbox', reason, 'Set capchain up in a smaller folder.')
    }
    const [stamp, matches, folders] = this.#list(folder, saved)
    for (const name of matches) this.matches.push(`${folder}/${name}`)
    return [stamp, matches, folders.map(([name, below]) => [name, this.visit(`${folder}/${name}`, below)])]
  }

  #list(folder: string, saved: Listing | undefined): Listing {
    try {
      const stats = fs.lstatSync(folder)
      const stamp = stampText(stats)
      if (saved?.[0] === stamp) return saved
      const entries = fs.readdirSync(folder, { withFileTypes: true })
      // Names can be listed in a folder that cannot be entered.
      fs.accessSync(folder, fs.constants.X_OK)
      const isSettled = stats.ctimeMs < this.#settled
      if (isSettled) this.#read++
      const known = new Map(saved?.[2])
      return [
        isSettled ? stamp : '',
        entries.map(({ name }) => name).filter(this.#isWanted),
        entries
          .filter((entry) => entry.isDirectory() && !SKIPPED_FOLDERS.includes(entry.name))
          .map(({ name }) => [name, known.get(name) ?? UNREAD]),
      ]
    } catch (error) {
      // A command could close a folder to this walk, and the next one open it again.
      if (!isAbsence(error)) this.closed.push(folder)
      return UNREAD
    }
  }
}

const UNREAD: Listing = ['', [], []]

export const isAbsence = (error: unknown): boolean =>
  ['ENOENT', 'ENOTDIR', 'ELOOP'].includes((error as NodeJS.ErrnoException).code ?? '')
