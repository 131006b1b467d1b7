import type { Need } from '../../accesses/need.js'
import { type Action, needsOf } from '../../accesses/tools/call-needs.js'
import { authorize, checkEach } from '../authorize/authorize.js'
import { enforce } from '../authorize/outcome.js'
import type { Requirement } from '../authorize/requirement.js'
import { type Denial, isDenial } from '../authorize/result.js'
import type { Workspace } from '../workspace/workspace.js'
import type { AnyCall } from './call.js'
import { type CallState, loadState } from './call-state.js'

export interface Filtered<Item> {
  /** What the caller could use, given the right arguments. */
  readonly usable: Item[]
  /** What it lacks only a grant for. */
  readonly ungranted: Item[]
}

/**
 * Sorts the items of a list, such as a server's tools, and leaves out those that are denied. It spends and records
 * nothing. With no caller it is for a list that agents still to come will share, so only the policy's denies count.
 */
export async function filter<Item>(
  workspace: Workspace,
  call: AnyCall,
  items: readonly Item[],
  actionOf: (item: Item) => Action,
): Promise<Filtered<Item>> {
  const state = await loadState(workspace, call)
  const filtered: Filtered<Item> = { usable: [], ungranted: [] }
  for (const item of items) {
    const requirements = await requirementsToUse(state, actionOf(item))
    const denials = call.caller
      ? authorize(state.principal, requirements).filter(isDenial)
      : checkEach(state.principal, requirements)
          .filter(isDenial)
          .filter((denial) => !lacksOnlyGrant(denial))
    const { authorized, ask, enforced } = enforce(denials, state.enforcement)
    if (authorized || ask) filtered.usable.push(item)
    else if (enforced.every(lacksOnlyGrant)) filtered.ungranted.push(item)
  }
  return filtered
}

const lacksOnlyGrant = ({ code }: Denial): boolean => code === 'not_granted' || code === 'cannot_tell'

/** A list has no arguments yet, so a tool needs just the right to call it, and a rule's `where` counts as met. */
async function requirementsToUse({ policy, place, resolver }: CallState, action: Action): Promise<Requirement[]> {
  const isToCall = (need: Need): boolean =>
    need.need === 'claims' || (need.need === 'resource' && need.resource.startsWith('tool:'))
  const needs = await needsOf(policy, { ...action, input: {} }, place)
  return needs
    .filter((need) => action.tool === undefined || isToCall(need))
    .flatMap((need) =>
      resolver
        .resolve(need)
        .map((each) =>
          each.type === 'access' && need.need === 'resource'
            ? { ...each, access: { ...each.access, unconditional: true } }
            : each,
        ),
    )
}
