import type { Use } from './files.js'
import { isVague, knownStart, mayBeFlag, mayBeSeveral, WORDS } from './holes.js'

/**
 * What an option's value or an operand is. `flag` takes no value, and `attached` takes one only in the same word.
 * `script` is shell code, `folder` is where the program works, and `names` is a file that lists more files.
 */
export type Role = Use | 'text' | 'flag' | 'attached' | 'script' | 'folder' | 'names'

/** Keys are spellings with spaces between. An option that is not listed is taken to be a flag. */
export type OptionTable = Readonly<Record<string, Role>>

export interface Option {
  /** As it was spelled. */
  readonly name: string
  /** The first spelling under its key. */
  readonly group: string
  readonly role: Role
  readonly value: string
  readonly isListed: boolean
  /** Where its value stands among the arguments. */
  readonly at: number
}

export interface Arguments {
  readonly options: readonly Option[]
  readonly operands: readonly string[]
  /** A word may be an option that we cannot recognise: it is unknown, or a long option cut short. */
  readonly doubtful: boolean
  has(group: string): boolean
  values(group: string): readonly string[]
}

export interface Syntax {
  /** Options end at the first operand, as they do for a program that runs another. */
  readonly stopsAtOperand?: boolean
  /** Long options cannot be cut short. */
  readonly exact?: boolean
}

/** Splits a program's arguments as getopt would. */
export function parseOptions(args: readonly string[], table: OptionTable, syntax: Syntax = {}): Arguments {
  const known = new Map<string, { group: string; role: Role }>()
  for (const [key, role] of Object.entries(table)) {
    const names = key.split(' ')
    for (const name of names) known.set(name, { group: names[0] as string, role })
  }
  const options: Option[] = []
  const groups = new Map<string, string[]>()
  const operands: string[] = []
  let doubtful = false
  let at = 0

  /** Whether the option took a value. */
  function take(name: string, attached: string | undefined): boolean {
    const { group = name, role = 'flag' } = known.get(name) ?? {}
    const value = role === 'flag' ? '' : (attached ?? (role === 'attached' ? '' : (args[++at] ?? '')))
    options.push({ name, group, role, value, isListed: known.has(name), at })
    if (!groups.get(group)?.push(value)) groups.set(group, [value])
    doubtful ||= isVague(name) || value.includes(WORDS)
    if (role !== 'flag' && mayBeSeveral(value)) operands.push(value)
    return role !== 'flag'
  }

  for (; at < args.length; at++) {
    const word = args[at] as string
    if (word === '--') {
      at++
      break
    }
    if (word.startsWith('--')) {
      const [, name = '', value] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? []
      doubtful ||=
        word.includes(WORDS) ||
        (!known.has(name) && !syntax.exact && [...known.keys()].some((full) => full.startsWith(name)))
      take(name, value)
    } else if (word.length > 1 && word.startsWith('-')) {
      for (let index = 1; index < word.length; index++)
        if (take(`-${word[index]}`, word.slice(index + 1) || undefined)) break
    } else {
      doubtful ||= mayBeFlag(word) && (knownStart(word) === '' || word.includes(WORDS))
      if (syntax.stopsAtOperand) break
      operands.push(word)
    }
  }

  const values = (group: string) => groups.get(group) ?? []
  return {
    options,
    operands: [...operands, ...args.slice(at)],
    doubtful,
    values,
    has: (group) => values(group).length > 0,
  }
}
