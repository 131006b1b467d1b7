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
  const reached = grants.imported().filter(isReached)
  endCommands(
    workspace.location,
    reached.flatMap(({ id }) => grants.subtree(id).map(({ agent }) => agent)),
  )
}
