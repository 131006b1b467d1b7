import type { FileNamer } from '../../accesses/files/file-names.js'
import { isInside } from '../../accesses/files/real-path.js'
import type { Chain } from '../../core/format/chain.js'
import { quote } from '../../core/quote.js'
import { formatRule } from '../../core/rules/rule-text.js'
import { formatAccess } from '../../core/verify/explain.js'
import { POLICY_FILE } from '../../policy/files.js'
import { absoluteRules, movedFolders } from '../agents/rule-paths.js'
import type { Workspace } from '../workspace/workspace.js'
import type { Refusal } from './explain.js'

/** What would really fix a refusal: a command for now, or a line of policy for good. */
export function suggestionFor(
  workspace: Workspace,
  refusal: Refusal,
  chain: Chain | undefined,
  names: FileNamer,
): string | undefined {
  const { code, access, required_claims: required = [], missing_claims: missing = [], suggestion } = refusal
  if (suggestion !== undefined || !access || !chain) return suggestion
  if (code === 'denied_by_rule') return `Do the task without this. ${howToLift(workspace, refusal, chain)}`
  const moved = access.resource.startsWith('file:') ? movedFolders(workspace) : []
  const link = moved.find(({ target }) => isInside(access.resource.slice('file:'.length), names.shortName(target)))
  if (link)
    return `${link.folder} now leads to ${link.target}. If that is meant, the person runs: capchain init --repin`
  // All that is required, as names from different superiors do not add up.
  const claims = access.scope === 'hold' ? required : [`scope:${access.scope}`]
  const flags = claims.map((claim) => `--claim ${quote(claim)}`).join(' ')
  const resource = access.scope === 'hold' ? '' : ` --resource ${quote(access.resource)}`
  const role = chain.links.find(({ id }) => id === refusal.link)?.role
  const line =
    access.scope === 'hold' ? `${missing.join(', ')} to the claims` : `"${formatAccess(access)}" to the allow list`
  const lasting = role === undefined ? '' : `To make it last, add ${line} of the role ${role} in ${POLICY_FILE}. `
  return `${lasting}For now, the person can run: capchain claims grant --agent ${quote(chain.leaf.agent)} ${flags}${resource}`
}

/** No grant beats a deny, so it must be changed where it was made. */
function howToLift({ store, location }: Workspace, { link, rule = '', access }: Refusal, chain: Chain): string {
  const holder = chain.links.find(({ id }) => id === link)?.agent
  const stated = absoluteRules((holder === undefined ? undefined : store.agents.get(holder)?.deny) ?? [], location)
  const bare = (text: string): string => text.replace(/ except .*/s, '')
  if (stated.flatMap(formatRule).some((text) => bare(text) === bare(rule))) {
    return `That limit came with the task of ${holder}; only a new agent can be given a wider one.`
  }
  return `To lift it, the person adds ${JSON.stringify(access?.resource)} to the "except" list of that deny in ${POLICY_FILE}.`
}
