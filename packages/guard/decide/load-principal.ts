import { LinkError, refusalOf } from '../../core/decision.js'
import { attempt, CapchainError, isAboutTheCall } from '../../core/errors.js'
import { type Chain, inspect } from '../../core/format/chain.js'
import type { Person } from '../../core/format/link.js'
import type { LinkRule } from '../../core/rules/link-rule.js'
import { EffectiveRights, type UnverifiedRights } from '../../core/verify/effective-rights.js'
import { type Charge, usedUp } from '../../core/verify/ledger.js'
import { RevocationSet, type RevocationSource, type Revocations } from '../../core/verify/revocations.js'
import type { Policy } from '../../policy/policy.js'
import type { AgentRecord } from '../../store/agents.js'
import { chargesOf } from '../agents/budgets.js'
import { currentDenies } from '../agents/denies.js'
import {
  currentGrants,
  endOfPersonsChain,
  firstEnded,
  GrantResolver,
  grantsIfCurrent,
  type ResolvedGrant,
} from '../agents/grants.js'
import { isMain, revokedError } from '../agents/records.js'
import { chainsBeside, chainsOf, exclusiveDenies } from '../agents/separation-of-duties.js'
import { agentNamed, identify } from '../agents/sessions.js'
import type { ActiveToken, InactiveToken, Principal } from '../authorize/principal.js'
import type { Workspace } from '../workspace/workspace.js'
import type { Call, ProofCaller } from './call.js'
import { assertRemembered, verifyProofOf } from './verify-token.js'

/** A principal, with the records that it was loaded from. */
export interface LoadedPrincipal extends Principal {
  /** Absent for a caller with a proof, and for one that is unknown. */
  readonly agent: AgentRecord | undefined
  readonly grants: readonly ResolvedGrant[]
  readonly person: Person | undefined
}

export interface PrincipalQuery extends Pick<Call, 'context' | 'audience' | 'dryRun'> {
  /** With no caller the principal holds nothing, and has only the denies that bind everyone. */
  readonly caller: Call['caller'] | undefined
  readonly policy: Policy
  /** In seconds. One reading serves renewal and checking, so that no token lapses between the two. */
  readonly now: number
  /** The call's budgets were spent when it first passed, so a budget that is now used up does not count against it. */
  readonly isPaid?: boolean | undefined
}

type Tokens = Pick<Principal, 'tokens' | 'inactive'>

/** Answers "who calls". Every door's principal comes from here, so none can miss a deny that binds the caller. */
export async function loadPrincipal(workspace: Workspace, query: PrincipalQuery): Promise<LoadedPrincipal> {
  const { caller, policy, now } = query
  let agent: AgentRecord | undefined
  /** A fault of the caller's leaves it with no token. Gives nothing if its tokens need renewing. */
  const find = (): Tokens | ResolvedGrant[] | undefined => {
    try {
      if (!caller) return { tokens: [], inactive: [] }
      if ('proof' in caller) return { tokens: [provenToken(workspace, caller, query)], inactive: [] }
      agent = 'host' in caller ? identify(workspace, caller.host, query.dryRun) : agentNamed(workspace, caller.agent)
      return grantsIfCurrent(workspace, policy, [agent.id], now)
    } catch (error) {
      return noTokens(error)
    }
  }
  const principalOf = (found: Tokens | ResolvedGrant[]): LoadedPrincipal => {
    const grants = Array.isArray(found) ? found : []
    const { tokens, inactive } = Array.isArray(found) ? storedTokens(workspace, found, query) : found
    const localDenies = localDeniesOf(workspace, query, tokens, agent && grants)
    const person = agent ? agent.signIn?.person : presentersPerson(caller, { tokens, inactive })
    const principal = { tokens, inactive, localDenies, isMain: isMain(agent), agent, grants, person }
    return tokens.length > 0 ? principal : withEndedGrants(workspace, principal, query)
  }
  // Most calls need no new token, and so look at the store and the key files only once.
  const current = workspace.reading(() => {
    const found = find()
    return found && principalOf(found)
  })
  if (current) return current
  const renewed = await currentGrants(workspace, policy, (agent as AgentRecord).id, now).catch(noTokens)
  return workspace.reading(() => principalOf(renewed))
}

/** These refusals come only once the chain's signatures and the caller's proof have been checked. */
const AFTER_PROOF = new Set(
  'revoked expired not_yet_valid stale_revocations budget_spent replayed wrong_audience wrong_context'.split(' '),
)

function presentersPerson(caller: PrincipalQuery['caller'], { tokens, inactive }: Tokens): Person | undefined {
  if (tokens[0]) return tokens[0].rights.person
  const isProven = caller && 'proof' in caller && AFTER_PROOF.has(inactive[0]?.cause.code ?? '')
  return isProven ? attempt(() => inspect(caller.proof).person) : undefined
}

function noTokens(error: unknown): Tokens {
  if (!isAboutTheCall(error)) throw error
  return { tokens: [], inactive: [noToken(error)] }
}

/** An agent's own tokens are current, and so carry the policy's denies already. */
export function localDeniesOf(
  workspace: Workspace,
  { policy, now }: PrincipalQuery,
  tokens: readonly ActiveToken[],
  grants: readonly ResolvedGrant[] | undefined,
): LinkRule[] {
  const chains = tokens.map(({ rights }) => rights.chain)
  const held = () =>
    grants ? chainsOf(grants) : chains.flatMap((chain) => chainsBeside(workspace, policy, chain, now))
  const exclusive = policy.exclusive ? exclusiveDenies(workspace, policy, held()) : []
  const mayBeOutdated = !grants || grants.some(({ grant }) => grant.terms.imported)
  return mayBeOutdated ? exclusive.concat(currentDenies(workspace, policy, chains)) : exclusive
}

/**
 * Adds the tokens of an agent's released and lapsed grants, which only a refusal needs.
 * Released ones come before expired ones, so that a right which was revoked and then ran out is not requested again.
 * An agent with no active token first hears what is wrong with its own, which may be a passing fault.
 */
export function withEndedGrants(
  workspace: Workspace,
  principal: LoadedPrincipal,
  query: PrincipalQuery,
): LoadedPrincipal {
  const { agent, tokens, inactive: own } = principal
  if (!agent) return principal
  const { grants } = workspace.store
  const resolver = new GrantResolver(workspace, query.policy, query.now)
  const [released = [], lapsed = []] = workspace.reading(() =>
    [grants.released(agent.id, query.now), grants.lapsed(agent.id, query.now)]
      .map((ended) => ended.map((grant) => resolver.ofGrant(grant)))
      .map((ended) => (ended.length > 0 ? storedTokens(workspace, ended, query).inactive : [])),
  )
  if (tokens.length > 0 && released.length + lapsed.length === 0) return principal
  const inactive = tokens.length > 0 ? [...released, ...own, ...lapsed] : [...own, ...released, ...lapsed]
  if (tokens.length + inactive.length > 0) return { ...principal, inactive }
  return { ...principal, inactive: [noToken(new CapchainError('expired', `${agent.id} holds no token`))] }
}

/** Stored tokens are verified like presented ones, so both meet the same checks of trust, time and revocation. */
export function storedTokens(workspace: Workspace, grants: readonly ResolvedGrant[], query: PrincipalQuery): Tokens {
  const tokens: ActiveToken[] = []
  const inactive: InactiveToken[] = []
  const authenticator = workspace.authenticator()
  const isHosted = query.caller !== undefined && 'host' in query.caller
  let { context } = query
  for (const resolved of grants) {
    const token = resolved.issued?.token
    try {
      if (resolved.ended) throw resolved.ended
      const rights = authenticator.verifyChain(token as string, query.now)
      if (isImported(resolved)) assertRemembered(workspace, rights.chain)
      // A host states no context, so its agent's comes from its first grant, which is made from its record alone.
      if (isHosted && resolved === grants[0]) context = ownCircumstances(rights.chain).context
      tokens.push({ ...activeToken(workspace, rights, { ...query, context }), issuerPath: issuerPathOf(resolved) })
    } catch (error) {
      if (!isAboutTheCall(error)) throw error
      inactive.push(inactiveToken(workspace, resolved.ended ? withLink(error, resolved) : error, resolved))
    }
  }
  return { tokens, inactive }
}

/** Names the link at which a grant ended. An agent that was never issued a token has only its superior's to name. */
function withLink(error: CapchainError, resolved: ResolvedGrant): CapchainError {
  const { agent, issued } = firstEnded(resolved)
  const token = resolved.issued?.token || issued?.token
  const chain = token ? attempt(() => inspect(token)) : undefined
  return chain ? atLinkOf(agent.id, chain, error) : error
}

function atLinkOf(agent: string, { links }: Chain, error: CapchainError): CapchainError {
  const link = links.find((each) => each.agent === agent)
  return link ? new LinkError(error.code, error.message, link.id, error.suggestion) : error
}

function provenToken(workspace: Workspace, caller: ProofCaller, query: PrincipalQuery): ActiveToken {
  const { rights, nonce } = verifyProofOf(workspace, caller, query.audience, query.now)
  const ended = endOfPersonsChain(workspace, query.policy, rights.chain)
  if (ended) throw ended
  return activeToken(workspace, rights, query, nonce)
}

/** Throws if the token is for another context or audience, or if a use of it is spent. */
function activeToken(
  workspace: Workspace,
  rights: EffectiveRights,
  { context, audience, isPaid }: PrincipalQuery,
  nonce?: Charge,
): ActiveToken {
  rights.assertApplies(context, audience)
  const charges = [...(nonce ? [nonce] : []), ...(isPaid ? [] : chargesOf(workspace, rights.chain))]
  // A shared ledger cannot be read without waiting. It refuses when the call is committed.
  const spent = !workspace.shared && workspace.store.ledger.firstUsedUp(charges)
  if (spent) throw atLinkOf(spent.agent, rights.chain, usedUp(spent))
  return { rights, charges, issuerPath: undefined }
}

const noToken = (error: CapchainError): InactiveToken => ({ cause: refusalOf(error), formerRights: () => undefined })

/** A token that has also been revoked is reported as revoked, since a pause waives its other faults. */
function inactiveToken(workspace: Workspace, error: CapchainError, resolved: ResolvedGrant): InactiveToken {
  const token = resolved.issued?.token
  // Once its token is no longer kept, nothing tells which of its rights a revoked claim left.
  if (!token)
    return noToken(resolved.grant.revokedClaims.length > 0 ? revokedError(`A claim of ${resolved.agent.id}`) : error)
  const rightsUnder = (revocations: Revocations): UnverifiedRights => {
    const chain = inspect(token)
    return EffectiveRights.ofUnverified(chain, ignoringAge(revocations), chain.expires - 1)
  }
  if (error.code === 'revoked') {
    return { cause: refusalOf(error), formerRights: () => attempt(() => rightsUnder(new RevocationSet())) }
  }
  try {
    const rights = rightsUnder(workspace.store.revocations)
    return { cause: refusalOf(error), formerRights: () => rights }
  } catch (other) {
    if (!isAboutTheCall(other)) throw other
    return other.code === 'revoked' ? inactiveToken(workspace, other, resolved) : noToken(error)
  }
}

const ignoringAge = (revocations: Revocations): RevocationSource => ({
  hasLink: (id) => revocations.hasLink(id),
  hasKey: (key) => revocations.hasKey(key),
  claimsAt: (id) => revocations.claimsAt(id),
  assertFresh() {},
})

/** The context and audience in which a chain holds. For asking what an agent could do, never for a caller's own word. */
export const ownCircumstances = ({ links }: Chain): Pick<Call, 'context' | 'audience'> => ({
  context: Object.assign({}, ...links.map(({ context }) => context)),
  audience: links.find(({ audience }) => audience !== undefined)?.audience,
})

/** Tokens that were made here need no such check: their records outlast their revocations. */
const isImported = ({ grant, parent }: ResolvedGrant): boolean => (parent ? isImported(parent) : !!grant.terms.imported)

const issuerPathOf = ({ grant, parent }: ResolvedGrant): string =>
  grant.terms.imported ? `import ${grant.id}` : parent ? `${issuerPathOf(parent)}\n${parent.agent.id}` : 'root'
