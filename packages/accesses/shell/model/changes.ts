import path from 'node:path'
import { canEnter, entriesIn, exists, isFolder, linkText, realPath, textIn } from '../../files/disk.js'
import { isVague, TEXT, untrusted } from './holes.js'

const isUnder = (file: string, folder: string): boolean => file === folder || file.startsWith(folder + path.sep)

function* selfAndAbove(file: string): Generator<string> {
  for (let at = file, last = ''; at !== last; last = at, at = path.dirname(at)) yield at
}

function addTo(sets: Map<string, Set<string>>, key: string, value: string): void {
  sets.set(key, (sets.get(key) ?? new Set<string>()).add(value))
}

/** The disk as a line leaves it: what is there now, and what earlier commands of the line may have done to it. */
export class Changes {
  /** With each text that the file may be left with. */
  readonly #written = new Map<string, Set<string>>()
  /** What the line adds to the end of a file, as far as it is spelled out. */
  readonly #appended = new Map<string, string[]>()
  readonly #links = new Map<string, Set<string>>()
  /** For each copied or moved tree, where it is now. */
  readonly #copies = new Map<string, Set<string>>()

  /** For each folder, what is written below it. */
  readonly #below = new Map<string, Set<string>>()
  /** What the line does to paths, in order, other than make folders. */
  readonly #edits: { readonly name: string; readonly removes: boolean }[] = []
  readonly #targets = new Map<string, string>()

  /** One name for where a path leads, though it may not exist yet. */
  #target(file: string): string {
    const name = this.#targets.get(file) ?? ((exists(file) && realPath(file)) || this.#own(file))
    this.#targets.set(file, name)
    return name
  }

  /** Likewise, but of a last link itself. */
  #own(file: string): string {
    const parent = path.dirname(file)
    return parent === file ? file : path.join(this.#target(parent), path.basename(file))
  }

  get count(): number {
    return this.#written.size + this.#links.size + this.#copies.size
  }

  write(file: string, text = TEXT): void {
    const name = this.#target(file)
    addTo(this.#written, name, text)
    const earlier = isVague(text) ? undefined : this.#appended.get(name)?.splice(0).join('')
    if (earlier) addTo(this.#written, name, earlier)
    for (const folder of selfAndAbove(path.dirname(name))) addTo(this.#below, folder, name)
  }

  noteEdit(file: string, removes: boolean): void {
    this.#edits.push({ name: this.#target(file), removes })
  }

  /** What the line has done so far to a path or a folder above it, other than make folders. */
  editsAt(file: string): readonly { readonly removes: boolean }[] {
    const target = this.#target(file)
    return this.#edits.filter(({ name }) => isUnder(target, name))
  }

  append(file: string, text: string): void {
    const name = this.#target(file)
    const pieces = this.#appended.get(name) ?? []
    // A command is followed once for each state that the shell may be in.
    if (pieces.at(-1) !== text) pieces.push(text)
    this.#appended.set(name, pieces)
  }

  link(file: string, target: string): void {
    addTo(this.#links, this.#own(file), target)
  }

  /** The links that are in a tree now are links in its copy too. */
  copy(from: string, to: string): void {
    for (const file of ['', ...this.writtenIn(from)]) {
      const source = this.#own(`${from}/${file}`)
      for (const origin of [source, ...this.#originsOf(source)].filter(exists))
        addTo(this.#copies, this.#own(`${to}/${file}`), origin)
    }
  }

  #originsOf(name: string): string[] {
    if (this.#copies.size === 0) return []
    return [...selfAndAbove(name)].flatMap((copy) =>
      [...(this.#copies.get(copy) ?? [])].map((origin) => origin + name.slice(copy.length)),
    )
  }

  /** Where the folders that the line copies to, or into, a folder are now. */
  copiedInto(folder: string): string[] {
    const name = this.#target(folder)
    const inside = [...(this.#below.get(name) ?? [])].flatMap((file) => [...(this.#copies.get(file) ?? [])])
    return [...this.#originsOf(name), ...inside]
  }

  #targetsOf(link: string): string[] {
    const carried = this.#originsOf(link).flatMap((origin) => linkText(origin) ?? [])
    const placed = carried.map((text) => (path.isAbsolute(text) ? text : `${path.dirname(link)}/${text}`))
    return [...(this.#links.get(link) ?? []), ...placed]
  }

  /** Where a path may lead through one link that the line makes. */
  throughLinks(file: string): string[] {
    if (this.#links.size + this.#copies.size === 0) return []
    const names = file.split(path.sep)
    return names.flatMap((_, at) => {
      const targets = at > 0 ? this.#targetsOf(this.#own(names.slice(0, at + 1).join(path.sep))) : []
      return targets.map((target) => [target, ...names.slice(at + 1)].join(path.sep))
    })
  }

  /** The targets of the links that the line makes inside a folder. */
  linkedFrom(folder: string): string[] {
    const name = this.#target(folder)
    return [...this.#links].flatMap(([link, targets]) => (link !== name && isUnder(link, name) ? [...targets] : []))
  }

  /** What the line writes inside a folder, relative to it. */
  writtenIn(folder: string): string[] {
    if (this.#written.size === 0) return []
    const name = this.#target(folder)
    return [...(this.#below.get(name) ?? [])].map((file) => path.relative(name, file)).filter(Boolean)
  }

  /** Whether the line writes a file, or a folder above it. */
  touches(file: string): boolean {
    if (this.#written.size === 0) return false
    return [this.#own(file), this.#target(file)].some((name) =>
      [...selfAndAbove(name)].some((each) => this.#written.has(each)),
    )
  }

  fills(folder: string): boolean {
    return this.#written.size > 0 && this.#below.has(this.#target(folder))
  }

  wroteAny(pattern: RegExp): boolean {
    return [...this.#written.keys()].some((file) => pattern.test(file))
  }

  namesIn(folder: string): string[] {
    const sources = [folder, ...this.throughLinks(folder), ...this.#originsOf(this.#target(folder))]
    const present = sources.flatMap(entriesIn).map(({ name }) => untrusted(name))
    return [...new Set([...present, ...this.writtenIn(folder).map((file) => file.split(path.sep)[0] as string)])].sort()
  }

  mayBeFolder(file: string): boolean {
    return isFolder(file) || this.touches(file) || this.fills(file)
  }

  canSurelyEnter(folder: string): boolean {
    return canEnter(folder) && !this.touches(folder)
  }

  #textsWritten(file: string): string[] {
    return this.#written.size === 0 ? [] : [...(this.#written.get(this.#target(file)) ?? [])]
  }

  /** The scripts that the line spells out and saves in a file. */
  scriptsIn(file: string): string[] {
    const written = this.#textsWritten(file)
    const whole = written.filter((text) => !isVague(text))
    const added = written.length > 0 && this.#appended.get(this.#target(file))?.join('')
    if (!added) return whole
    // Of a text that the line does not spell out, only the interpreter counts.
    const interpreter = [...written, textIn(file) ?? ''].map((text) => /^#![ -~]*\n/.exec(text)?.[0]).find(Boolean)
    return [...whole, ...(whole.length > 0 ? whole : [interpreter ?? '']).map((start) => start + added)]
  }

  /** Every text that a file may hold when it is read. */
  textsOf(file: string): string[] {
    const present = textIn(file)
    const written = this.#textsWritten(file)
    const isKnown = written.length > 0 || (present !== undefined && !this.touches(file))
    return isKnown ? [...written, untrusted(present ?? '')] : [TEXT]
  }
}
