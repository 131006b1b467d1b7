import { existingRealPath, isInside } from '../../accesses/files/real-path.js'
import type { Entry, Need, TreeNeed } from '../../accesses/need.js'
import { canOnlyRead } from '../decide/readers.js'
import type { NeedResolver } from '../decide/resolve.js'

/**
 * Under the full sandbox the kernel holds what a line might read or write, so only what it plainly names is checked.
 * Removing, copying or moving a whole folder is plain. So is a search outside the project, where no denied file is masked.
 */
export function confinedNeeds(needs: readonly Need[], root: string, { names, principal }: NeedResolver): Need[] {
  const isInProject = (real: string): boolean => isInside(real, root) || names.inWorkspace(real) !== undefined

  /** No mount stops a protected file from being made. An agent that may run any program could make one anyway. */
  const holdsUnknownWrites = (): boolean =>
    principal.tokens.some(({ rights }) => rights.grantsAll('execute', 'cmd')) || canOnlyRead(principal, root)

  function leftOfTree(need: TreeNeed): Need {
    const { scope, path, selection, from, noFollow } = need
    const isPlain = from !== undefined || (scope === 'write' && selection === undefined)
    if (isPlain || !names.filesOf({ path }).every(({ real }) => isInProject(real))) return need
    if (!selection?.follows) return { need: 'path', scope, path, noFollow, denyOnly: true }
    const leadsOut = (entry: Entry): boolean => !isInProject(existingRealPath(`${path}/${entry.path}`) ?? root)
    const includes = (entry: Entry): boolean => selection.includes(entry) && leadsOut(entry)
    return { ...need, denyOnly: true, selection: { ...selection, includes, implies: () => [] } }
  }

  return needs.flatMap((need): Need | [] => {
    if (need.need === 'tree') return leftOfTree(need)
    const isHeld = need.need === 'unknown' && need.kind === 'file' && (need.scope === 'read' || holdsUnknownWrites())
    return isHeld ? [] : need
  })
}
