import { refusalOf } from '../../core/decision.js'
import { CapchainError } from '../../core/errors.js'
import { badProof } from '../../core/format/proof.js'
import { CLOCK_SKEW_SECONDS } from '../../core/limits.js'
import type { Policy } from '../../policy/policy.js'
import { formatRules } from '../../policy/rule-sets/algebra.js'
import { rehearse } from '../../store/rehearse.js'
import { issuing } from '../agents/first-link.js'
import { currentGrants, GrantResolver, type ResolvedGrant } from '../agents/grants.js'
import { runMaintenance } from '../agents/maintenance.js'
import { recordRefusal } from '../audit/refusal.js'
import { refreshRevocations } from '../revocation/refresh.js'
import type { Workspace } from '../workspace/workspace.js'
import { escalate, type Superiors } from './escalate.js'
import { issueRequested } from './issue.js'
import { asksForNothing, type RequestMessage, readRequest } from './message.js'
import { type Answer, isBase, readyFor, refused, wantedBy } from './request.js'
import type { RequestContext } from './terms.js'
import { notifySoon } from './webhook-queue.js'

const REQUEST_LIFE_SECONDS = 60

/** Answers a signed request, wherever it came from. It never throws. */
export async function answerRequest(workspace: Workspace, text: string, superiors?: Superiors): Promise<Answer> {
  let agent: string | undefined
  try {
    const message = readRequest(text)
    await refreshRevocations(workspace, true)
    const policy = await workspace.policy()
    const base = await askerOf(workspace, policy, message)
    agent = base.agent.id
    if (asksForNothing(message)) return latestToken(workspace, base)
    await runMaintenance(workspace, policy)
    const wanted = readyFor(workspace, base.agent, wantedBy(policy, message))
    const request = { ...message, base, wanted, task: taskOf(base, message) }
    return await consider({ workspace, policy, request }, superiors)
  } catch (error) {
    return refuseRequest(workspace, error, { agent })
  }
}

/** The token that stands for the asker's own grant just now. It gives nothing that the agent does not have. */
function latestToken(workspace: Workspace, { agent, issued }: ResolvedGrant): Answer {
  const { token, leaf } = workspace.authenticator().verifyChain(issued?.token as string, workspace.now()).chain
  return { authorized: true, code: 'allowed', reason: 'Its latest token', agent: agent.id, link: leaf.id, token }
}

/** What the policy would answer to a request. It is neither granted, opened nor recorded. */
export async function foresee(context: RequestContext): Promise<Answer> {
  try {
    const route = await escalate(context)
    return rehearse(context.workspace.store.db, () => issueRequested(context, route))
  } catch (error) {
    return refusalOf(error)
  }
}

/** Decides a request, and records it in the transaction of its grant. */
export async function consider(context: RequestContext, superiors?: Superiors): Promise<Answer> {
  const { workspace, request } = context
  const { tool, task, type, purpose, base, wanted } = request
  const about = { agent: base.agent.id, tool, task, accesses: formatRules(wanted) }
  try {
    const route = await escalate(context, superiors)
    return await issuing(workspace, () => {
      const answer = issueRequested(context, route)
      if (answer.code === 'approval_pending') notifySoon(workspace)
      if (!answer.authorized) return { ...answer, agent: about.agent }
      const reason = [answer.reason, type, purpose].filter(Boolean).join(': ')
      const entry = { ...about, reason, accesses: answer.granted, link: answer.link }
      return {
        ...answer,
        agent: about.agent,
        audit_key: workspace.record({ event: 'request', decision: 'grant', ...entry }),
      }
    })
  } catch (error) {
    // The call's own decision is recorded, and most refused calls were never meant as requests.
    return request.justInTime ? refusalOf(error) : refuseRequest(workspace, error, about)
  }
}

const refuseRequest = (workspace: Workspace, error: unknown, about: { agent: string | undefined }): Answer =>
  recordRefusal(workspace, { ...refusalOf(error), agent: about.agent }, { event: 'request', ...about })

/** The grant that the request names, if its agent signed the request just now and it was not seen before. */
async function askerOf(workspace: Workspace, policy: Policy, message: RequestMessage): Promise<ResolvedGrant> {
  const { agents, grants, ledger } = workspace.store
  const link = grants.link(message.link)
  const grant = link && grants.get(link.grant)
  const agent = grant && agents.get(grant.agent)
  if (!grant || !agent) throw new CapchainError('unknown_agent', 'The request names a token that was not given here')
  if (!message.isSignedBy(agent.holder)) throw badProof("The request is not signed by the token's holder")
  const now = workspace.now()
  const expires = message.issuedAt + REQUEST_LIFE_SECONDS
  if (now >= expires || now + CLOCK_SKEW_SECONDS < message.issuedAt) {
    throw badProof(`A request lives ${REQUEST_LIFE_SECONDS} s, and this one is out of its time`, 'Check both clocks.')
  }
  const spent = ledger.spend([
    { kind: 'nonce', account: `request:${message.nonce}`, limit: 1, expires, agent: agent.id },
  ])
  if (spent) throw new CapchainError('replayed', 'This request was sent before', 'Sign a new one.')
  const resolvedGrants = await currentGrants(workspace, policy, agent.id, now)
  const base =
    resolvedGrants.find((each) => each.grant.id === grant.id) ??
    new GrantResolver(workspace, policy, now).ofGrant(grant)
  if (base.ended) throw base.ended
  if (!isBase(base)) throw refused('An agent asks with the token that it was started with')
  return base
}

/** An agent that was started for one task cannot leave it, or ending that task would miss the token. */
function taskOf({ agent, grant }: ResolvedGrant, { task }: RequestMessage): string | undefined {
  const own = grant.task ?? agent.task
  if (own === undefined || (task ?? own) === own) return own ?? task
  throw refused(`${agent.id} works on the task ${own}, not ${task}`, 'Leave the task out.')
}
