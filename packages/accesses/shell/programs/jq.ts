import { type Program, textsOf, useAs } from '../model/call.js'
import { mayBeSeveral, TEXT } from '../model/holes.js'
import { type OptionTable, parseOptions } from '../model/options.js'
import { utility } from './utility.js'

const OPTIONS: OptionTable = {
  '--arg --argjson --indent -L --library-path': 'text',
  '--slurpfile --rawfile --argfile': 'read',
  '-f --from-file --run-tests': 'flag',
  '--args --jsonargs --slurp': 'flag',
}

/** `--arg name value` takes two words, of which only the second matters. A dash before no letter starts a filter. */
function asForGetopt(args: readonly string[]): string[] {
  const words: string[] = []
  for (let at = 0; at < args.length; at++) {
    const word = args[at] as string
    if (word === '--') return [...words, ...args.slice(at)]
    words.push(/^-[ -,.-@[{]/.test(word) ? ` ${word}` : word)
    const takesName = /^--(?:arg|argjson|slurpfile|rawfile|argfile)$/.test(word)
    if (takesName && !mayBeSeveral(args[at + 1] ?? '')) at++
    if (takesName || /^(?:-L|--library-path)$/.test(word)) words.push(args[++at] ?? '')
  }
  return words
}

export const jq: Program = (call) => {
  const args = asForGetopt(call.args)
  const { has, operands } = parseOptions(args, OPTIONS)
  const [first = ''] = operands
  // `import "a" as $a {search: "/b"}` reads /b/a.json.
  const filters = has('-f') ? textsOf(call, first) : [first]
  if (filters.some((filter) => /^\s*(?:import|include|module)\b/.test(filter.replace(/#.*/g, ''))))
    useAs(call, 'read', TEXT)
  return utility({
    operands: ['text', 'read'],
    options: OPTIONS,
    with: { '-f': ['read'] },
    counts: (_, { options }) =>
      /^(?:[\w.[\]| ]*\| *)?length$/.test(first) && options.every(({ name }) => /^-[rs]$/.test(name)),
  })({ ...call, args })
}
