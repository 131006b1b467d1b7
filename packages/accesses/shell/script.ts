// The ways into a piece of shell code: the line itself, `eval`, a substitution, or another shell.
import { forEachChild, type ParsedScript, parse, type SyntaxNode } from 'unbash'
import { runLines } from './aborts.js'
import { printedBy, shared } from './flow.js'
import { type Frame, newFrame, type Shell, TooComplex } from './model/analysis.js'
import type { Child } from './model/call.js'
import { isVague, TEXT } from './model/holes.js'
import { either, type Flow, forgetting, type State, withVariable } from './model/state.js'
import { refuseInZsh } from './zsh.js'

type States = readonly State[]

/** Each may start a node, and the parser builds them all before a step is counted. */
const MARKS = /[;|&<>$`"'([\n]/g
const MOST_MARKS = 200_000
const FREE_DEPTH = 8

/** The parser reads text again for each substitution around it. This gauges that beforehand, blind to quotes. */
function rereading(text: string): number {
  let [depth, characters, from] = [0, 0, 0]
  for (const { 0: mark, index } of text.matchAll(/[$<>]\(|\)|$/g)) {
    characters += Math.max(0, depth - FREE_DEPTH) * (index - from)
    depth = mark === ')' ? Math.max(0, depth - 1) : depth + 1
    from = index
  }
  return characters
}

/** Syntax that a POSIX shell accepts but reads otherwise: to it, `[[ a > b ]]` writes a file. */
function hasBashism(node: SyntaxNode): boolean {
  let found = /^(?:AnsiCQuoted|LocaleString|BraceExpansion|TestCommand|ArithmeticCommand|Coproc|Select)$/.test(
    node.type,
  )
  if (node.type === 'ArithmeticExpansion') found = node.text.startsWith('$[')
  if (node.type === 'Assignment') found = Boolean(node.append || node.index)
  if (node.type === 'Command') {
    const joinsOutputs = node.redirects.find(({ operator }) => operator.startsWith('&'))
    // It also redirects before it assigns, and not after.
    const onlyAssigns = !node.name && node.prefix.some(({ type }) => type === 'Assignment')
    found = (joinsOutputs !== undefined && joinsOutputs.end < node.end) || (onlyAssigns && node.redirects.length > 0)
  }
  forEachChild(node, (child) => {
    found ||= hasBashism(child)
  })
  return found
}

/** `text` is given unless the script is in a subshell, which does not go on after an error. */
function runParsed(script: ParsedScript | undefined, states: States, frame: Frame, text = ''): Flow {
  if (!script || script.errors?.length) {
    frame.analysis.found.unknownCode(
      'what a line that does not parse as Bash would do',
      'Check its quotes and brackets.',
    )
  }
  if (script && states.some(({ dialect }) => dialect === 'posix') && hasBashism(script)) {
    frame.analysis.found.unknownCode('what sh makes of syntax that only Bash has', 'Use bash -c.')
  }
  return runLines(script?.commands ?? [], text, states, { ...shared(frame), isPiped: false })
}

/** Runs shell code in the current shell, as `eval` does. */
export function runText(text: string, states: States, frame: Frame): Flow {
  frame.analysis.spend(text.length / 200)
  if (text.length > MOST_MARKS && text.length - text.replace(MARKS, '').length > MOST_MARKS) throw new TooComplex()
  if (text.length > 1000) frame.analysis.spend(rereading(text) / 50)
  if (text.endsWith('\\'))
    for (const state of states) refuseInZsh({ analysis: frame.analysis, state }, 'a last backslash')
  if (!isVague(text) && !text.includes('\0')) return runParsed(parse(text), states, frame, text)
  frame.analysis.found.unknownCode('what a script that is put together as the line runs would do')
  return either(states)
}

/** Runs `$(…)` and gives what it prints. */
export function substitute({ analysis, state }: Shell, script: ParsedScript | undefined): string {
  // The parser reads it once more at each depth.
  if (script) analysis.spend((script.end - script.pos) / 100)
  const frame = newFrame(analysis, TEXT)
  runParsed(script, [state], frame)
  const [only, ...others] = script?.commands ?? []
  return only && others.length === 0 ? printedBy(only.command, frame.output) : TEXT
}

/** Runs shell code in a new shell, which may or may not have been handed this one's variables. */
export function runInChild(
  { analysis, state }: Shell,
  text: string,
  { file = TEXT, args = [], input, environment, dialect = 'posix' }: Child,
): void {
  const kept = (name: string) => name === 'HOME' || name === 'TMPDIR'
  let child = forgetting(
    { ...state, functions: new Map(), dialect: dialect === 'login' ? analysis.dialect : dialect },
    [...state.variables.keys()].filter((name) => !kept(name)),
  )
  for (const [name, values] of Object.entries({ 0: [file], '@': args, PWD: [state.cwd] }))
    child = withVariable(child, name, values)
  analysis.dependsOnDialect ||= dialect === 'login'
  for (const [name, value] of environment ?? []) child = withVariable(child, name, [value])
  runText(text, [child], newFrame(analysis, input ?? TEXT))
}
