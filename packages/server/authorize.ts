import type { Need } from '../accesses/need.js'
import type { Decision } from '../core/decision.js'
import { canonicalAccess } from '../core/rules/target.js'
import { type AccessRequest, accessOf } from '../core/verify/verifier.js'
import { decide, refuseCall, type Workspace } from '../guard/doors.js'
import type { AuthorizeBody } from './api.js'

/** The service's door. */
export async function authorize(
  workspace: Workspace,
  { presentation, audience, request, context, facts }: AuthorizeBody,
  traceparent?: string,
): Promise<Decision> {
  try {
    const needs = [needOf(request as AccessRequest)]
    const caller = { proof: presentation, request, requirePresentation: true }
    return await decide(workspace, { caller, needs, audience, context, facts, traceparent, env: {} })
  } catch (error) {
    return refuseCall(workspace, error, {})
  }
}

function needOf(request: AccessRequest): Need {
  const { access, kind } = canonicalAccess(accessOf(request))
  const { scope, resource, attributes } = access
  if (scope === 'hold') return { need: 'claims', claims: [resource] }
  return kind === 'file'
    ? { need: 'path', scope, path: resource.slice('file:'.length), attributes }
    : { need: 'resource', scope, resource, attributes }
}
