import type { Workspace } from '../workspace/workspace.js'
import type { Decider } from './request.js'

const deciders = new WeakMap<Workspace, Map<string, Decider>>()

/** The functions with which superiors decide their workers' requests in this process, by the superior's id. */
export function decidersOf(workspace: Workspace): Map<string, Decider> {
  const known = deciders.get(workspace) ?? new Map<string, Decider>()
  deciders.set(workspace, known)
  return known
}
