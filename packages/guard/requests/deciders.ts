import { oncePer } from '../../core/once-per.js'
import type { Workspace } from '../workspace/workspace.js'
import type { Decider } from './request.js'

/** The functions with which superiors decide their workers' requests in this process, by the superior's id. */
export const decidersOf = oncePer((_: Workspace) => new Map<string, Decider>())
