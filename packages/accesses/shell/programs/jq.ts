import { exists, textIn } from '../../files/disk.js'
import { type Call, doubtReading, type Program, takeOptions, textsOf, useAs } from '../model/call.js'
import { hasHole, isVague, mayBeSeveral, TEXT } from '../model/holes.js'
import { type OptionTable, parseOptions } from '../model/options.js'
import { findProgram, pathOf } from '../model/paths.js'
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

const YQ: OptionTable = {
  '-i --inplace --in-place': 'flag',
  '-o --output-format -p --input-format -I --indent --front-matter': 'text',
  '--expression': 'text',
  '-s --split-exp --split-exp-file': 'flag',
  '--from-file': 'read',
}

/** Two programs have this name. The one in Go takes a first word that names a file for that file; the one in Python never does. */
function mayTakeFile(call: Call): boolean {
  const { present, files } = findProgram(call, call.word)
  const isPython = present !== undefined && /^#!.*python/.test(textIn(present) ?? '')
  return files.length === 0 || (present !== undefined && !isPython)
}

export const yq: Program = (call) => {
  const args = /^(?:e|ea|eval|eval-all)$/.test(call.args[0] ?? '') ? call.args.slice(1) : call.args
  const given = takeOptions(call, YQ, {}, ['edit'], args)
  const [first = '', ...files] = given.operands
  const use = given.has('-i') ? 'edit' : 'read'
  const isFile = exists(pathOf(call, first)) || hasHole(first) || call.analysis.changes.touches(pathOf(call, first))
  const isAlone = files.length === 0 || given.has('--expression') || given.has('--from-file')
  if (isFile && (isAlone || mayBeSeveral(first) || mayTakeFile(call)))
    useAs(call, hasHole(first) && !isAlone && !mayBeSeveral(first) ? 'operand' : use, first)
  for (const file of files) useAs(call, use, file)
  const scripts = [...given.values('--from-file'), ...(first.endsWith('.yq') ? [first] : [])]
  const expressions = [first, ...given.values('--expression'), ...scripts.flatMap((file) => textsOf(call, file))]
  if (expressions.some((text) => /(?<![\w.])(?:\w*load\w*|eval|system) *\(|^\s*(?:import|include)\b/.test(text)))
    useAs(call, 'read', TEXT)
  if (expressions.some(isVague)) doubtReading(call, 'an unknown expression')
  if (given.has('-s')) doubtReading(call, '-s')
}
