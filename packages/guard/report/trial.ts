import type { Call, GuardDecision } from '../decide/call.js'
import { decide } from '../decide/decide.js'
import { evaluate } from '../decide/evaluate.js'
import { requestFor } from '../decide/just-in-time.js'
import { foresee } from '../requests/answer.js'
import type { Workspace } from '../workspace/workspace.js'

export interface Trial extends GuardDecision {
  /** For a call that the agent's tokens do not allow: a real one would be granted on the spot, or wait for approval. */
  readonly onRequest?: 'granted' | 'pending' | undefined
}

/** What a call would get, its request for more included. Nothing is spent, granted or requested. */
export async function tryCall(workspace: Workspace, question: Call): Promise<Trial> {
  const call = { ...question, dryRun: true }
  const decision = await decide(workspace, call)
  if (decision.authorized) return decision
  const evaluation = await evaluate(workspace, call).catch(() => undefined)
  const request = evaluation?.policy.requests?.rules.length ? requestFor(workspace, evaluation) : undefined
  const answer = request && (await foresee(request))
  const { agent, audit_key } = decision
  if (answer?.authorized) {
    const reason = `It does not hold this yet, and the policy grants it on request: ${answer.granted?.join(', ')}`
    return { authorized: true, code: 'allowed', reason, agent, audit_key, onRequest: 'granted' }
  }
  if (answer?.code !== 'approval_pending') return decision
  const reason = 'It does not hold this, and the policy grants it once a person approves'
  return { authorized: false, code: answer.code, reason, agent, audit_key, onRequest: 'pending' }
}
