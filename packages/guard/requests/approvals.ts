import { randomBytes, toHex } from '../../core/bytes.js'
import type { PublicKey, Signer } from '../../core/crypto/keys.js'
import { keysFor } from '../../core/crypto/trust.js'
import { CapchainError } from '../../core/errors.js'
import { hashRequest } from '../../core/format/proof.js'
import { POLICY_FILE } from '../../policy/files.js'
import type { Policy } from '../../policy/policy.js'
import { Requests, type RequestTerms, type StoredRequest } from '../../store/requests.js'
import { isAtWork, summaryOf } from '../agents/hierarchy.js'
import { ensureKey } from '../keys/keys.js'
import type { Workspace } from '../workspace/workspace.js'
import { readApproval, signApproval } from './approval-message.js'

/** A request that needs approval, and how far it has come. */
export interface PendingRequest {
  readonly terms: RequestTerms
  /** An `approved` request is granted when its agent asks again, and is then `used`. An `abandoned` one's agent has ended. */
  readonly state: 'pending' | 'approved' | 'denied' | 'used' | 'abandoned'
  /** The keys whose approvals count just now. */
  readonly approvedBy: readonly PublicKey[]
  /** When the first of those approvals lapses, and when the agent's last token ends, in seconds since 1970. */
  readonly approvedUntil?: number | undefined
  readonly askerUntil?: number | undefined
  /** An approval ran out before the agent asked again. */
  readonly hasLapsed?: boolean | undefined
  readonly note?: string | undefined
}

const WAIT_SECONDS = 3600
const MOST_WAITING = 20

/** Oldest first. Without `all`, only those that still wait for someone. `skip` has ids to leave out. */
export async function listRequests(
  workspace: Workspace,
  { all = false, skip }: { all?: boolean; skip?: ReadonlyMap<string, unknown> } = {},
): Promise<PendingRequest[]> {
  const { db } = workspace.store
  const stored = new Requests(db).unexpired(workspace.now()).filter(({ terms }) => !skip?.has(terms.id))
  if (stored.length === 0) return []
  const policy = await workspace.policyOrLastGood()
  // As one reading, so that the agents are searched once for each approver's key, and not for each approval.
  const views = db.reading(() => stored.map((request) => viewOf(workspace, policy, request)))
  return views.filter(({ state }) => all || state === 'pending')
}

/** Approves with `signer`, or else as the person at this machine. Never put this within an agent's reach. */
export async function approveRequest(workspace: Workspace, id: string, signer?: Signer): Promise<PendingRequest> {
  const { terms } = openRequest(workspace, id)
  return acceptApproval(
    workspace,
    await signApproval(signer ?? ensureKey(workspace, 'approver'), terms, workspace.clock),
  )
}

/** Counts an approval that was signed elsewhere. */
export async function acceptApproval(workspace: Workspace, text: string): Promise<PendingRequest> {
  const policy = await workspace.policy()
  const { signer, terms: hash, expires } = readApproval(text)
  const requests = new Requests(workspace.store.db)
  return workspace.store.db.transaction(() => {
    const found = requests.unexpired(workspace.now()).find(({ terms }) => hashRequest(terms) === hash)
    if (!found) throw unknownRequest('The approval is for no request that waits here')
    const request = openRequest(workspace, found.terms.id)
    if (viewOf(workspace, policy, request).state === 'abandoned') {
      throw unknownRequest(`The agent that made the request ${request.terms.id} has ended`)
    }
    if (expires <= workspace.now()) throw new CapchainError('expired', 'The approval has expired', 'Sign a new one.')
    const fault = faultOfApprover(workspace, policy, signer)
    if (fault) throw fault
    const others = request.approvals.filter((other) => readApproval(other).signer !== signer)
    return change(workspace, policy, { ...request, approvals: [...others, text] }, 'grant', `Approved by ${signer}`)
  })
}

/** A repeat of the request is refused too, until the denied one expires. */
export async function denyRequest(workspace: Workspace, id: string, note?: string): Promise<PendingRequest> {
  const policy = await workspace.policyOrLastGood()
  return workspace.store.db.transaction(() => {
    const denied = { ...openRequest(workspace, id), state: 'denied', note } as const
    return change(workspace, policy, denied, 'deny', note ? `Denied: ${note}` : 'Denied')
  })
}

/** Finds or opens the approval request, and marks it used if it is approved. Call it in the transaction of the grant. */
export function claimApproval(
  workspace: Workspace,
  policy: Policy,
  idempotencyKey: string,
  wanted: Omit<RequestTerms, 'id' | 'created' | 'expires'>,
): PendingRequest {
  const requests = new Requests(workspace.store.db)
  const now = workspace.now()
  const own = requests.unexpired(now, wanted.agent).filter(({ state }) => state !== 'used')
  const earlier = own.find((request) => request.idempotencyKey === idempotencyKey)
  if (earlier) {
    const view = viewOf(workspace, policy, earlier)
    return view.state === 'approved' ? change(workspace, policy, { ...earlier, state: 'used' }, 'grant', 'Used') : view
  }
  if (own.filter(({ state }) => state === 'open').length >= MOST_WAITING) {
    const reason = `${wanted.agent} has ${MOST_WAITING} requests waiting already`
    throw new CapchainError('too_many_requests', reason, 'The person can see them: capchain requests list')
  }
  requests.dropExpired(now)
  const terms = { id: toHex(randomBytes(6)), ...wanted, created: now, expires: now + WAIT_SECONDS }
  const opened = { terms, idempotencyKey, state: 'open', approvals: [] } as const
  return change(workspace, policy, opened, 'pending', wanted.purpose ? `Asked: ${wanted.purpose}` : 'Asked')
}

function change(
  workspace: Workspace,
  policy: Policy,
  request: StoredRequest,
  decision: 'grant' | 'deny' | 'pending',
  reason: string,
): PendingRequest {
  const { id, agent, task, tool, rights } = request.terms
  workspace.record({
    event: 'request',
    decision,
    reason,
    agent,
    task,
    tool,
    resource: `request ${id}`,
    accesses: rights,
  })
  new Requests(workspace.store.db).save(request)
  return viewOf(workspace, policy, request)
}

function viewOf(
  workspace: Workspace,
  policy: Policy,
  { terms, state, approvals, note }: StoredRequest,
): PendingRequest {
  const hash = hashRequest(terms)
  const given = approvals.map(readApproval).filter((approval) => approval.terms === hash)
  const current = given.filter(({ expires }) => workspace.now() < expires)
  const signers = current.map(({ signer }) => signer).filter((signer) => !faultOfApprover(workspace, policy, signer))
  // After a rotation one person has two keys here, and is still one approver.
  const local = signers.length > 1 ? workspace.keyring.all().map(({ key }) => key) : []
  const approvedBy = [...new Map(signers.map((key) => [local.includes(key) ? '' : key, key])).values()]
  if (state !== 'open') return { terms, state, approvedBy, note }
  const record = workspace.store.agents.get(terms.agent)
  const asker = record && summaryOf(workspace, policy, record)
  if (!asker || !isAtWork(asker)) return { terms, state: 'abandoned', approvedBy, note }
  return {
    ...{ terms, state: approvedBy.length >= terms.needed ? 'approved' : 'pending', approvedBy, note },
    approvedUntil: current.length > 0 ? Math.min(terms.expires, ...current.map(({ expires }) => expires)) : undefined,
    askerUntil: asker.renews ? undefined : asker.expires,
    hasLapsed: current.length < given.length || undefined,
  }
}

function faultOfApprover(workspace: Workspace, policy: Policy, key: PublicKey): CapchainError | undefined {
  const { agents, revocations } = workspace.store
  const fault = (why: string, suggestion: string) =>
    new CapchainError('not_an_approver', `The key ${key} ${why}`, suggestion)
  if (agents.isHolder(key)) return fault("is an agent's", 'A person must approve.')
  const until = keysFor(workspace.trust(), 'approver').get(key) ?? 0
  if (until <= workspace.now() || revocations.hasKey(key)) {
    return fault('is not trusted to approve', `To trust it: capchain key trust --purpose approver -- ${key}`)
  }
  const listed = policy.requests?.approvers ?? []
  return listed.length > 0 && !listed.includes(key)
    ? fault(`is not among the approvers in ${POLICY_FILE}`, 'Approve with one of those: --key FILE')
    : undefined
}

function openRequest(workspace: Workspace, id: string): StoredRequest {
  const request = new Requests(workspace.store.db).get(id)
  if (!request || request.terms.expires <= workspace.now()) throw unknownRequest(`No request ${id} waits here`)
  if (request.state === 'open') return request
  throw unknownRequest(`The request ${id} was ${request.state} already`)
}

const unknownRequest = (reason: string): CapchainError =>
  new CapchainError('unknown_request', reason, 'See those that wait: capchain requests list')
