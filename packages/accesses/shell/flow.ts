// Follows the shell's control flow, carrying every state that it may be in.
import type { AndOr, Case, CompoundList, For, If, Pipeline, Statement, TestExpression } from 'unbash'
import { checkArithmeticCommand, checkArithmeticText, checkNumbers } from './arithmetic.js'
import { runCommand } from './command.js'
import { type Frame, isZsh, newFrame, type Shell } from './model/analysis.js'
import { hasHole, listingIndex, NUMBER, TEXT, WORDS } from './model/holes.js'
import { thin } from './model/listings.js'
import { after, blur, either, type Flow, isSame, isVariableName, joinFlows, type State, union } from './model/state.js'
import { valuesOf } from './parameters.js'
import { applyRedirects } from './redirects.js'
import { assign } from './variables.js'
import { expandText, expandWord } from './words.js'
import { checkFunctionName } from './zsh.js'

type Node = Statement | Statement['command'] | CompoundList
type States = readonly State[]

const EXACT_ROUNDS = 3
const ARITHMETIC_TESTS = /^-(?:eq|ne|lt|le|gt|ge)$/

/** Does something in each state that cannot fail to be reached, and may change variables. */
function inEach(frame: Frame, states: States, act: (shell: Shell) => void): State[] {
  const shells = states.map((state) => ({ analysis: frame.analysis, state }))
  for (const shell of shells) act(shell)
  return union(shells.map(({ state }) => state))
}

/** Code that cannot be reached is still judged, as if it could. */
function runIfReached(node: Node, states: States, otherwise: States, frame: Frame): Flow {
  if (states.length > 0) return run(node, states, frame)
  run(node, otherwise, { ...frame, jumps: [] })
  return either([])
}

export function runSequence(nodes: readonly Node[], states: States, frame: Frame, start = either(states)): Flow {
  let flow = start
  for (const node of nodes) flow = runIfReached(node, after(flow), states, frame)
  return flow
}

function runAndOr({ commands, operators }: AndOr, states: States, frame: Frame): Flow {
  let flow: Flow = { passed: states, failed: [] }
  for (const [at, command] of commands.entries()) {
    const onFailure = operators[at - 1] === '||'
    const next = runIfReached(command, onFailure ? flow.failed : flow.passed, states, frame)
    flow = joinFlows([next, onFailure ? { ...flow, failed: [] } : { ...flow, passed: [] }])
  }
  return flow
}

export const printedBy = (node: Node, output: readonly string[]): string =>
  (node.type === 'Command' || node.type === 'Pipeline') && output.length === 1 ? (output[0] as string) : TEXT

function runPipeline({ commands, prefixes, operators }: Pipeline, states: States, frame: Frame): Flow {
  if (commands.length === 1) {
    const flow = run(commands[0] as Node, states, frame)
    return prefixes.some(({ type }) => type === 'Negation') ? either(after(flow)) : flow
  }
  const ends = states.flatMap((state) => {
    let input = frame.input
    let last = either([])
    for (const [at, command] of commands.entries()) {
      const stage = newFrame(frame.analysis, input, at > 0 && command.type === 'Command')
      // Bash runs the last stage in a subshell, but zsh does not.
      const staysInShell = at === commands.length - 1 && state.dialect === 'zsh'
      last = staysInShell
        ? run(command, [state], { ...frame, ...stage, jumps: frame.jumps })
        : frame.analysis.inSubshell(() => run(command, [state], stage))
      frame.analysis.dependsOnDialect ||= stage.jumps.length > 0
      input = operators[at] === '|&' ? TEXT : printedBy(command, stage.output)
    }
    frame.output.push(input)
    const changed = after(last).filter((end) => !isSame(end, state))
    return changed.length > 0 && isZsh({ analysis: frame.analysis, state }) ? changed : []
  })
  return either(union(states, ends))
}

function runIf(node: If, states: States, frame: Frame): Flow {
  let remaining = states
  const flows = [node, ...node.elif].map((branch) => {
    const test = runIfReached(branch.clause, remaining, states, frame)
    remaining = test.failed
    return runIfReached(branch.then, test.passed, states, frame)
  })
  return joinFlows([...flows, node.else ? runIfReached(node.else, remaining, states, frame) : either(remaining)])
}

function runCase({ word, items }: Case, states: States, frame: Frame): Flow {
  const start = inEach(frame, states, (shell) => {
    for (const each of [word, ...items.flatMap(({ pattern }) => pattern)]) expandText(shell, each)
  })
  let entering: States = start
  const ends = items.map(({ body, terminator }) => {
    const end = after(run(body, entering, frame))
    if (terminator && terminator !== ';;') entering = union(entering, end)
    return end
  })
  return either(union(start, ...ends))
}

/** Goes round until no new state turns up. A jump may leave any number of loops, so it counts for all of them. */
function repeat(states: States, frame: Frame, round: (states: States) => States): States {
  let known = states
  for (let count = 1; ; count++) {
    const { version } = frame.analysis
    const reached = union(known, round(known), frame.jumps)
    const next = count < EXACT_ROUNDS ? reached : blur(reached)
    const isStable = next.every((state) => known.some((other) => isSame(state, other)))
    if (isStable && version === frame.analysis.version) return known
    known = next
  }
}

function runFor(node: Pick<For, 'name' | 'wordlist' | 'body'>, inOrder: boolean, states: States, frame: Frame): Flow {
  const turn = (from: States, item: string) => {
    const entering = inEach(frame, from, (shell) => {
      assign(shell, node.name.text, [item.replaceAll(WORDS, TEXT)])
      if (!inOrder) assign(shell, 'REPLY', [TEXT])
    })
    return union(after(runIfReached(node.body, entering, states, frame)), frame.jumps)
  }
  const ends = states.flatMap((state) => {
    const shell = { analysis: frame.analysis, state }
    const items = node.wordlist?.flatMap((word) => expandWord(shell, word)) ?? valuesOf(shell, '@')
    if (inOrder && items.length > 0 && !items.some(hasHole)) return items.reduce<States>(turn, [shell.state])
    const choices = inOrder && items.length > 0 ? items : [TEXT]
    return repeat([shell.state], frame, (from) => choices.flatMap((item) => turn(from, item)))
  })
  return either(union(ends))
}

function checkTest(shell: Shell, test: TestExpression): void {
  if (test.type === 'TestLogical') for (const each of test.operands) checkTest(shell, each)
  else if (test.type === 'TestNot') checkTest(shell, test.operand)
  else if (test.type === 'TestGroup') checkTest(shell, test.expression)
  else {
    for (const word of test.type === 'TestUnary' ? [test.operand] : [test.left, test.right]) {
      const text = expandText(shell, word)
      const namesElement = test.operator === '-v' && !isVariableName(text)
      if (test.operator === '-t') checkNumbers(shell, [text])
      if (namesElement || ARITHMETIC_TESTS.test(test.operator)) checkArithmeticText(shell, text)
    }
  }
}

/** Several commands may share an input, each taking an unknown part, so only one made of like lines stays known. */
export function shared(frame: Frame): Frame {
  thin(frame, frame.input)
  return frame.input === `${NUMBER}\n` || listingIndex(frame.input.trimEnd()) !== undefined
    ? frame
    : { ...frame, input: TEXT }
}

function runCompound(node: Exclude<Node, Statement | Pipeline>, states: States, frame: Frame): Flow {
  switch (node.type) {
    case 'Command':
      return joinFlows(states.map((state) => runCommand(node, state, frame)))
    case 'CompoundList':
      return runSequence(node.commands, states, frame)
    case 'AndOr':
      return runAndOr(node, states, frame)
    case 'If':
      return runIf(node, states, frame)
    case 'Case':
      return runCase(node, states, frame)
    case 'For':
    case 'Select':
      return runFor(node, node.type === 'For', states, frame)
    case 'While': {
      let leaving: States = []
      repeat(states, frame, (from) => {
        const { passed, failed } = run(node.clause, from, frame)
        leaving = union(leaving, node.kind === 'while' ? failed : passed)
        return after(runIfReached(node.body, node.kind === 'while' ? passed : failed, from, frame))
      })
      return either(union(leaving, frame.jumps))
    }
    case 'ArithmeticFor': {
      const step = (from: States, part: typeof node.test) =>
        inEach(frame, from, (shell) => checkArithmeticCommand(shell, part))
      const round = (from: States) => step(union(after(run(node.body, from, frame)), frame.jumps), node.update)
      return either(
        repeat(step(step(states, node.initialize), node.test), frame, (from) => step(round(from), node.test)),
      )
    }
    case 'BraceGroup':
      return run(node.body, states, frame)
    case 'Subshell':
    case 'Coproc':
      frame.analysis.inSubshell(() =>
        run(node.body, states, { ...frame, jumps: [], input: node.type === 'Coproc' ? TEXT : frame.input }),
      )
      return either(
        node.type === 'Coproc' && node.name
          ? inEach(frame, states, (shell) => assign(shell, node.name?.text ?? '', [WORDS]))
          : states,
      )
    case 'Function':
      // Bash refuses a quoted name, and calls the other one unasked.
      if (/['"\\$`]|^command_not_found_handle/.test(node.name.text))
        frame.analysis.found.unknownCode('when a function of this name runs', 'Give it a plain name.')
      for (const state of states) {
        checkFunctionName({ analysis: frame.analysis, state }, node.name.value)
        frame.analysis.uncalled.set(node, state)
      }
      return either(
        states.map((state) => ({ ...state, functions: new Map(state.functions).set(node.name.value, node) })),
      )
    case 'TestCommand':
      return either(inEach(frame, states, (shell) => checkTest(shell, node.expression)))
    case 'ArithmeticCommand':
      return either(inEach(frame, states, (shell) => checkArithmeticCommand(shell, node.expression)))
    case 'Redirected':
      return joinFlows(
        states.map((state) => {
          const shell = { analysis: frame.analysis, state }
          const streams = applyRedirects(shell, node.redirects)
          streams.finish(TEXT)
          const flow = run(node.command, [shell.state], { ...frame, input: streams.input ?? frame.input })
          return streams.mayFail ? { ...flow, failed: union(flow.failed, [shell.state]) } : flow
        }),
      )
  }
}

export function run(node: Node, states: States, frame: Frame): Flow {
  if (node.type === 'Statement') {
    const flow = run(node.command, states, frame)
    if (!node.background) return flow
    // Of `a && b &`, zsh sends only `b` to the background.
    if (node.command.type !== 'AndOr' || !states.some((state) => isZsh({ analysis: frame.analysis, state })))
      return either(states)
    return either(after(runAndOr({ ...node.command, commands: node.command.commands.slice(0, -1) }, states, frame)))
  }
  const flow = frame.analysis.nested(() =>
    node.type === 'Pipeline'
      ? runPipeline(node, states, frame)
      : runCompound(node, states, node.type === 'Command' ? frame : shared(frame)),
  )
  // Each state is copied and compared whole, also for each trap.
  const size = states.reduce((sum, { variables, functions }) => sum + variables.size + functions.size, 0)
  frame.analysis.spend(frame.analysis.traps.length + ((frame.analysis.traps.length + 1) * size) / 100)
  for (const trap of frame.analysis.traps) trap.states = union(trap.states, states, flow.passed, flow.failed)
  return flow
}
