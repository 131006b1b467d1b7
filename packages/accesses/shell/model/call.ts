import { exists } from '../../files/disk.js'
import type { Shell } from './analysis.js'
import { isUse, mentionFiles, useFile, within, writes } from './files.js'
import { hasHole, mayBeFlag, NAME, TEXT } from './holes.js'
import { type Arguments, type OptionTable, parseOptions, type Role, type Syntax } from './options.js'
import { pathOf } from './paths.js'
import type { Dialect } from './state.js'

export interface Fact {
  readonly name: string
  readonly value: string
  readonly surely?: boolean
}

export interface Launch {
  readonly facts?: Fact[]
  readonly input?: string | undefined
  readonly isPiped?: boolean | undefined
  readonly environment?: ReadonlyMap<string, string> | undefined
  /** The grant of the program that starts it, such as `npx`, covers it. */
  readonly denyOnly?: boolean | undefined
}

/** A new shell. */
export interface Child {
  /** Its `$0`. */
  readonly file?: string
  /** `login` is the person's own shell. Default: `posix`, unless the program is itself Bash or zsh. */
  readonly dialect?: Dialect | 'login'
  readonly args?: readonly string[] | undefined
  readonly input?: string | undefined
  readonly environment?: ReadonlyMap<string, string> | undefined
}

/** One run of a program, as the table of programs sees it. */
export interface Call extends Shell {
  /** As it was typed. */
  readonly word: string
  /** Without its folder. */
  readonly name: string
  /** What the grant must match. A program may take its harmless global options out. */
  args: readonly string[]
  /** Other arguments that mean the same, which a deny holds for. */
  readonly aliases: (readonly string[])[]
  /** Other arguments that mean the same or more, which an allow counts for. */
  readonly equivalents: (readonly string[])[]
  /** The options that it was found to have, once it has taken them. */
  readonly parsed: Arguments[]
  /** What is so once it has succeeded, or whichever way it ends if `surely`. Later commands find it among the variables. */
  readonly facts: Fact[]
  readonly input: string
  /** Its input is surely a pipe, which some searches read in place of the folder. */
  readonly isPiped: boolean
  /** Set by a program that does nothing but run another: it needs no grant of its own. */
  isWrapper: boolean
  /** Runs another program, and gives what that prints. */
  run(words: readonly string[], how?: Launch): string
  script(text: string, child?: Child): void
  /** Whether a word names a program that is in the table. */
  knows(word: string): boolean
  /** Hands a variable to what it runs. */
  export(name: string, value?: string): void
}

/** Records what a program does, and gives what it prints if that is known. */
export type Program = (call: Call) => string | undefined

export function useAs(call: Call, role: Role, word: string): void {
  // To most programs `-` is a stream, but not to all.
  const isFile = (file: string) => exists(file) || call.analysis.changes.throughLinks(file).length > 0
  if (isUse(role) && (word !== '-' || role === 'create' || isFile(pathOf(call, word)))) useFile(call, role, word)
  if (role === 'script') call.script(word)
  if (role === 'folder') call.state = within(call, word).state
  if (role === 'names') for (const file of [word, TEXT]) useAs(call, 'read', file)
}

/** An unknown word may be any of the program's options, so it needs all that they could do. */
export function doubtOptions(call: Call, roles: readonly Role[]): void {
  const what = `which options ${call.name} is given`
  const advice =
    'Write the values out. Or spell options in full, put variables in double quotes, and put -- (-e for a pattern) before one that starts a word.'
  const { found } = call.analysis
  if (roles.includes('script')) found.unknownCode(what, advice)
  if (roles.some((role) => isUse(role) && writes(role))) found.unknown('write', 'file', what, advice)
  if (roles.some((role) => role === 'names' || role.startsWith('read'))) found.unknown('read', 'file', what, advice)
}

/** The call does what this other command does, so a deny on that holds. */
export function countsAs({ analysis }: Call, words: readonly string[]): void {
  analysis.spend(1 + words.join().length / 200)
  analysis.found.command(
    words.map((word) => (mayBeFlag(word) ? NAME : word)),
    { denyOnly: true },
  )
}

/** A program may do anything with an option that we do not know. That matters only to an agent that can only read. */
export function doubtReading({ analysis, name }: Call, word: string): void {
  const what = `whether ${name} only reads when it is given ${word}`
  analysis.found.add({
    need: 'unknown',
    scope: 'write',
    kind: 'file',
    onlyForReaders: true,
    what,
    advice: 'Leave that out.',
  })
}

/** Parses a call's arguments, and records what its options do. `hidden` is what its flags and operands could do. */
export function takeOptions(
  call: Call,
  table: OptionTable,
  syntax: Syntax = {},
  hidden: readonly Role[] = [],
  args = call.args,
): Arguments {
  const given = parseOptions(args, table, syntax)
  call.parsed.push(given)
  if (given.doubtful) doubtOptions(call, [...Object.values(table), ...hidden])
  for (const { role, value } of given.options) useAs(call, role, value)
  return given
}

/** What the line shows of a script or a patch that a program reads from a file. */
export function textsOf(call: Call, file: string): string[] {
  if (file === '-' || file === '/dev/stdin') return [call.input]
  const path = pathOf(call, file)
  return hasHole(path) || /^\/(?:dev|proc)\//.test(path) ? [TEXT] : call.analysis.changes.textsOf(path)
}

/** A program that is not in the table. */
export const otherProgram: Program = (call) => void mentionFiles(call, call.args)
