import { ANY_WORDS, type CommandWord, SOME_WORD, spellCommand } from '../../../core/rules/kinds/cmd.js'
import type { Scope } from '../../../core/rules/rule.js'
import type { Need, Selection } from '../../need.js'
import { hasHole, knownStart, mayBeFlag, TEXT } from './holes.js'

const SPELL_OUT = 'Run the inner command first, then write its result out in the line.'

function commandWord(word: string): CommandWord[] {
  if (!hasHole(word)) return [word]
  if (mayBeFlag(word)) return [ANY_WORDS]
  return word.startsWith('-') ? [knownStart(word).split('=')[0] as string, SOME_WORD] : [SOME_WORD]
}

const resourceOf = (words: readonly string[]): string => `cmd:${spellCommand(words.flatMap(commandWord))}`

/** The program and what look like its subcommands. Other words may be secrets. */
function labelOf([program = '', ...args]: readonly string[], subcommands: number): string {
  const end = args.findIndex((word) => !/^[a-z][a-z:-]{0,23}$/.test(word))
  return resourceOf([program.slice(0, 200), ...args.slice(0, Math.min(end < 0 ? args.length : end, subcommands))])
}

function knownOf(words: readonly string[]): string[] {
  const firstUnknown = words.concat(TEXT).findIndex(hasHole)
  return words.filter((word, at) => !hasHole(word) && (at < firstUnknown || word.startsWith('-')))
}

const spelled = (equivalents: readonly (readonly string[])[]) =>
  equivalents.length > 0 && { equivalents: equivalents.map(resourceOf) }

interface CommandDetails {
  readonly denyOnly?: boolean
  readonly aliases?: readonly (readonly string[])[]
  readonly equivalents?: readonly (readonly string[])[]
  /** How many words after the program may name it in a message. */
  readonly subcommands?: number
}

/** The needs of one line, each once, in the order found. */
export class Findings {
  readonly #needs = new Map<string, Need>()
  readonly #selections = new Map<Selection, number>()

  get needs(): Need[] {
    return [...this.#needs.values()]
  }

  /** Gives those that are new. */
  add(...needs: Need[]): Need[] {
    return needs.filter((need) => {
      const selection = need.need === 'tree' ? need.selection : undefined
      const key = JSON.stringify(need) + (selection ? this.#numberOf(selection) : '')
      return !this.#needs.has(key) && this.#needs.set(key, need)
    })
  }

  #numberOf(selection: Selection): number {
    if (!this.#selections.has(selection)) this.#selections.set(selection, this.#selections.size)
    return this.#selections.get(selection) as number
  }

  command(
    words: readonly string[],
    { denyOnly = false, aliases = [], equivalents = [], subcommands = 2 }: CommandDetails = {},
  ): void {
    const label = labelOf(words, subcommands)
    const whole = {
      resource: resourceOf(words),
      label,
      aliases: aliases.map(resourceOf),
      denyOnly,
      ...spelled(equivalents),
    }
    const firstUnknown = words.findIndex(hasHole)
    if (firstUnknown < 0) {
      this.add({ need: 'resource', scope: 'execute', ...whole })
      return
    }
    // What is known may be enough for a plain refusal.
    if (firstUnknown > 0)
      this.add({
        need: 'resource',
        scope: 'execute',
        resource: resourceOf(knownOf(words)),
        label,
        denyOnly,
        ...spelled(equivalents.map(knownOf)),
      })
    const what = `which words ${label} is given`
    this.add({ need: 'unknown', scope: 'execute', kind: 'cmd', partly: whole, what, advice: SPELL_OUT })
  }

  variable(name: string, denyOnly = false): void {
    this.add({ need: 'resource', scope: 'write', resource: `env:${name}`, denyOnly })
  }

  unknown(scope: Scope, kind: string, what: string, advice = SPELL_OUT): void {
    this.add({ need: 'unknown', scope, kind, what, advice })
  }

  /** Shell code that cannot be seen may run any program and touch any file. */
  unknownCode(what: string, advice = 'Write the commands out in the line.'): void {
    this.unknown('execute', 'cmd', what, advice)
    this.unknown('read', 'file', what, advice)
    this.unknown('write', 'file', what, advice)
  }
}
