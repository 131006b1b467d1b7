// Questions about the disk whose answers can be noted, so that a result can be kept for as long as they stay the same.
// All that a sandbox's plan learns of the disk must come through here.
import fs from 'node:fs'

interface Observation {
  readonly answer: unknown
  readonly askAgain: () => unknown
}

/** Stands for the answer to a question that got two. */
const UNSTEADY = Symbol('unsteady')

let observations: Map<string, Observation> | undefined

const faultOf = (error: unknown): string => `\0${(error as NodeJS.ErrnoException).code}`

/** `name` must tell the question from all others. `summaryOf` gives a plain value for all that callers use of an answer. */
export function observe<Answer>(
  name: string,
  ask: () => Answer,
  summaryOf: (answer: Answer) => unknown = JSON.stringify,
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
  const note = (answer: unknown): void => {
    const isSteady = !noted.has(name) || noted.get(name)?.answer === answer
    noted.set(name, { answer: isSteady ? answer : UNSTEADY, askAgain })
  }
  try {
    const answer = ask()
    note(summaryOf(answer))
    return answer
  } catch (error) {
    note(faultOf(error))
    throw error
  }
}

export interface Observed<Value> {
  readonly value: Value
  /** Asks every question again. */
  isCurrent(): boolean
}

/** `make` must not wait, nor use an answer that was had before it began. */
export function observing<Value>(make: () => Value): Observed<Value> {
  const noted = new Map<string, Observation>()
  observations = noted
  try {
    const value = make()
    const all = [...noted.values()]
    return { value, isCurrent: () => all.every(({ answer, askAgain }) => askAgain() === answer) }
  } finally {
    observations = undefined
  }
}

const QUIET = { throwIfNoEntry: false }

const itself = (answer: unknown): unknown => answer
/** Without times, which change with every edit. What is kept must not depend on them. */
const statsText = (stats: fs.Stats | undefined): unknown =>
  stats && `${stats.mode} ${stats.ino} ${stats.isFile() ? stats.size : ''}`
const entriesText = (entries: readonly fs.Dirent[]): string =>
  entries.map((entry) => `${entry.name}/${entry.isDirectory()}/${entry.isSymbolicLink()}/${entry.isFile()}`).join('/')

const question =
  <Answer>(kind: string, ask: (path: string) => Answer, summaryOf: (answer: Answer) => unknown = itself) =>
  (path: string): Answer =>
    observations ? observe(`${kind} ${path}`, () => ask(path), summaryOf) : ask(path)

/** Each throws as its namesake in `node:fs` does, but `stat` and `lstat` give nothing for a path that is absent. */
export const disk = {
  exists: question('exists', (path) => fs.existsSync(path)),
  stat: question('stat', (path) => fs.statSync(path, QUIET), statsText),
  lstat: question('lstat', (path) => fs.lstatSync(path, QUIET), statsText),
  realPath: question('realPath', (path) => fs.realpathSync.native(path)),
  readLink: question('readLink', (path) => fs.readlinkSync(path)),
  entries: question('entries', (path) => fs.readdirSync(path, { withFileTypes: true }), entriesText),
  text: question('text', (path) => fs.readFileSync(path, 'utf8')),
}
