// Trades a person's ID token for a top-level agent that acts for them.
import { sha256Hex } from '../../core/bytes.js'
import { type PublicKey, publicKeyBytes } from '../../core/crypto/keys.js'
import { refusalOf } from '../../core/decision.js'
import { formatTime } from '../../core/duration.js'
import { CapchainError, invalidInput } from '../../core/errors.js'
import { ACCOUNT_BYTES } from '../../core/format/link.js'
import { badProof } from '../../core/format/proof.js'
import type { Holder } from '../../core/mint/holder.js'
import { parseTerms } from '../../core/mint/terms.js'
import { refuseUnknownKeys } from '../../core/rules/rule-text.js'
import type { Charge } from '../../core/verify/ledger.js'
import { isSamePerson, personId, revokedUntil } from '../../core/verify/person.js'
import { matchedFor, type PersonRole, rolesFor } from '../../policy/people.js'
import type { Policy } from '../../policy/policy.js'
import { rightsOf } from '../../policy/rights.js'
import type { AgentRecord, SignIn } from '../../store/agents.js'
import type { Grant } from '../../store/grants.js'
import { forgottenUntil } from '../../store/prune.js'
import { grant } from '../agents/grant.js'
import { currentGrants } from '../agents/grants.js'
import { revokedError } from '../agents/records.js'
import { holdersOf } from '../agents/tokens.js'
import { recordRefusal } from '../audit/refusal.js'
import { learn } from '../decide/commit.js'
import { refreshRevocations } from '../revocation/refresh.js'
import type { Workspace } from '../workspace/workspace.js'
import { type IdToken, verifyIdToken } from './id-token.js'

/** What to make of an ID token. */
export interface ExchangeOptions {
  /** The agent's id. By default a new one is made up. Naming a live agent from this person's earlier exchange renews it. */
  readonly agent?: string | undefined
  /** One of the roles that the policy has for the person. By default the first. */
  readonly role?: string | undefined
  /** The public key of an agent that keeps its own. By default one is made and kept in the store. */
  readonly holder?: PublicKey | undefined
  /** The only verifier at which the token holds. */
  readonly audience?: string | undefined
}

/** An ID token whose `nonce` is this and a public key is of no use to a thief. */
const BOUND_TO = 'capchain:'

export async function exchange(workspace: Workspace, text: string, options: ExchangeOptions = {}): Promise<Holder> {
  const { agent, role, holder, audience, ...unknown } = options
  refuseUnknownKeys(unknown, 'agent, role, holder and audience')
  parseTerms({ agent: agent ?? 'agent', role, audience })
  if (holder !== undefined) publicKeyBytes(holder)
  const policy = await workspace.policy()
  const idToken = await verifyIdToken(text, policy.people ?? [], workspace.now())
  try {
    return (await holdersOf(workspace, await admit(workspace, policy, idToken, options)))[0]
  } catch (error) {
    recordRefusal(workspace, { ...refusalOf(error), person: idToken.person }, { event: 'grant' })
    throw error
  }
}

/** Returns the agent's id. The ID token is spent last, so that a mistake in the options does not cost a sign-in. */
async function admit(
  workspace: Workspace,
  policy: Policy,
  idToken: IdToken,
  options: ExchangeOptions,
): Promise<string> {
  const { holder, audience } = options
  const entry = roleFor(idToken, options.role)
  const { role, maxUses } = entry
  const id = options.agent ?? `${role}-${idToken.digest.slice(0, 12)}`
  assertMayHold(workspace, idToken, holder)
  await refreshRevocations(workspace, true)
  const renewed =
    options.agent === undefined ? undefined : await renewable(workspace, policy, id, idToken, { ...options, role })
  const now = workspace.now()
  const ttl = entry.ttl ?? rightsOf(policy, { id, role, attributes: {} }).ttl
  // A refresh token gives new ID tokens with nobody there. So a sign-in with no `auth_time` counts as before any revocation.
  const time = Math.floor(Math.min(idToken.authenticated ?? 0, idToken.issued, now))
  const admission = { clients: idToken.clients, matched: matchedFor(idToken.provider, role, idToken.claims) }
  const signIn = { person: idToken.person, time, account: accountOf(entry, now), admission }
  await spend(workspace, idToken, signIn)
  if (renewed) extend(workspace, renewed, { signIn, maxUses, deadline: now + ttl })
  else await grant(workspace, { agent: id, isNew: true, role, holder, audience, ttl, maxUses, signIn })
  return id
}

function roleFor({ provider, claims }: IdToken, wanted: string | undefined): PersonRole {
  const entry = rolesFor(provider, claims).find(({ role }) => role === (wanted ?? role))
  if (entry) return entry
  const reason = `The policy gives this person ${wanted === undefined ? 'no role' : `no role ${wanted}`}`
  throw new CapchainError('not_granted', reason, 'Compare the ID token\'s claims with "people" in the policy.')
}

function assertMayHold(workspace: Workspace, { claims: { nonce } }: IdToken, holder: PublicKey | undefined): void {
  if (typeof nonce === 'string' && nonce.startsWith(BOUND_TO) && nonce.split(':')[1] !== holder) {
    throw badProof("The ID token's nonce binds it to another key")
  }
  if (workspace.trust().some(({ key }) => key === holder)) throw invalidInput('The holder needs a key of its own')
}

/** The same at every exchange and replica, so that none refills the budget. */
const accountOf = ({ role, maxUses, per }: PersonRole, now: number): string | undefined =>
  maxUses === undefined
    ? undefined
    : sha256Hex(JSON.stringify([role, per, per && Math.floor(now / per)])).slice(0, 2 * ACCOUNT_BYTES)

/** The live agent's grant from an earlier exchange. Throws if the name is another's. */
async function renewable(
  workspace: Workspace,
  policy: Policy,
  id: string,
  { person }: IdToken,
  { role, holder, audience }: ExchangeOptions,
): Promise<Grant | undefined> {
  if (workspace.store.agents.get(id)?.state === 'revoked') throw revokedError(id)
  const live = (await currentGrants(workspace, policy, id, workspace.now())).find(({ ended }) => !ended)
  if (!live) return undefined
  const { agent, grant } = live
  const isAlike = agent.role === role && agent.holder === (holder ?? agent.holder) && grant.terms.audience === audience
  if (grant.terms.exchanged && isSamePerson(agent.signIn?.person, person) && isAlike) return grant
  throw invalidInput(`${id} is live for another person, role, key or audience`, 'Give the new agent another id.')
}

/** It keeps its first sign-in, so a revocation that is still on its way here will end it. */
function extend(
  workspace: Workspace,
  held: Grant,
  terms: Pick<AgentRecord, 'maxUses'> & { signIn: SignIn; deadline: number },
): void {
  const { db, agents, grants } = workspace.store
  db.transaction(() => {
    const agent = agents.get(held.agent)
    if (!agent?.signIn || !isSamePerson(agent.signIn.person, terms.signIn.person)) throw revokedError(held.agent)
    agents.save({
      ...agent,
      ...terms,
      signIn: { ...terms.signIn, time: agent.signIn.time },
      revision: agent.revision + 1,
    })
    grants.extend(held, terms.deadline)
  })
}

/** Uses the ID token up, at all replicas. Throws if it was used before, or is from before its person was revoked. */
async function spend(workspace: Workspace, idToken: IdToken, signIn: SignIn): Promise<void> {
  const { store, shared } = workspace
  const { digest, expires, person } = idToken
  const charges: Charge[] = [{ kind: 'nonce', account: `id-token:${digest}`, limit: 1, expires, agent: person.subject }]
  const spent = shared
    ? await shared.transaction({ charges, targets: [personId(person)] }, ({ ledger }, news) => {
        learn(workspace, news)
        return ledger.spend(charges)
      })
    : store.ledger.spend(charges)
  assertNotRevoked(workspace, signIn)
  if (spent || expires <= forgottenUntil(store)) {
    throw new CapchainError('replayed', 'This ID token was exchanged before', 'Get a new one from its issuer.')
  }
}

function assertNotRevoked(workspace: Workspace, { person, time }: SignIn): void {
  const { revocations } = workspace.store
  const until = revokedUntil(revocations, person)
  if (until !== undefined && time <= until) {
    const suggestion = `Sign in again after ${formatTime(until)}, with max_age=0 so that the ID token has "auth_time".`
    throw new CapchainError('revoked', 'This person was revoked, and the ID token shows no later sign-in', suggestion)
  }
  revocations.assertFresh(workspace.now())
}
