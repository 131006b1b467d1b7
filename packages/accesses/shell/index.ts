import type { Need, Place } from '../need.js'
import { callFunction } from './command.js'
import { followNewLinks } from './links.js'
import { Analysis, newFrame, TooComplex } from './model/analysis.js'
import { hasHole, TEXT } from './model/holes.js'
import { after, isSame, type State, UNKNOWN_LIST } from './model/state.js'
import { runText } from './script.js'

const LONGEST_LINE = 1 << 20

function startOf({ cwd, home, env }: Place): State {
  const known = Object.entries({ HOME: home, PWD: cwd, TMPDIR: env.TMPDIR, USER: env.USER })
  return {
    cwd,
    variables: new Map(known.flatMap(([name, value]) => (value ? [[name, [value]]] : []))),
    functions: new Map(),
  }
}

/** Traps may run at any point after they are set, and a function may be called by a later line. */
function runDeferred(analysis: Analysis): void {
  for (let trap = analysis.traps.shift(); trap; trap = analysis.traps.shift()) {
    for (const state of trap.states) {
      // A trap can set further traps without end.
      analysis.spend(100)
      const ends = after(runText(trap.script, [state], newFrame(analysis, TEXT)))
      if (trap.resumes && !ends.every((end) => isSame(end, state))) {
        analysis.found.unknownCode('what a trap that runs between commands changes', 'Trap only EXIT.')
      }
    }
  }
  for (const [node, state] of analysis.uncalled) {
    callFunction({ analysis, state }, node, UNKNOWN_LIST, newFrame(analysis, TEXT))
  }
  if (analysis.traps.length > 0) runDeferred(analysis)
}

/** All that a Bash command line needs, found without running any of it. */
export function shellNeeds(line: string, place: Place): Need[] {
  const analysis = new Analysis(place)
  try {
    if (line.length > LONGEST_LINE) throw new TooComplex()
    runText(hasHole(line) ? TEXT : line, [startOf(place)], newFrame(analysis, TEXT))
    runDeferred(analysis)
    followNewLinks(analysis)
  } catch (error) {
    // A RangeError is a wildcard that cannot be followed, or the stack running out on deeply nested input.
    if (!(error instanceof TooComplex || error instanceof RangeError)) throw error
    analysis.found.unknownCode('what a line this long or intricate does', 'Split it into several calls.')
  }
  return analysis.found.needs
}
