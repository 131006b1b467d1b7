import type { Need, Place } from '../need.js'
import { callFunction } from './command.js'
import { followNewLinks } from './links.js'
import { Analysis, newFrame, TooComplex } from './model/analysis.js'
import { hasHole, TEXT } from './model/holes.js'
import { after, isSame, type State, UNKNOWN_LIST } from './model/state.js'
import { runText } from './script.js'

const LONGEST_LINE = 1 << 20

function startOf({ place: { cwd, home, env }, dialect }: Analysis): State {
  const known = Object.entries({ HOME: home, PWD: cwd, TMPDIR: env.TMPDIR, USER: env.USER })
  return {
    dialect,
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

function follow(line: string, analysis: Analysis): Need[] {
  try {
    if (line.length > LONGEST_LINE) throw new TooComplex()
    runText(hasHole(line) ? TEXT : line, [startOf(analysis)], newFrame(analysis, TEXT))
    runDeferred(analysis)
    followNewLinks(analysis)
  } catch (error) {
    // A RangeError is a wildcard that cannot be followed, or the stack running out on deeply nested input.
    if (!(error instanceof TooComplex || error instanceof RangeError)) throw error
    analysis.found.unknownCode('what a line this long or intricate does', 'Split it into several calls.')
  }
  return analysis.found.needs
}

/** Hosts run Bash or the person's own shell. Where that is neither Bash nor zsh, Claude Code prefers zsh. */
const mayRunZsh = ({ env }: Place): boolean =>
  ![env.SHELL, env.CLAUDE_CODE_SHELL || env.SHELL].every((file) => /(?:^|[/\\])bash(?:\.exe)?$/.test(file ?? '')) &&
  process.platform !== 'win32'

/** All that a command line needs in any shell that may run it, found without running any of it. */
export function shellNeeds(line: string, place: Place): Need[] {
  const bash = new Analysis(place, 'bash')
  const needs = follow(line, bash)
  if (!bash.dependsOnDialect || !mayRunZsh(place)) return needs
  const inZsh = follow(line, new Analysis(place, 'zsh'))
  // The same commands select the same files, and no tree need be walked twice.
  return JSON.stringify(inZsh) === JSON.stringify(needs) ? needs : [...needs, ...bash.found.add(...inZsh)]
}
