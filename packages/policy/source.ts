import { isMap, isNode, isScalar, isSeq } from 'yaml'
import type { z } from 'zod'
import { CapchainError, messageOf } from '../core/errors.js'
import { hintFor, likelyWord } from './likely.js'
import type { PolicyFile } from './policy.js'
import { isMapping } from './shapes.js'
import { readYaml, type YamlDocument } from './yaml-document.js'

export interface Location {
  readonly file: string
  readonly line: number
}

/** Something wrong in a file that a person wrote. Only what is `fatal` stops the file from being used. */
export interface Problem extends Location {
  readonly severity: 'fatal' | 'error' | 'warning'
  readonly message: string
  readonly suggestion?: string | undefined
}

type Key = PropertyKey

interface Source {
  readonly name: string
  readonly text: string
  yaml?: YamlDocument
  readonly problems: Problem[]
}

export const formatProblem = ({ file, line, message }: Problem): string => `${file}:${line}: ${message}`

/** A place in a YAML file, where mistakes are reported with their line. */
export class Site {
  readonly #source: Source
  readonly #path: readonly Key[]

  private constructor(source: Source, path: readonly Key[]) {
    this.#source = source
    this.#path = path
  }

  /** The file's data and its top. After a syntax error, which goes into `problems`, there is no data. */
  static open({ name, text }: PolicyFile, problems: Problem[]): { site: Site; data: unknown } {
    const yaml = readYaml(text)
    const { document, fault } = yaml
    const site = new Site({ name, text, yaml, problems }, [])
    try {
      if (!fault) return { site, data: document.toJS() }
      const { line, message, isSyntax } = fault
      problems.push({ file: name, line, severity: 'fatal', message, suggestion: isSyntax ? SYNTAX : undefined })
    } catch (error) {
      site.error(messageOf(error), SYNTAX)
    }
    return { site, data: undefined }
  }

  /**
   * As `open`, for a file that should have one of these shapes. Messages quote the file and reach agents, and a clone
   * can name any file. So one from outside is only quoted if each of its top keys is known, or a slip for one.
   */
  static openAs(shapes: readonly z.ZodObject[], file: PolicyFile, problems: Problem[]): { site: Site; data: unknown } {
    if (!file.isOutside) return Site.open(file, problems)
    const faults: Problem[] = []
    const { site, data } = Site.open(file, faults)
    const known = shapes.flatMap(({ shape }) => Object.keys(shape))
    const foreign = Object.keys(isMapping(data) ? data : {}).find((key) => !likelyWord(key, known))
    if (foreign !== undefined) site.at(foreign).error('')
    const [fault] = faults
    const quotable = Site.unread(file, problems)
    if (!fault) return { site: quotable, data }
    const what = foreign === undefined ? 'It is not sound YAML' : 'A key is not known here'
    problems.push({
      ...fault,
      message: `${what}. The text is not shown, as the file is outside the policy's folder`,
      suggestion: foreign === undefined ? SYNTAX : `The keys are: ${[...new Set(known)].join(', ')}.`,
    })
    return { site: quotable, data: undefined }
  }

  /** The top of a file whose data is known. It is parsed only if a line is asked for. */
  static unread({ name, text }: PolicyFile, problems: Problem[]): Site {
    return new Site({ name, text, problems }, [])
  }

  at(...keys: Key[]): Site {
    return new Site(this.#source, [...this.#path, ...keys])
  }

  get fileName(): string {
    return this.#source.name
  }

  /** The line of the nearest key or item that is really in the file. */
  get location(): Location {
    const { name, text } = this.#source
    this.#source.yaml ??= readYaml(text)
    const { document, lines } = this.#source.yaml
    let node: unknown = document.contents
    let marked = node
    for (const key of this.#path) {
      const pair = isMap(node)
        ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === key)
        : undefined
      node = isSeq(node) ? node.items[key as number] : pair?.value
      marked = pair?.key ?? node ?? marked
    }
    return { file: name, line: lines.linePos((isNode(marked) && marked.range?.[0]) || 0).line }
  }

  /** A mistake that stops the file from being used. */
  error(message: string, suggestion?: string): void {
    this.#source.problems.push({ ...this.location, severity: 'fatal', message, suggestion })
  }

  /** A mistake that leaves the file's meaning clear, such as a rule that can never apply. */
  flag(message: string, suggestion?: string): void {
    this.#source.problems.push({ ...this.location, severity: 'error', message, suggestion })
  }

  warn(message: string, suggestion?: string): void {
    this.#source.problems.push({ ...this.location, severity: 'warning', message, suggestion })
  }

  /** Runs a parser, and reports its refusal here. */
  attempt<T>(parse: () => T): T | undefined {
    try {
      return parse()
    } catch (error) {
      if (!(error instanceof CapchainError)) throw error
      this.error(error.message, error.suggestion)
      return undefined
    }
  }

  /** Parses each item of the list under `key`, and keeps those that parse. */
  each<Item, T>(key: Key, items: readonly Item[] | null | undefined, parse: (item: Item, site: Site) => T): T[] {
    return (items ?? []).flatMap((item, index) => {
      const site = this.at(key, index)
      const parsed = site.attempt(() => parse(item, site))
      return parsed === undefined ? [] : [parsed]
    })
  }

  /** The data, if it has this shape. */
  check<T>(shape: z.ZodType<T>, data: unknown): T | undefined {
    // A shape is used about once in a process, which never repays compiling it.
    const result = shape.safeParse(data, { reportInput: true, jitless: true })
    const issues = result.error?.issues ?? []
    // A misspelt key explains why another is missing.
    const hasSlip = issues.some(({ code }) => code === 'unrecognized_keys')
    for (const issue of issues) if (!hasSlip || issue.input !== undefined) this.#report(issue)
    return result.data
  }

  #report(issue: z.core.$ZodIssue): void {
    const site = this.at(...issue.path)
    const name = site.#path.findLast((key) => typeof key === 'string')
    const subject =
      name === undefined ? 'The file' : `${typeof site.#path.at(-1) === 'number' ? 'An item of ' : ''}"${name}"`
    // Of a union's branches, the one that got past the value's type is the one that was meant.
    const branches = issue.code === 'invalid_union' ? issue.errors : []
    const meant = branches.find((issues) => issues.some((each) => each.code !== 'invalid_type' || each.path.length > 0))
    if (meant) for (const each of meant) site.#report(each)
    else if (issue.code === 'unrecognized_keys') {
      const known = issue.message.split(' ')
      for (const key of issue.keys) site.at(key).error(`"${key}" is not a known key here`, hintFor(key, known, 'keys'))
    } else if (issue.input === undefined) site.error(`${subject} is missing`)
    else if (issue.code === 'invalid_value') {
      site.error(
        `${subject} cannot be ${JSON.stringify(issue.input)}`,
        hintFor(JSON.stringify(issue.input).replaceAll('"', ''), issue.values.map(String), 'choices'),
      )
    } else if (issue.code === 'invalid_type')
      site.error(`${subject} must be ${TYPE_NAMES[issue.expected] ?? `a ${issue.expected}`}`)
    else site.error(`${subject}: ${issue.message}`)
  }
}

const SYNTAX =
  'Indent with spaces, and put quotes around text that starts with * or holds ": ", " #", a comma or a brace.'

const TYPE_NAMES: Readonly<Record<string, string>> = {
  array: 'a list, such as [a, b]',
  boolean: 'true or false',
  int: 'a whole number',
  map: 'a map of names to values',
  object: 'a map of keys to values',
  string: 'text',
}
