import { PrivateKey } from '../../core/crypto/keys.js'
import { CapchainError, invalidInput } from '../../core/errors.js'
import { Holder } from '../../core/mint/holder.js'
import { Authenticator } from '../../core/verify/authenticator.js'
import type { AgentRecord } from '../../store/agents.js'
import { auditChain } from '../audit/chain.js'
import type { Workspace } from '../workspace/workspace.js'
import { currentGrants, issuedChain } from './grants.js'
import { assertActsFor, newAgent, revokedError } from './records.js'
import { agentNamed } from './sessions.js'

/** An agent's live tokens, oldest first, with its key if the store has that. Throws why if it has none. */
export async function holdersOf(workspace: Workspace, id: string): Promise<[Holder, ...Holder[]]> {
  const agent = agentNamed(workspace, id)
  const resolvedGrants = await currentGrants(workspace, await workspace.policy(), agent.id, workspace.now())
  const key = agent.seed === undefined ? undefined : new PrivateKey(agent.seed)
  const [first, ...others] = resolvedGrants
    .filter(({ ended }) => !ended)
    .map(({ issued }) => new Holder(issuedChain(issued), key, { clock: workspace.clock }))
  if (first) return [first, ...others]
  throw (
    resolvedGrants[0]?.ended ??
    new CapchainError('expired', `Every token of ${agent.id} has expired`, 'Mint it a new one.')
  )
}

/**
 * Keeps a token that was minted elsewhere, with its key, as the agent `id`. Its root need not be trusted here:
 * a worker only presents it. Returns false if the store has it already.
 */
export function importToken(workspace: Workspace, holder: Holder, id = holder.agent): boolean {
  const { agents, grants, revocations, db } = workspace.store
  const { chain } = holder
  const { leaf, token, expires } = chain
  new Authenticator([chain.root.signer], revocations).verifyChain(token, workspace.now())
  return db.transaction(() => {
    if (grants.link(leaf.id)) return false
    agents.save(recordHolding(workspace, id, holder))
    const terms = { imported: true, allow: [] }
    const grant = grants.add({ agent: id, task: leaf.task, deadline: expires, terms, revokedClaims: [] })
    grants.setIssued(grant.id, { token, link: leaf.id, hasUpper: false, stamp: '', notBefore: leaf.notBefore, expires })
    const text = chain.texts.at(-1) as string
    grants.addLink({ id: leaf.id, grant: grant.id, parent: leaf.parent, expires, budgets: [], text })
    const entry = { agent: id, task: leaf.task, link: leaf.id, chain: auditChain(chain) }
    workspace.record({ event: 'grant', decision: 'grant', reason: 'Imported', ...entry })
    return true
  })
}

/** An agent has one key, which may change only once its tokens under the old one have ended. */
function recordHolding(workspace: Workspace, id: string, { signer, chain }: Holder): AgentRecord {
  const existing = workspace.store.agents.get(id)
  if (existing?.state === 'revoked') throw revokedError(id)
  const isLive = holdsLiveGrant(workspace, id)
  if (existing && existing.holder !== signer.publicKey && (isLive || existing.session !== undefined)) {
    throw invalidInput(`${id} is live here with another key`, 'Keep this token under another name: --agent NAME')
  }
  if (!(signer instanceof PrivateKey)) throw invalidInput('Only a key that can be exported can be imported')
  const agent = existing ?? newAgent({ id, attributes: {}, deny: [] }, workspace.now())
  const { person, notBefore: time } = chain.root
  const goesOn = isLive || agent.session !== undefined
  if (goesOn) assertActsFor(agent, person)
  // The limits of an earlier exchange end with it.
  const limits = agent.signIn && { deadline: undefined, maxUses: undefined }
  const afresh = !goesOn && { ...limits, signIn: person && { person, time } }
  return { ...agent, ...afresh, holder: signer.publicKey, seed: signer.exportSeed() }
}

/** The key with which an agent holds its live tokens, if the store has it. */
export function ownKeyOf(workspace: Workspace, id: string): PrivateKey | undefined {
  const seed = holdsLiveGrant(workspace, id) ? workspace.store.agents.get(id)?.seed : undefined
  return seed === undefined ? undefined : new PrivateKey(seed)
}

const holdsLiveGrant = (workspace: Workspace, id: string): boolean =>
  workspace.store.grants.live(id, workspace.now()).some(({ revoked }) => !revoked)
