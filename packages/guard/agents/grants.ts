import { formatTime } from '../../core/duration.js'
import { CapchainError, isAboutTheCall } from '../../core/errors.js'
import { type Chain, inspect } from '../../core/format/chain.js'
import type { Person } from '../../core/format/link.js'
import { CLOCK_SKEW_SECONDS } from '../../core/limits.js'
import { oncePer } from '../../core/once-per.js'
import { TextCache } from '../../core/verify/cache.js'
import { isSamePerson } from '../../core/verify/person.js'
import { stillAdmits } from '../../policy/people.js'
import type { Policy } from '../../policy/policy.js'
import type { AgentRecord } from '../../store/agents.js'
import { type Grant, type Issued, roleGrantOf } from '../../store/grants.js'
import type { Workspace } from '../workspace/workspace.js'
import { revokedError } from './records.js'

/** A grant as it stands: with its current token, or with the reason that it has ended. */
export interface ResolvedGrant {
  readonly agent: AgentRecord
  readonly grant: Grant
  /** The issuer's grant. Absent when the root gave it. */
  readonly parent: ResolvedGrant | undefined
  /** For an ended grant, its last token, if that is still kept. */
  readonly issued: Issued | undefined
  readonly ended?: CapchainError | undefined
}

/** Each write to the store has its records read anew, though an issuer's token stays the same. */
const chains = new TextCache<Chain>(64 * 1024)

const inspectOnce = oncePer(({ token }: Issued) => chains.getOrMake(token, () => inspect(token)))

/** The chain of a grant that has a token. Its signatures are not checked. */
export const issuedChain = (issued: Issued | undefined): Chain => inspectOnce(issued as Issued)

type Issue = (workspace: Workspace, policy: Policy, resolved: ResolvedGrant, stamp: string, now: number) => Issued

/** The grants of an agent, or of several, each with a token that reflects the policy and its record just now. */
export async function currentGrants(
  workspace: Workspace,
  policy: Policy,
  agents: string | readonly string[],
  now: number,
): Promise<ResolvedGrant[]> {
  const ids = [agents].flat()
  const found = workspace.store.db.reading(() => grantsIfCurrent(workspace, policy, ids, now))
  if (found) return found
  // Most calls need no new token, and so load no minting code and take no lock.
  const { issueToken, issuing } = await import('./issue.js')
  return issuing(workspace, () => {
    const resolver = new GrantResolver(workspace, policy, now, issueToken)
    return ids.flatMap((id) => resolver.of(id))
  })
}

/** As `currentGrants`, but it gives nothing if a token needs renewing. */
export function grantsIfCurrent(
  workspace: Workspace,
  policy: Policy,
  agents: readonly string[],
  now: number,
): ResolvedGrant[] | undefined {
  const resolver = new GrantResolver(workspace, policy, now)
  const found = agents.flatMap((id) => resolver.of(id))
  return resolver.outdated ? undefined : found
}

const NOT_STORED = -1

/** Walks from grants up to the root. Given `issue` it renews what is out of date, and must be in a transaction. */
export class GrantResolver {
  /** Something needed renewing, and there was no `issue`. */
  outdated = false
  readonly #workspace: Workspace
  readonly #policy: Policy
  readonly #now: number
  readonly #issue: Issue | undefined
  readonly #seen = new Map<number, ResolvedGrant>()
  #rootKey: string | undefined

  constructor(workspace: Workspace, policy: Policy, now: number, issue?: Issue) {
    this.#workspace = workspace
    this.#policy = policy
    this.#now = now
    this.#issue = issue
  }

  /** Oldest first. */
  of(agent: string): ResolvedGrant[] {
    return this.#withRepeats(agent, [], (repeat) => {
      this.outdated ||= !this.#issue
      return this.#issue ? [this.ofGrant(this.#workspace.store.grants.add(repeat.grant))] : []
    })
  }

  /** As `of`, with the repeats that the agent's next call would add. Those have no token yet. */
  foreseen(agent: string): ResolvedGrant[] {
    return this.#withRepeats(agent, [], (repeat) => [repeat])
  }

  ofGrant(grant: Grant): ResolvedGrant {
    const resolved = this.#seen.get(grant.id) ?? this.#resolve(grant)
    this.#seen.set(grant.id, resolved)
    return resolved
  }

  /**
   * A role draws on all that its issuer holds, so it is repeated under each further grant that the issuer gets.
   * `visiting` stops agents that have given each other roles from being walked for ever.
   */
  #withRepeats(
    id: string,
    visiting: readonly string[],
    add: (repeat: ResolvedGrant) => ResolvedGrant[],
  ): ResolvedGrant[] {
    const own = this.#workspace.store.grants.live(id, this.#now).map((grant) => this.ofGrant(grant))
    const path = [...visiting, id]
    const repeats = own.flatMap(({ agent, grant, parent, ended }) => {
      if (ended || !parent || !grant.terms.fromPolicy || grant.origin !== undefined) return []
      if (path.includes(parent.agent.id)) return []
      const covered = new Set(
        own.filter((other) => roleGrantOf(other.grant) === grant.id).map((other) => other.grant.under),
      )
      return this.#withRepeats(parent.agent.id, path, add)
        .filter((above) => passesDown(above) && !covered.has(above.grant.id))
        .flatMap((above) => {
          const repeat = { ...grant, id: NOT_STORED, under: above.grant.id, origin: grant.id }
          return add({ agent, grant: repeat, parent: above, issued: undefined })
        })
    })
    return [...own, ...repeats]
  }

  #resolve(grant: Grant): ResolvedGrant {
    const { agents, grants, settings } = this.#workspace.store
    const agent = agents.get(grant.agent) as AgentRecord
    const above = grant.under === undefined ? undefined : grants.get(grant.under)
    const parent = above && this.ofGrant(above)
    const resolved = { agent, grant, parent, issued: grant.issued }
    const orphaned = grant.under !== undefined && !above
    // Revoking an agent marks all below it too. The cause is the topmost.
    const revokedAbove = parent?.ended?.code === 'revoked' ? parent.ended : undefined
    const ended =
      revokedAbove ?? endOf(resolved, orphaned, this.#now) ?? (parent ? parent.ended : this.#endOfPerson(resolved))
    if (ended || grant.terms.imported) return { ...resolved, ended }
    this.#rootKey ??= this.#workspace.rootKey()
    const { hash } = this.#policy
    const sources = [hash, this.#workspace.location.root, settings.get('pins'), agent.revision]
    const stamp = [...sources, parent ? parent.issued?.link : this.#rootKey].join(' ')
    if (isCurrent(grant.issued, stamp, this.#now)) return resolved
    return this.#renew(resolved, stamp)
  }

  #endOfPerson({ agent, grant, issued }: ResolvedGrant): CapchainError | undefined {
    if (!grant.terms.imported) return endOfAdmission(this.#workspace, this.#policy, agent)
    return agent.signIn && endOfPersonsChain(this.#workspace, this.#policy, issuedChain(issued))
  }

  #renew(resolved: ResolvedGrant, stamp: string): ResolvedGrant {
    const issue = this.#issue
    this.outdated ||= !issue
    if (!issue) return resolved
    try {
      const renew = (): Issued => issue(this.#workspace, this.#policy, resolved, stamp, this.#now)
      return { ...resolved, issued: this.#workspace.store.db.transaction(renew) }
    } catch (error) {
      // A grant that cannot be issued, such as one too deep, leaves the agent's others alone.
      if (!isAboutTheCall(error)) throw error
      return { ...resolved, ended: error }
    }
  }
}

/** The grant, this one or one above it, whose end ended this one. */
export const firstEnded = (resolved: ResolvedGrant): ResolvedGrant =>
  resolved.parent && resolved.parent.ended === resolved.ended ? firstEnded(resolved.parent) : resolved

const passesDown = ({ ended, grant }: ResolvedGrant): boolean =>
  !ended && grant.terms.maxDepth !== 0 && !grant.terms.relay

/** A token from the future is renewed too, so that a clock which stepped back locks nobody out. */
const isCurrent = (issued: Issued | undefined, stamp: string, now: number): boolean =>
  issued?.stamp === stamp && now < issued.expires && issued.notBefore <= now + CLOCK_SKEW_SECONDS

function endOf({ agent, grant }: ResolvedGrant, orphaned: boolean, now: number): CapchainError | undefined {
  if (agent.state === 'revoked') return revokedError(agent.id)
  if (grant.revoked) return revokedError(`The token of ${agent.id}`)
  if (agent.state === 'released') {
    return new CapchainError('expired', `The session ${agent.id} has ended`, 'Resume the session to go on.')
  }
  const deadline = Math.min(grant.deadline ?? Number.POSITIVE_INFINITY, agent.deadline ?? Number.POSITIVE_INFINITY)
  if (now < deadline && !orphaned) return undefined
  const when = now < deadline ? '' : ` at ${formatTime(deadline)}`
  const suggestion = 'Stop, and report what is left to do. Whoever gave the token can give a new one.'
  return new CapchainError('expired', `The token of ${agent.id} expired${when}`, suggestion)
}

/** What the root gave for a person lasts only while the policy would still give them the role of their exchange. */
function endOfAdmission({ store }: Workspace, policy: Policy, agent: AgentRecord): CapchainError | undefined {
  const isTheirs = ({ signIn }: AgentRecord) => signIn?.admission && isSamePerson(signIn.person, agent.signIn?.person)
  const { role, signIn } = (agent.signIn && [agent, ...store.agents.above(agent)].find(isTheirs)) ?? {}
  const provider = signIn && providerOf(policy, signIn.person)
  if (!signIn?.admission || (provider && stillAdmits(provider, role, signIn.admission))) return undefined
  return noLongerAdmitted(role)
}

/** The same for a chain that is presented. Of another replica's exchange, only the issuer and the role are known. */
export function endOfPersonsChain(workspace: Workspace, policy: Policy, { root }: Chain): CapchainError | undefined {
  const { person, role, id } = root
  if (!person) return undefined
  const grant = workspace.store.grants.ofLink(id)
  const agent = grant && workspace.store.agents.get(grant.agent)
  if (agent) return grant.revoked ? revokedError(`The token of ${agent.id}`) : endOfAdmission(workspace, policy, agent)
  const isGiven = providerOf(policy, person)?.roles.some((entry) => entry.role === role)
  return workspace.shared && policy.people && !isGiven ? noLongerAdmitted(role) : undefined
}

const providerOf = ({ people }: Policy, { issuer }: Person) => people?.find((each) => each.issuer === issuer)

const noLongerAdmitted = (role: string | undefined): CapchainError =>
  new CapchainError(
    'expired',
    `The policy no longer gives the role ${role} to the person whom this agent acts for`,
    'Stop, and report this. The person can try to sign in again.',
  )
