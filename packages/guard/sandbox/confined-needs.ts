import { isInside } from '../../accesses/files/real-path.js'
import type { Need, TreeNeed } from '../../accesses/need.js'
import type { NeedResolver } from '../decide/resolve.js'

/**
 * Under the full sandbox the kernel holds what a line might read or write, so only what it plainly names is checked.
 * Removing or moving a whole folder is plain, and so is a search outside the project, where no denied file is masked.
 */
export function confinedNeeds(needs: readonly Need[], root: string, { names }: NeedResolver): Need[] {
  const isInProject = ({ path }: TreeNeed): boolean =>
    names.filesOf({ path }).every(({ real }) => isInside(real, root) || names.inWorkspace(real) !== undefined)

  return needs.flatMap((need): Need | [] => {
    if (need.need === 'unknown') return need.kind === 'file' ? [] : need
    if (need.need !== 'tree') return need
    const { scope, path, selection, from, noFollow } = need
    const isPlain = scope === 'write' && selection === undefined && from === undefined
    if (isPlain || !isInProject(need)) return need
    return { need: 'path', scope, path, noFollow, denyOnly: need.denyOnly || from === undefined }
  })
}
