import { isInside } from '../../accesses/files/real-path.js'
import { quote } from '../../core/quote.js'
import { movedFolders } from '../agents/rule-paths.js'
import type { Denial } from '../authorize/result.js'
import type { Workspace } from '../workspace/workspace.js'
import { originOfDeny } from './deny-origin.js'
import type { CallEvaluation } from './evaluate.js'
import type { Refusal } from './explain.js'
import { narrowName } from './refused-accesses.js'

/** The agent's next step, and then what the person can do. With the call's `auditKey`, that includes `capchain allow`. */
export function suggestionFor(
  workspace: Workspace,
  { policy, principal, resolver, place }: CallEvaluation,
  { requirement }: Denial,
  refusal: Refusal,
  auditKey?: string,
): string | undefined {
  const { code, access, link, rule = '', required_claims: required = [], suggestion } = refusal
  const chain = principal.tokens[0]?.rights.chain
  if (suggestion !== undefined || !access || !chain || requirement?.type !== 'access') return suggestion
  const review =
    auditKey && principal.agent ? ` The person can review it, and allow it, with: capchain allow ${auditKey}` : ''
  const ask = `Do the task without this, or tell ${principal.agent?.parent ? 'your coordinator' : 'the person'} what you need and why.`
  if (code === 'denied_by_rule') {
    const isOfTask = originOfDeny(workspace, policy, link, rule) === 'task'
    const holder = chain.links.find(({ id }) => id === link)?.agent
    return `${ask}${isOfTask ? ` That limit came with the task of ${holder}; a new agent can be given a wider one.` : ''}${review}`
  }
  const moved = access.resource.startsWith('file:') ? movedFolders(workspace) : []
  const folder = moved.find(({ target }) =>
    isInside(access.resource.slice('file:'.length), resolver.names.shortName(target)),
  )
  if (folder)
    return `${folder.folder} now leads to ${folder.target}. If that is meant, the person runs: capchain init --repin`
  if (review && principal.agent?.session !== undefined) return ask + review
  // All that is required, as names from different superiors do not add up.
  const claims = access.scope === 'hold' ? required : [`scope:${access.scope}`]
  const flags = claims.map((claim) => `--claim ${quote(claim)}`).join(' ')
  const resource = access.scope === 'hold' ? '' : ` --resource ${quote(narrowName(requirement, place.cwd))}`
  const grant = `For now, the person can run: capchain claims grant --agent ${quote(chain.leaf.agent)} ${flags}${resource}`
  return `${ask} ${grant}`
}
