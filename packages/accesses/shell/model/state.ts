import type { Function as FunctionNode } from 'unbash'
import { TEXT, WORDS } from './holes.js'

/** `posix` is a shell that may be a plain one, such as `sh`. */
export type Dialect = 'bash' | 'posix' | 'zsh'

/** One way that the shell may stand at some point in a line. */
export interface State {
  readonly dialect: Dialect
  readonly cwd: string
  /** Every variable is a list, as in Bash; `@` holds the arguments. One that the line never set is absent. */
  readonly variables: ReadonlyMap<string, readonly string[]>
  readonly functions: ReadonlyMap<string, FunctionNode>
}

/** How the shell may stand after a command has succeeded, and after it has failed. */
export interface Flow {
  readonly passed: readonly State[]
  readonly failed: readonly State[]
}

const MOST_STATES = 16
const LONGEST_VALUE = 1 << 18

/** The value of a list of which not even the length is known. */
export const UNKNOWN_LIST = [WORDS]

export const isVariableName = (text: string): boolean => /^[A-Za-z_]\w*$/.test(text)
export const either = (states: readonly State[]): Flow => ({ passed: states, failed: states })
export const after = ({ passed, failed }: Flow): State[] => union(passed, failed)

export function withVariable(state: State, name: string, values: readonly string[]): State {
  const size = values.reduce((sum, value) => sum + value.length + 1, 0)
  return { ...state, variables: new Map(state.variables).set(name, size > LONGEST_VALUE ? UNKNOWN_LIST : values) }
}

export const forgetting = (state: State, names: Iterable<string>): State => ({
  ...state,
  variables: new Map([...state.variables, ...[...names].map((name) => [name, UNKNOWN_LIST] as const)]),
})

const sameValues = (a?: readonly string[], b?: readonly string[]): boolean =>
  a === b || (a?.length === b?.length && (a ?? []).every((value, at) => value === b?.[at]))

const sameFunctions = ({ functions: a }: State, { functions: b }: State): boolean =>
  a === b || (a.size === b.size && [...a].every(([name, node]) => b.get(name) === node))

export const isSame = (a: State, b: State): boolean =>
  a === b ||
  (a.cwd === b.cwd &&
    a.dialect === b.dialect &&
    a.variables.size === b.variables.size &&
    [...a.variables].every(([name, values]) => sameValues(values, b.variables.get(name))) &&
    sameFunctions(a, b))

/** Fewer states that cover the same ground: what they disagree on becomes unknown. */
export function blur(states: readonly State[]): State[] {
  const folders = new Set(states.map(({ cwd }) => cwd))
  const blurred: State[] = []
  for (const given of states) {
    const state = folders.size > MOST_STATES / 2 || folders.has(TEXT) ? { ...given, cwd: TEXT } : given
    const at = blurred.findIndex(
      (other) => other.cwd === state.cwd && other.dialect === state.dialect && sameFunctions(other, state),
    )
    const other = blurred[at]
    if (!other) blurred.push(state)
    else {
      const names = [...state.variables.keys(), ...other.variables.keys()]
      const differs = (name: string) => !sameValues(state.variables.get(name), other.variables.get(name))
      blurred[at] = forgetting(other, names.filter(differs))
    }
  }
  return blurred
}

export function union(...lists: (readonly State[])[]): State[] {
  let states: State[] = []
  for (const state of lists.flat()) {
    if (!states.some((other) => isSame(state, other))) states.push(state)
    if (states.length > MOST_STATES) states = blur(states)
  }
  return states
}

export const joinFlows = (flows: readonly Flow[]): Flow => ({
  passed: union(...flows.map(({ passed }) => passed)),
  failed: union(...flows.map(({ failed }) => failed)),
})
