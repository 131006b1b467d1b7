// Questions about the disk whose answers can be noted, so that a result can be kept for as long as they stay the same.
// All that such a result learns of the disk must come through here.
import fs from 'node:fs'
import { TextCache } from '../../core/verify/cache.js'
import { FolderStamps, type Stamp } from './folder-stamps.js'

interface Traits<Answer> {
  /** A plain value for all that callers use of an answer. */
  readonly summaryOf?: (answer: Answer) => unknown
  /** A stamp that changes whenever the answer does. */
  readonly stampOf?: ((stamps: FolderStamps) => Stamp | undefined) | undefined
}

interface Observation extends Pick<Traits<unknown>, 'stampOf'> {
  readonly answer: unknown
  readonly askAgain: () => unknown
  /** From just before the answer was last confirmed. */
  stamp: Stamp | undefined
}

/** Stands for the answer to a question that got two. */
const UNSTEADY = Symbol('unsteady')

let observations: Map<string, Observation> | undefined

const faultOf = (error: unknown): string => `\0${(error as NodeJS.ErrnoException).code}`

/** `name` must tell the question from all others. */
export function observe<Answer>(
  name: string,
  ask: () => Answer,
  { summaryOf = JSON.stringify, stampOf }: Traits<Answer> = {},
): Answer {
  const noted = observations
  if (!noted) return ask()
  const askAgain = (): unknown => {
    try {
      return summaryOf(ask())
    } catch (error) {
      return faultOf(error)
    }
  }
  const note = (answer: unknown, stampOf: Observation['stampOf']): void => {
    const isSteady = !noted.has(name) || noted.get(name)?.answer === answer
    noted.set(name, { answer: isSteady ? answer : UNSTEADY, askAgain, stampOf, stamp: undefined })
  }
  try {
    const answer = ask()
    note(summaryOf(answer), stampOf)
    return answer
  } catch (error) {
    // Any other fault, such as too many open files, may pass with no change on disk.
    note(faultOf(error), faultOf(error) === '\0ENOENT' ? stampOf : undefined)
    throw error
  }
}

function stillHolds(observation: Observation, stamps: FolderStamps): boolean {
  if (observation.stamp && stamps.holds(observation.stamp)) return true
  const stamp = observation.stampOf?.(stamps)
  if (observation.askAgain() !== observation.answer) return false
  observation.stamp = stamp
  return true
}

/** Keeps each value for as long as making it again would get the same answers from the disk. */
export class ObservedCache<Value> {
  readonly #kept: TextCache<{ readonly value: Value; readonly observations: readonly Observation[] }>

  constructor(mostValues: number) {
    this.#kept = new TextCache(mostValues, () => 1)
  }

  /** `key` must hold all else that `make` depends on. `make` must not wait, nor use an answer that was had before it began. */
  get(key: string, make: () => Value): Value {
    // A value that is made from this one must note its questions too.
    if (observations) return make()
    const known = this.#kept.get(key)
    const stamps = new FolderStamps()
    if (known?.observations.every((each) => stillHolds(each, stamps))) return known.value
    observations = new Map()
    try {
      const value = make()
      this.#kept.set(key, { value, observations: [...observations.values()] })
      return value
    } finally {
      observations = undefined
    }
  }
}

const QUIET = { throwIfNoEntry: false }
const LARGEST_TEXT = 1 << 20

const itself = (answer: unknown): unknown => answer
/** Without size, times and permissions, which change with no trace in the folder. What is kept must not depend on them. */
const statsText = (stats: fs.Stats | undefined): unknown => stats && `${stats.mode & fs.constants.S_IFMT} ${stats.ino}`
const entriesText = (entries: readonly fs.Dirent[]): string =>
  entries.map((entry) => `${entry.name}/${entry.isDirectory()}/${entry.isSymbolicLink()}/${entry.isFile()}`).join('/')

/** Reading a pipe or a device could wait for ever. */
function smallText(path: string): string | undefined {
  const stats = fs.statSync(path, QUIET)
  return stats?.isFile() && stats.size <= LARGEST_TEXT ? fs.readFileSync(path, 'utf8') : undefined
}

const question =
  <Answer>(
    kind: string,
    ask: (path: string) => Answer,
    stampKind?: 'forEntry' | 'forListing',
    summaryOf: (answer: Answer) => unknown = itself,
  ) =>
  (path: string): Answer =>
    observations
      ? observe(`${kind} ${path}`, () => ask(path), {
          summaryOf,
          stampOf: stampKind && ((stamps) => stamps[stampKind](path)),
        })
      : ask(path)

/** Each throws as its namesake in `node:fs` does, but `stat`, `lstat` and `smallText` give nothing for a path that is absent. */
export const disk = {
  exists: question('exists', (path) => fs.existsSync(path), 'forEntry'),
  stat: question('stat', (path) => fs.statSync(path, QUIET), 'forEntry', statsText),
  lstat: question('lstat', (path) => fs.lstatSync(path, QUIET), 'forEntry', statsText),
  realPath: question('realPath', (path) => fs.realpathSync.native(path), 'forEntry'),
  readLink: question('readLink', (path) => fs.readlinkSync(path)),
  entries: question('entries', (path) => fs.readdirSync(path, { withFileTypes: true }), 'forListing', entriesText),
  smallText: question('smallText', smallText),
}
