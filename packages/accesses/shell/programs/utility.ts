import { type Call, type Program, takeOptions, useAs } from '../model/call.js'
import { listingIndex, mayBeSeveral, NUMBER, TEXT } from '../model/holes.js'
import { thin } from '../model/listings.js'
import type { Arguments, OptionTable, Role } from '../model/options.js'

/** A program whose every file is an operand or the value of an option. */
interface Utility {
  /** In order; the last stands for all the rest. */
  readonly operands: readonly Role[]
  readonly options?: OptionTable
  /** What the operands are if an option is given. The first entry whose options are all there counts. */
  readonly with?: Readonly<Record<string, readonly Role[]>>
  /** The files that it writes under names of its own making. */
  readonly makes?: (call: Call, given: Arguments) => readonly string[]
  /** When it reads only its input: it prints some of those lines. */
  readonly prints?: 'lines'
  /** Says whether it prints only numbers this time. */
  readonly counts?: (call: Call, given: Arguments) => boolean
  /** Its only options that keep it to printing whole lines. */
  readonly plain?: RegExp
}

/** A word that may be several words can also fill the places after its own. */
function useOperands(call: Call, roles: readonly Role[], operands: readonly string[]): void {
  let isShifted = false
  for (const [at, word] of operands.entries()) {
    isShifted ||= mayBeSeveral(word)
    const own = Math.min(at, roles.length - 1)
    for (const role of isShifted ? roles : roles.slice(own, own + 1)) useAs(call, role, word)
  }
}

/** What `grep -n` prints for one file. */
export const NUMBERED = `${NUMBER}:${TEXT}\n`

/** What a filter prints when its input is the paths from a search, or numbers. */
export function someLines(call: Call): string | undefined {
  const { input } = call
  thin(call, input)
  return input === `${NUMBER}\n` || input === NUMBERED || listingIndex(input.trimEnd()) !== undefined
    ? input
    : undefined
}

function printed(call: Call, { prints, plain }: Utility, { operands }: Arguments): string | undefined {
  if (operands.length > 0) return undefined

  if (call.name === 'cat' && call.args.length === 0) return call.input
  return prints && call.args.every((arg) => plain?.test(arg)) ? someLines(call) : undefined
}

export const utility =
  (spec: Utility): Program =>
  (call) => {
    const variants = Object.entries(spec.with ?? {})
    const given = takeOptions(
      call,
      spec.options ?? {},
      {},
      variants.flatMap(([, roles]) => roles),
    )
    const roles = variants.find(([groups]) => groups.split(' ').every(given.has))?.[1] ?? spec.operands
    useOperands(call, roles, given.operands)
    for (const file of spec.makes?.(call, given) ?? []) useAs(call, 'write', file)
    return spec.counts?.(call, given) ? `${NUMBER}\n` : printed(call, spec, given)
  }

/** Lets a program's own syntax be rewritten into what the table can describe. */
export const rewriting =
  (rewrite: (args: readonly string[]) => readonly string[], program: Program): Program =>
  (call) =>
    program({ ...call, args: rewrite(call.args) })
