import { findWorkspace, type Location, locate } from '../../guard/workspace/location.js'
import type { GlobalOptions } from '../command.js'

/** For the commands that must work when nothing is set up, or `.capchain` is gone. */
export function locationOf({ workspace = process.cwd() }: GlobalOptions): Location {
  return locate({ workspace: findWorkspace(workspace) ?? workspace })
}
