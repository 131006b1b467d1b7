// Turns the patterns of rules into the files and folders that they name on this disk, now.
import fs from 'node:fs'
import path from 'node:path'
import { linkText } from '../../accesses/files/disk.js'
import { disk, observe } from '../../accesses/files/observed.js'
import { isInside, realPathOf, statOf } from '../../accesses/files/real-path.js'
import { attempt } from '../../core/errors.js'
import { compose, escapeGlob, globToText, literalsOf, nameMatcher, pathMatcher } from '../../core/glob.js'
import { TextCache } from '../../core/verify/cache.js'
import type { Link } from '../plan/plan.js'
import type { Place } from '../plan/regions.js'
import { type FileIndex, isAbsence } from './file-index.js'

const hasWildcard = (pattern: string): boolean => literalsOf(pattern).length > 1

/** A pattern in three parts: `/srv/app`, `**`, and `secrets/*.pem`. A `**` at its end is left off. */
export interface Shape {
  /** The path before its first wildcard. */
  readonly head: string
  /** The pattern up to the name that follows its last `**`. Absent if it has none. */
  readonly anywhere: string | undefined
  readonly rest: readonly string[]
}

/** Each command's plan has much the same patterns as the last one's. */
const shapes = new TextCache<Shape>(1 << 18)

export const shapeOf = (pattern: string): Shape => shapes.getOrMake(pattern, () => parse(pattern))

function parse(pattern: string): Shape {
  const segments = pattern.replace(/(?:\/\*\*)+$/, '').split('/')
  const firstWild = [...segments, '*'].findIndex(hasWildcard)
  const head = globToText(segments.slice(0, firstWild).join('/')) || '/'
  const last = segments.lastIndexOf('**')
  if (last < 0) return { head, anywhere: undefined, rest: segments.slice(firstWild) }
  return { head, anywhere: segments.slice(0, last + 2).join('/'), rest: segments.slice(last + 2) }
}

export const isFixed = ({ anywhere, rest }: Shape): boolean => anywhere === undefined && rest.length === 0

export class Survey {
  readonly #trees: readonly string[]
  readonly #index: FileIndex
  readonly #places = new Map<string, Place | undefined>()
  readonly #absent = new Map<string, boolean>()
  /** Folders that could not be looked into. */
  readonly closed = new Set<string>()

  /** A `**` is followed only in `trees`, as no walk of a whole disk is quick enough. */
  constructor(trees: readonly string[], index: FileIndex) {
    this.#trees = trees.filter((tree) => !trees.some((other) => other !== tree && isInside(tree, other)))
    this.#index = index
  }

  /** For each pattern, the paths that match it. One whose last names hold no wildcard need not exist. */
  expand(patterns: readonly string[]): Map<string, string[]> {
    const names = namesOf(patterns)
    const found = names.length > 0 ? this.#trees.map((tree) => this.#index.find(tree, names)) : []
    for (const folder of found.flatMap(({ closed }) => closed)) this.closed.add(folder)
    return this.#expandAmong(
      found.flatMap(({ matches }) => matches),
      patterns,
    )
  }

  /** The paths that match these patterns, where a `**` stands for one of these folders. One that is closed has none. */
  matchesIn(folders: readonly string[], patterns: readonly string[]): string[] {
    const names = namesOf(patterns)
    if (names.length === 0) return []
    const files = folders.flatMap((folder) =>
      (attempt(() => namesMatching(folder, names)) ?? []).map((name) => path.join(folder, name)),
    )
    return [...this.#expandAmong(files, patterns).values()].flat()
  }

  #expandAmong(files: readonly string[], patterns: readonly string[]): Map<string, string[]> {
    const indexed = files.map((file) => [file, fold(file)] as const)
    const startsOf = ({ head, anywhere }: Shape): string[] => {
      if (anywhere === undefined) return this.#spellingsOf(head)
      const matches = pathMatcher(fold(anywhere))
      return indexed.filter(([, folded]) => matches(folded)).map(([file]) => file)
    }
    const descend = (folders: string[], segment: string): string[] =>
      folders.flatMap((folder) =>
        hasWildcard(segment) ? this.entriesOf(folder, [segment]) : this.#named(folder, globToText(segment)),
      )
    const matchesOf = (shape: Shape): string[] => shape.rest.reduce(descend, startsOf(shape))
    return new Map(patterns.map((pattern) => [pattern, matchesOf(shapeOf(pattern))]))
  }

  #spellingsOf(file: string): string[] {
    if (isAscii(file)) return [file]
    return this.#spellingsOf(path.dirname(file)).flatMap((folder) => this.#named(folder, path.basename(file)))
  }

  /** A rule holds for each Unicode form of a name, and the disk may have any of them. */
  #named(folder: string, name: string): string[] {
    const others = isAscii(name) ? [] : this.entriesOf(folder, [escapeGlob(name)])
    return [...new Set([path.join(folder, name), ...others])]
  }

  entriesOf(folder: string, namePatterns: readonly string[] = ['*']): string[] {
    try {
      return namesMatching(folder, namePatterns).map((name) => path.join(folder, name))
    } catch (error) {
      if (!isAbsence(error)) this.#close(folder)
      return []
    }
  }

  /** Nothing, if the path does not exist. */
  placeAt(file: string): Place | undefined {
    if (!this.#places.has(file)) this.#places.set(file, this.#look(file))
    return this.#places.get(file)
  }

  /** Most protected names share a few folders that are not there, and one look answers for all in such a folder. */
  isAbsent(folder: string): boolean {
    const isAbsent = this.#absent.get(folder) ?? attempt(() => !disk.stat(folder)) === true
    this.#absent.set(folder, isAbsent)
    return isAbsent
  }

  placesAt(files: readonly string[]): Place[] {
    return [...new Set(files)].flatMap((file) => this.placeAt(file) ?? [])
  }

  #look(file: string): Place | undefined {
    if (isVirtual(file) || this.isAbsent(path.dirname(file))) return undefined
    try {
      const stats = disk.stat(file)
      const real = stats && disk.realPath(file)
      if (!stats || !real || isVirtual(real)) return undefined
      return { path: real, isFolder: stats.isDirectory(), alias: real === file ? undefined : file }
    } catch (error) {
      if (!isAbsence(error)) this.#close(path.dirname(file))
      return undefined
    }
  }

  #close(folder: string): void {
    const real = realPathOf(folder).real
    if (statOf(real)) this.closed.add(real)
    else this.#close(path.dirname(real))
  }
}

/** The name that follows the last `**` of each. */
const namesOf = (patterns: readonly string[]): string[] =>
  patterns.map(shapeOf).flatMap(({ anywhere }) => (anywhere ? path.basename(anywhere) : []))

/** Only the matches are observed, as other names come and go all the time in a folder such as /tmp. */
function namesMatching(folder: string, patterns: readonly string[]): string[] {
  const matchers = patterns.map((pattern) => nameMatcher(pattern))
  const matches = (name: string): boolean => matchers.some((each) => each(name))
  return observe(
    JSON.stringify([folder, patterns]),
    () => fs.readdirSync(folder).filter((name) => matches(name) || (!isAscii(name) && matches(compose(name)))),
    { stampOf: (stamps) => stamps.forListing(folder) },
  )
}

const isAscii = (text: string): boolean => /^\p{ASCII}*$/u.test(text)
const fold = (text: string): string => text.normalize().toLowerCase()

/** Each back end gives a command its own. */
const isVirtual = (file: string): boolean => isInside(file, '/proc') || isInside(file, '/dev')

/** The symlinks that a path goes through. It must resolve, so they form no loop. */
export function linksOn(file: string): Link[] {
  if (file === '/') return []
  const folder = path.dirname(file)
  const { real } = realPathOf(folder)
  const above = real === folder ? [] : linksOn(folder)
  const here = path.join(real, path.basename(file))
  const target = linkText(here)
  if (target === undefined) return above
  return [...above, { path: here, target }, ...linksOn(path.resolve(path.dirname(here), target))]
}
