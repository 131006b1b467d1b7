import { sha256Hex } from '../../core/bytes.js'
import { PrivateKey } from '../../core/crypto/keys.js'
import { CapchainError } from '../../core/errors.js'
import { Chain } from '../../core/format/chain.js'
import { ACCOUNT_BYTES } from '../../core/format/link.js'
import { draftLink } from '../../core/mint/mint.js'
import type { LinkTerms } from '../../core/mint/terms.js'
import { joinContexts } from '../../core/rules/claim.js'
import { bindVariables, type Rule } from '../../core/rules/rule.js'
import { formatRule } from '../../core/rules/rule-text.js'
import type { Policy, Rights } from '../../policy/policy.js'
import { withCapabilities } from '../../policy/rights.js'
import { type AgentRecord, budgetAccount } from '../../store/agents.js'
import type { Issued } from '../../store/grants.js'
import { auditChain } from '../audit/chain.js'
import type { Workspace } from '../workspace/workspace.js'
import { budgetsOfGrant } from './budgets.js'
import { listClaim } from './claim-entries.js'
import { deniesOfGrant, sharedDenies } from './denies.js'
import { firstLink } from './first-link.js'
import { assignedTask, rightsOfGrant } from './grant-rights.js'
import { issuedChain, type ResolvedGrant } from './grants.js'
import { assertActsFor } from './records.js'
import { resolveRulePaths } from './rule-paths.js'

export { issuing } from './first-link.js'

/** The seed of the key that signs a new link, and the chain that it goes under. */
interface Issuer {
  readonly seed: string
  readonly chain: Chain
}

/** Makes the token for a grant from the policy and the agent's record, and keeps it. Call it in a transaction. */
export function issueToken(
  workspace: Workspace,
  policy: Policy,
  resolved: ResolvedGrant,
  stamp: string,
  now: number,
): Issued {
  const { agent, grant, parent } = resolved
  const rights = rightsOfGrant(policy, agent, grant.terms)
  const issuer = parent && issuerUnder(policy, parent, grant.terms.fromPolicy && rights)
  // Verifiers tell by a root link's start whether its person has been revoked since they signed in.
  const onBehalf = agent.signIn && { person: agent.signIn.person, notBefore: Math.min(agent.signIn.time, now) }
  const signTop = (terms: LinkTerms): Chain =>
    issuer ? sign(new PrivateKey(issuer.seed), issuer.chain, terms) : firstLink(workspace, { ...terms, ...onBehalf })
  const terms = termsOf(workspace, policy, resolved, rights, now)
  const { relay } = grant.terms
  const delegates = relay || rights.delegates.length > 0
  // Other verifiers count a budget by its link's holder, which must not change when the role gains a delegate.
  const holdsBudget = grant.terms.fromPolicy && terms.maxUses !== undefined && terms.maxDepth !== 0
  // A link has one budget, so a person's goes on an upper link if the grant has another.
  const personal = !issuer && personsBudget(agent)
  const holdsPersonal = personal && personal.account !== terms.account
  const upperKey = delegates || holdsBudget || holdsPersonal ? new PrivateKey(agent.upperSeed) : undefined
  const handsOn = (): Rule[] => [...terms.allow, ...resolveRulePaths(workspace, rights.handsOn, 'allow')]
  const maxDepth = delegates || terms.maxDepth === undefined ? terms.maxDepth : terms.maxDepth + 1
  const upper = upperKey && signTop({ ...terms, ...personal, holder: upperKey.publicKey, allow: handsOn(), maxDepth })
  // A "may only hand on" flag would not do, as the holder could hand on to itself. So it never gets the upper key.
  const hasUpper = upperKey !== undefined && upper !== undefined && upper.leaf.maxDepth > 0
  const own = relay ? { ...terms, allow: [] } : terms
  const chain = hasUpper ? sign(upperKey, upper, { ...own, deny: [], context: undefined }) : signTop(own)
  assertActsFor(agent, chain.person)
  const issued = { token: chain.token, link: chain.leaf.id, hasUpper, stamp, notBefore: now, expires: chain.expires }
  keep(workspace, resolved, chain, issued)
  workspace.record({
    event: 'grant',
    decision: 'grant',
    reason: `${grant.issued ? 'Issued again' : 'Issued'} by ${parent?.agent.id ?? 'the root'}`,
    agent: agent.id,
    role: rights.role,
    task: terms.task,
    accesses: grant.terms.allow.flatMap(formatRule),
    chain: auditChain(chain),
    link: chain.leaf.id,
    policy: policy.hash,
  })
  return issued
}

/** The upper link serves stated rules and the roles in `delegates`. Any other role gets no more than the issuer may use. */
export function issuerUnder(policy: Policy, parent: ResolvedGrant, role: Rights | false | undefined): Issuer {
  const chain = issuedChain(parent.issued)
  const { delegates } = rightsOfGrant(policy, parent.agent, parent.grant.terms)
  // An upper link that only holds a budget has no more rights than the leaf, whose revocation should reach the child.
  const delegated = role ? delegates.includes(role.role as string) : delegates.length > 0 || parent.grant.terms.relay
  if (parent.issued?.hasUpper && delegated) {
    return { seed: parent.agent.upperSeed, chain: new Chain(chain.links.slice(0, -1), chain.texts.slice(0, -1)) }
  }
  if (parent.agent.seed !== undefined) return { seed: parent.agent.seed, chain }
  const suggestion = 'It can delegate by itself, with Holder.from(token, { key }).delegate().'
  throw new CapchainError(
    'missing_key',
    `${parent.agent.id} keeps its own key, so nothing can be signed for it here`,
    suggestion,
  )
}

function termsOf(
  workspace: Workspace,
  policy: Policy,
  resolved: ResolvedGrant,
  rights: Rights,
  now: number,
): LinkTerms {
  const { agent, grant, parent } = resolved
  const { terms } = grant
  const allow = [...rights.allow, ...withCapabilities(policy, terms.allow)]
  const isFirst = !parent || parent.grant.terms.imported
  return {
    agent: agent.id,
    holder: agent.holder,
    allow: resolveRulePaths(workspace, bindVariables(allow, agent.id, assignedTask(agent, grant)), 'allow'),
    deny: [...(isFirst ? sharedDenies(workspace, policy) : []), ...deniesOfGrant(workspace, policy, agent, grant)],
    notBefore: now,
    expires: Math.min(grant.deadline ?? now + rights.ttl, agent.deadline ?? Number.POSITIVE_INFINITY),
    role: rights.role,
    task: grant.task,
    audience: terms.audience,
    context: joinContexts(rights.context, agent.context, terms.context),
    maxDepth: terms.maxDepth,
    ...budgetTermsOf(workspace, resolved),
  }
}

/** The account is for verifiers elsewhere, which do not know this link's earlier issues. */
function budgetTermsOf({ store }: Workspace, resolved: ResolvedGrant): Pick<LinkTerms, 'maxUses' | 'account'> {
  const { agent } = resolved
  const budgets = budgetsOfGrant(resolved)
  const last = budgets.at(-1)
  if (!last) return {}
  const personal = last.account === budgetAccount(agent) && personsBudget(agent)
  if (personal) return personal
  return {
    maxUses: Math.min(...budgets.map(({ account, limit }) => Math.max(0, limit - store.ledger.used(account)))),
    account: sha256Hex(`${agent.life} ${last.account}`).slice(0, 2 * ACCOUNT_BYTES),
  }
}

/** It has one name everywhere, so what was spent here is not taken off as well. */
const personsBudget = ({ signIn, maxUses }: AgentRecord) =>
  signIn?.account === undefined ? undefined : { maxUses, account: signIn.account }

function sign(key: PrivateKey, chain: Chain, terms: LinkTerms): Chain {
  const draft = draftLink(chain, key.publicKey, terms)
  return draft.seal(key.sign(draft.toBeSigned))
}

/** What was revoked of the grant is revoked of each new link, so renewal undoes nothing. */
function keep(workspace: Workspace, resolved: ResolvedGrant, chain: Chain, issued: Issued): void {
  const { store } = workspace
  const { grant } = resolved
  store.grants.setIssued(grant.id, issued)
  for (const index of issued.hasUpper ? [-2, -1] : [-1]) {
    const { id, parent, expires } = chain.links.at(index) as Chain['leaf']
    const text = chain.texts.at(index) as string
    store.grants.addLink({ id, grant: grant.id, parent, expires, budgets: budgetsOfGrant(resolved), text })
    for (const claim of grant.revokedClaims) listClaim(workspace, { id, expires }, claim)
  }
}
