// After `mkdir -p`, a `cd` to that folder cannot fail, unless something has touched the folder since.
import path from 'node:path'
import { canEnter, canWrite, exists } from '../../files/disk.js'
import type { Shell } from './analysis.js'
import type { Call } from './call.js'
import { hasHole } from './holes.js'
import { pathOf } from './paths.js'

/** No variable can have this name. */
const factAbout = (folder: string): string => `made ${path.resolve(folder)}`

function canMake({ analysis: { changes } }: Shell, folder: string): boolean {
  if (hasHole(folder) || /\/\.\.(?:\/|$)|[^/]{64}/.test(folder) || changes.throughLinks(folder).length > 0) return false
  let nearest = folder
  while (!exists(nearest) && nearest !== path.dirname(nearest)) nearest = path.dirname(nearest)
  const isSpecial = /^\/(?:proc|sys|dev)(?:\/|$)/.test(nearest)
  return !isSpecial && canEnter(nearest) && canWrite(nearest) && changes.editsAt(folder).every(({ removes }) => removes)
}

export function noteMade(call: Call, word: string): void {
  const folder = pathOf(call, word)
  if (word && canMake(call, folder))
    call.facts.push({
      name: factAbout(folder),
      value: String(call.analysis.changes.editsAt(folder).length),
      surely: true,
    })
}

export function wasMade({ analysis, state }: Shell, folder: string): boolean {
  const [edits] = state.variables.get(factAbout(folder)) ?? []
  return edits !== undefined && edits === String(analysis.changes.editsAt(folder).length)
}
