// `cd` and its kin. A `cd` that fails leaves the rest of the line running in the old folder.

import path from 'node:path'
import { before } from '../../core/lists.js'
import { realPath } from '../files/disk.js'
import type { Shell } from './model/analysis.js'
import { within } from './model/files.js'
import { hasHole, TEXT, WORDS } from './model/holes.js'
import { wasMade } from './model/made-folders.js'
import { pathOf } from './model/paths.js'
import { type Flow, type State, withVariable } from './model/state.js'
import { valuesOf } from './parameters.js'

/** No variable can have this name. */
const STACK = 'folder stack'

const movedTo = (state: State, cwd: string): State => ({
  ...withVariable(withVariable(state, 'OLDPWD', state.variables.get('PWD') ?? [TEXT]), 'PWD', [cwd]),
  cwd,
})

function moveTo(shell: Shell, target: string, physical: boolean, isSure: boolean): Flow {
  const { state, analysis } = shell
  const given = pathOf(shell, target || '.')
  if (hasHole(given) || (state.variables.has('CDPATH') && !path.isAbsolute(target))) {
    within(shell, hasHole(target) ? target : TEXT)
    return { passed: [movedTo(state, TEXT)], failed: [state] }
  }
  // The shell drops `..` from the text first, and follows the disk only if that leads nowhere.
  const logical = path.resolve(given)
  const onDisk = analysis.changes.throughLinks(given).length > 0 ? given : (realPath(given) ?? logical)
  const exists = analysis.changes.canSurelyEnter(logical)
  // A new shell, which has a `$0`, may not have been told by which links its folder was reached.
  const isLogical = !given.includes('..') || (exists && !state.variables.has('0'))
  const folders = physical ? [onDisk] : isLogical ? [logical] : [logical, onDisk]
  for (const folder of folders) within(shell, folder)
  const isMade = !given.includes('..') && wasMade(shell, given)
  const cannotFail = isSure && (isMade || (exists && analysis.changes.canSurelyEnter(given)))
  return { passed: folders.map((folder) => movedTo(state, folder)), failed: cannotFail ? [] : [state] }
}

export function changeFolder(shell: Shell, args: readonly string[]): Flow {
  const flags = before(args, (arg) => !/^-[LPe]+$/.test(arg))
  const operands = args.slice(flags.length + (args[flags.length] === '--' ? 1 : 0))
  const [operand] = operands
  const target = operand === undefined || operand === '-' ? valuesOf(shell, operand ? 'OLDPWD' : 'HOME')[0] : operand
  const isPlain = operands.length <= 1 && !/^-|^\+\d+$/.test(target ?? '')
  return moveTo(shell, isPlain && target !== undefined ? target : TEXT, flags.join().includes('P'), isPlain)
}

const withStack = (flow: Flow, stack: readonly string[]): Flow => ({
  ...flow,
  passed: flow.passed.map((state) => withVariable(state, STACK, stack)),
})

export function pushFolder(shell: Shell, args: readonly string[]): Flow {
  const [target = '-'] = args
  if (args.length > 1 || /^[+-]/.test(target)) return withStack(moveTo(shell, TEXT, false, false), [WORDS])
  return withStack(moveTo(shell, target, false, true), [shell.state.cwd, ...(shell.state.variables.get(STACK) ?? [])])
}

export function popFolder(shell: Shell, args: readonly string[]): Flow {
  const [top = TEXT, ...rest] = args.length > 0 ? [] : (shell.state.variables.get(STACK) ?? [])
  return withStack(moveTo(shell, top, false, true), rest)
}

export const clearFolders = (shell: Shell): undefined => {
  shell.state = withVariable(shell.state, STACK, [])
}
