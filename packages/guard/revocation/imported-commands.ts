import { targetsIn } from '../../core/verify/person.js'
import { endCommands } from '../../sandbox/run/agent-folders.js'
import type { Grant } from '../../store/grants.js'
import type { RevocationEntry } from '../../store/revocations.js'
import { issuedChain } from '../agents/grants.js'
import type { Workspace } from '../workspace/workspace.js'

/** Ends the running commands under imported tokens that these entries reach. Their upper links have no records here. */
export function endImportedCommands(workspace: Workspace, entries: readonly RevocationEntry[]): void {
  if (entries.length === 0) return
  const { grants } = workspace.store
  const targets = new Set(entries.map(({ target }) => target))
  const isReached = ({ issued }: Grant): boolean =>
    !!issued?.token && targetsIn(issuedChain(issued)).some((target) => targets.has(target))
  endCommandsUnder(workspace, grants.imported().filter(isReached))
}

/** Of the grants' agents, and of all who hold a grant below them. */
export function endCommandsUnder({ store, location }: Workspace, grants: readonly Grant[]): void {
  const agents = grants.flatMap(({ id }) => store.grants.subtree(id).map(({ agent }) => agent))
  endCommands(location, agents)
}
