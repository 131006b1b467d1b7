import { CapchainError } from '../../core/errors.js'
import { inspect } from '../../core/format/chain.js'
import { firstLacking } from '../../core/mint/mint.js'
import type { Rule } from '../../core/rules/rule.js'
import { Authority } from '../../core/verify/effective-rights.js'
import { atomsOf, narrow, sampleOf, spell } from '../../policy/rule-sets/algebra.js'
import { currentGrants, type Standing } from '../agents/grants.js'
import { issuerUnder } from '../agents/issue.js'
import { authoritiesOf, type Decider, type Petition, refused } from './request.js'
import { byFunction, byPolicy, byPolicyForEach, isOfUse, type Ruling, type Sitting } from './terms.js'

/** What superiors bring that no store can keep. Without any, the policy's rules decide. */
export interface Superiors {
  readonly deciders: ReadonlyMap<string, Decider>
  readonly upstream: ReadonlyMap<string, Upstream>
}

/** For an agent whose token came from elsewhere: asks there, and keeps the token that comes back. */
export type Upstream = (petition: Petition, ruling: Ruling, maxDepth: number) => Promise<void>

/** How a grant comes down. */
export interface Route {
  readonly ruling: Ruling
  /** The grant that holds the rights. Absent when the root gives them. */
  readonly giver: Standing | undefined
  /** The superiors between the giver and the asker, highest first. */
  readonly through: readonly Standing[]
}

/** Asks one superior after another, until one that agrees also holds the rights. Throws if one refuses. */
export async function climb(sitting: Sitting, superiors?: Superiors): Promise<Route> {
  const { wanted, ttl, maxUses, base, onTheSpot } = sitting.petition
  let ruling: Ruling = { allow: undenied(sitting, wanted), fences: [], ttl, maxUses, approvals: 0, by: [] }
  // What the agent did not ask for itself must be offered by a rule. A superior's function can then only cut it.
  if (onTheSpot) ruling = byPolicyForEach(sitting, ruling, onTheSpot)
  let policyHasRuled = onTheSpot !== undefined
  const through: Standing[] = []
  for (let superior = base.parent; ; superior = superior.parent) {
    const decider = superior && superiors?.deciders.get(superior.agent.id)
    try {
      if (!superior && (through[0] ?? base).grant.terms.imported)
        return await fromElsewhere(sitting, ruling, through, superiors)
      const own = superior && decider && (await byFunction(sitting, ruling, superior.agent.id, decider))
      ruling = own ?? (policyHasRuled ? ruling : byPolicy(sitting, ruling))
      policyHasRuled ||= !own
    } catch (error) {
      const less =
        error instanceof CapchainError &&
        error.code === 'request_refused' &&
        (await lessFromBelow(sitting, ruling, through))
      if (less) return less
      throw error
    }
    ruling = { ...ruling, allow: undenied(sitting, ruling.allow) }
    const giver = superior && (await giverOf(sitting, superior, ruling.allow))
    if (giver || !superior) return { ruling, giver, through }
    through.unshift(superior)
  }
}

/** The agent's own chain carries every deny that binds it. No superior and no approval can lift one. */
function undenied({ workspace, policy, petition }: Sitting, rules: readonly Rule[]): Rule[] {
  const authority = Authority.of(
    inspect(petition.base.issued?.token as string),
    workspace.store.revocations,
    workspace.now(),
  )
  const judged = atomsOf(rules).map((atom) => ({ atom, verdict: authority.forbid(sampleOf(atom)) }))
  const left = judged.filter(({ verdict }) => !verdict).map(({ atom }) => atom)
  const [{ atom, verdict } = {}] = judged.filter((each) => each.verdict)
  if (!atom || !verdict || isOfUse({ workspace, policy, petition }, left)) return left
  const why = verdict.code === 'revoked' ? `${verdict.rule} was revoked` : `the rule "${verdict.rule}" denies it`
  throw new CapchainError(verdict.code, `${spell([atom])} cannot be asked for: ${why}`, 'Do the task without this.')
}

type Source = readonly [Standing, Authority]

/** A superior's grants that it can sign from here, each with what it may hand on. Longest-lived first. */
async function sourcesOf({ workspace, policy }: Sitting, { agent }: Standing): Promise<Source[]> {
  return (await currentGrants(workspace, policy, agent.id, workspace.now()))
    .filter(
      ({ ended, grant, issued }) => !ended && !grant.terms.relay && (issued?.hasUpper || agent.seed !== undefined),
    )
    .map((standing) => ({ standing, chain: issuerUnder(policy, standing, false).chain }))
    .filter(({ chain }) => chain.leaf.maxDepth > 0)
    .sort((a, b) => b.chain.expires - a.chain.expires)
    .flatMap(({ standing, chain }) =>
      authoritiesOf(workspace, [chain]).map((authority): Source => [standing, authority]),
    )
}

async function giverOf(sitting: Sitting, superior: Standing, rules: readonly Rule[]): Promise<Standing | undefined> {
  return (await sourcesOf(sitting, superior)).find(([, authority]) => !firstLacking(authority, rules))?.[0]
}

/** The local root has no say over a hierarchy that starts on another machine. */
async function fromElsewhere(
  sitting: Sitting,
  ruling: Ruling,
  through: readonly Standing[],
  superiors: Superiors | undefined,
): Promise<Route> {
  const [top = sitting.petition.base] = through
  const ask = through.length > 0 ? superiors?.upstream.get(top.agent.id) : undefined
  // Each superior below the top takes two links, and the asker one.
  await ask?.(sitting.petition, ruling, 2 * through.length - 1 + (sitting.petition.maxDepth ?? 0))
  const route = ask && (await lessFromBelow(sitting, ruling, through))
  if (route) return route
  throw refused(`${top.agent.id} does not hold ${spell(ruling.allow).join('; ')}, and its superior is elsewhere`)
}

/** When those above say no, a superior that agreed still gives the part that it holds. */
async function lessFromBelow(
  sitting: Sitting,
  ruling: Ruling,
  through: readonly Standing[],
): Promise<Route | undefined> {
  const routes: Route[] = []
  for (const [index, superior] of through.entries()) {
    for (const [giver, authority] of await sourcesOf(sitting, superior)) {
      const allow = narrow(ruling.allow, authority.chain.leaf.allow).allow.filter((r) => !firstLacking(authority, [r]))
      if (isOfUse(sitting, allow))
        routes.push({ ruling: { ...ruling, allow }, giver, through: through.slice(index + 1) })
    }
  }
  return routes.sort((a, b) => b.ruling.allow.length - a.ruling.allow.length)[0]
}
