// After an error such as `$((1/0))`, Bash drops the rest of the line and goes on with the next.
// Zsh drops the rest of the script.
import type { Statement } from 'unbash'
import type { Place } from '../need.js'
import { runSequence } from './flow.js'
import type { Frame, Shell } from './model/analysis.js'
import { NUMBER } from './model/holes.js'
import { after, either, type Flow, type State, union } from './model/state.js'

export function mayAbort({ analysis, state }: Shell): void {
  analysis.aborted.push(state)
  analysis.dependsOnDialect = true
}

/** What the line never came to set is empty. Counting that as digits keeps sums from doubling the states. */
function resumed(aborted: State, finished: State | undefined, { env }: Place): State {
  const variables = new Map(aborted.variables)
  for (const [name, values] of finished?.variables ?? []) {
    const old = variables.get(name) ?? (Object.hasOwn(env, name) ? undefined : [])
    if (old) variables.set(name, values.join() === NUMBER && /^\d*$/.test(old.join()) ? values : old)
  }
  return { ...aborted, variables }
}

function linesOf(commands: readonly Statement[], text: string): Statement[][] {
  const lines: Statement[][] = []
  for (const [at, command] of commands.entries()) {
    const previous = commands[at - 1]
    if (!previous || /#|(?<!\\)\n/.test(text.slice(previous.end, command.pos))) lines.push([])
    lines.at(-1)?.push(command)
  }
  return lines
}

export function runLines(commands: readonly Statement[], text: string, states: readonly State[], frame: Frame): Flow {
  const { analysis } = frame
  const { length } = analysis.aborted
  let flow = either(states)
  for (const line of states[0]?.dialect === 'zsh' ? [commands] : linesOf(commands, text)) {
    flow = runSequence(line, states, frame, flow)
    const [finished] = after(flow)
    const aborted = analysis.aborted.splice(length)
    analysis.spend((aborted.length * (finished?.variables.size ?? 0)) / 100)
    flow = {
      ...flow,
      failed: union(
        flow.failed,
        aborted.map((state) => resumed(state, finished, analysis.place)),
      ),
    }
  }
  return flow
}
