// One simple command: its words, assignments and redirects, and then a function, a builtin or a program.
import type { Assignment, Command, Function as FunctionNode, Word } from 'unbash'
import { builtinNamed } from './builtins.js'
import { run } from './flow.js'
import { launch } from './launch.js'
import { type Frame, isZsh, newFrame, type Shell } from './model/analysis.js'
import type { Fact } from './model/call.js'
import { listingIndex, NAME, NUMBER, TEXT, WORDS } from './model/holes.js'
import { mayBeEmpty, thin } from './model/listings.js'
import { after, either, type Flow, forgetting, type State, UNKNOWN_LIST, union, withVariable } from './model/state.js'
import { applyRedirects } from './redirects.js'
import { assign, assignedValues, exportVariable, noteSetting } from './variables.js'
import { expandWord } from './words.js'
import { checkCommandName, checkCommandSyntax } from './zsh.js'

/** A function or a builtin keeps its place in the shell; anything else is a program. */
export function dispatch(shell: Shell, words: readonly string[], frame: Frame, environment: Map<string, string>): Flow {
  const [name = '', ...args] = words
  const builtin = builtinNamed(name)
  if (!builtin) {
    checkCommandName(shell, words)
    const facts: Fact[] = []
    frame.output.push(launch(shell, words, { input: frame.input, isPiped: frame.isPiped, environment, facts }))
    const knowing = (known: readonly Fact[]) => [
      known.reduce((state, fact) => withVariable(state, fact.name, [fact.value]), shell.state),
    ]
    return { passed: knowing(facts), failed: knowing(facts.filter(({ surely }) => surely)) }
  }
  shell.analysis.found.command(words, { denyOnly: !builtin.needsGrant, subcommands: 0 })
  frame.output.push(TEXT)
  return builtin.run(shell, args, frame, environment) ?? either([shell.state])
}

const mapFlow = ({ passed, failed }: Flow, change: (state: State) => State): Flow => ({
  passed: passed.map(change),
  failed: failed.map(change),
})

/** Runs a command, and undoes what held only for that, however it ends. */
function unwinding({ analysis }: Shell, work: () => Flow, undo: (state: State) => State): Flow {
  const { length } = analysis.aborted
  const flow = mapFlow(work(), undo)
  analysis.aborted.push(...analysis.aborted.splice(length).map(undo))
  return flow
}

export function callFunction(shell: Shell, node: FunctionNode, args: readonly string[], frame: Frame): Flow {
  shell.analysis.uncalled.delete(node)
  const inner = { ...frame, isPiped: false, jumps: [], locals: new Set<string>(), output: [] }
  const outer = shell.state.variables.get('@') ?? [WORDS]
  frame.output.push(TEXT)
  return unwinding(
    shell,
    () => either(union(after(run(node.body, [withVariable(shell.state, '@', args)], inner)), inner.jumps)),
    (state) => withVariable(forgetting(state, inner.locals), '@', outer),
  )
}

/** An argument of `export` or its kin, as the one word that the builtin gets. */
function declaration(shell: Shell, node: Assignment, arrays: Map<string, readonly string[]>): string {
  const values = assignedValues(shell, node)
  // Here, unlike in a plain assignment, braces expand.
  if (node.value.type === 'Word' && node.value.parts?.some(({ type }) => type === 'BraceExpansion'))
    return `${node.name}=${TEXT}`
  if (node.value.type === 'Word' && !node.index) return `${node.name}=${values[0]}`
  arrays.set(node.name, values)
  return `${node.name}=`
}

/** Sets `NAME=value` for the one command. Later values can use earlier ones, but the command's words cannot. */
function environmentOf(shell: Shell, assignments: readonly Assignment[], program: string): Map<string, string> {
  const scratch = { ...shell }
  const environment = new Map<string, string>()
  for (const node of assignments) {
    const [value = ''] = assignedValues(scratch, node)
    // This only says how `read` splits its line.
    if (node.name === 'IFS' && program === 'read') continue
    noteSetting(scratch, node.name, [value])
    exportVariable(scratch, node.name, value)
    scratch.state = withVariable(scratch.state, node.name, [value])
    environment.set(node.name, value.replaceAll(WORDS, TEXT))
  }
  const changed = [...scratch.state.variables].filter(([name, values]) => shell.state.variables.get(name) !== values)
  shell.state = forgetting(
    shell.state,
    changed.map(([name]) => name).filter((name) => !environment.has(name)),
  )
  return environment
}

const assignmentsOf = ({ prefix }: Command): Assignment[] => prefix.filter((each) => each.type === 'Assignment')

/** `cat` of nothing but a heredoc is how a long string is written. */
const isStringLiteral = (node: Command, words: readonly string[]): boolean =>
  words.length === 1 &&
  words[0] === 'cat' &&
  node.prefix.length === 0 &&
  node.redirects.length === 1 &&
  node.redirects[0]?.type === 'HereDoc'

/** A search that finds nothing leaves no word at all, unless it is in quotes. Nor does a `which`. */
function mayVanish(shell: Shell, { text }: Word | Assignment, field: string): boolean {
  if (listingIndex(field) === undefined && !field.startsWith(`${NAME}/`)) return false
  return /^(?:\$\(|`)/.test(text) ? mayBeEmpty(shell, field) : /^\$|^"\$.*@/s.test(text)
}

function execute(shell: Shell, node: Command, words: readonly string[], frame: Frame): Flow {
  const [name = '', ...args] = words
  const environment = environmentOf(shell, assignmentsOf(node), name)
  const defined = shell.state.functions.get(name)
  if (!defined && isStringLiteral(node, words)) {
    frame.output.push(launch(shell, words, { input: frame.input, denyOnly: true }))
    return either([shell.state])
  }
  // Functions and builtins see the command's own variables, and may leave them set.
  const seen = defined || builtinNamed(name) ? [...environment] : []
  for (const [key, value] of seen) shell.state = withVariable(shell.state, key, [value])
  const work = () => (defined ? callFunction(shell, defined, args, frame) : dispatch(shell, words, frame, environment))
  return seen.length > 0 ? unwinding(shell, work, (state) => forgetting(state, environment.keys())) : work()
}

export function runCommand(node: Command, state: State, frame: Frame): Flow {
  const { analysis } = frame
  const shell: Shell = { analysis, state }
  const { length: aborts } = analysis.aborted
  const arrays = new Map<string, readonly string[]>()
  const sureWords: string[] = []
  checkCommandSyntax(shell, node)
  const words = [...(node.name ? [node.name] : []), ...node.args].flatMap((word) => {
    const fields = word.type === 'Word' ? expandWord(shell, word) : [declaration(shell, word, arrays)]
    sureWords.push(...fields.filter((field) => !mayVanish(shell, word, field)))
    return fields
  })
  const assignAll = () => {
    if (words.length === 0)
      for (const each of assignmentsOf(node)) assign(shell, each.name, assignedValues(shell, each))
  }
  const redirectsFirst = words.length === 0 && node.redirects.length > 0 && isZsh(shell)
  if (!redirectsFirst) assignAll()
  const streams = applyRedirects(shell, node.redirects)
  const unassigned = shell.state
  if (redirectsFirst) assignAll()
  // Given only a redirect, zsh runs cat or a pager.
  if (redirectsFirst && !node.name && assignmentsOf(node).length === 0) launch(shell, ['cat'], { denyOnly: true })

  const before = shell.state
  const inherited = analysis.modes.has('rewired-input') && !frame.isPiped ? TEXT : frame.input
  // Zsh gives a command both its pipe and its redirect.
  const hasTwoInputs = streams.input !== undefined && frame.isPiped && isZsh(shell)
  const inner: Frame = {
    ...frame,
    input: hasTwoInputs ? TEXT : (streams.input ?? inherited),
    isPiped: streams.isPiped ?? frame.isPiped,
    output: [],
  }
  if (words.includes('exec') && streams.input !== undefined) analysis.modes.add('rewired-input')

  if (sureWords.length > 0 && sureWords.length < words.length)
    execute({ ...shell }, node, sureWords, newFrame(analysis, inner.input, inner.isPiped))
  let flow = words.length > 0 ? execute(shell, node, words, inner) : either([before])
  for (const [name, values] of arrays) {
    flow = mapFlow(flow, (end) => withVariable(end, name, analysis.unreliable.has(name) ? UNKNOWN_LIST : values))
  }
  const printed = (inner.output.length === 1 && inner.output[0]) || TEXT
  streams.finish(printed)
  // A command that never starts prints nothing, which unknown digits and listings allow for.
  const mayNotStart = streams.mayFail || analysis.aborted.length > aborts
  if (mayNotStart) thin(shell, printed)
  const mayBeLost = mayNotStart && printed.trimEnd() !== NUMBER && listingIndex(printed.trimEnd()) === undefined
  // What a `>(…)` prints is mixed in.
  frame.output.push(streams.diverted || mayBeLost || words.includes('/dev/fd/63') ? TEXT : printed)
  return streams.mayFail ? { ...flow, failed: union(flow.failed, [unassigned]) } : flow
}
