import { accessOfHttp, type HttpRequest } from '../../core/format/http-request.js'
import type { Context } from '../../core/rules/claim.js'
import type { GuardDecision } from '../decide/call.js'
import { decide } from '../decide/decide.js'
import { refuseCall } from '../decide/record.js'
import type { Workspace } from '../workspace/workspace.js'

/** One HTTP request, and who makes it. */
export interface HttpCall {
  readonly caller: { readonly presentation: string } | { readonly agent: string }
  /** As its caller addressed it. The URL's origin is the audience, so it must not come from a `Host` header. */
  readonly request: HttpRequest
  /** Where a proxy will send it. Rules are then about this URL. */
  readonly upstream?: string | undefined
  readonly context?: Context | undefined
  /** The header of that name. */
  readonly traceparent?: string | undefined
}

/** Decides and records an HTTP request. It never throws. */
export async function checkHttp(workspace: Workspace, call: HttpCall): Promise<GuardDecision> {
  const { caller, request, upstream = request.url, context, traceparent } = call
  try {
    return await decide(workspace, {
      caller:
        'agent' in caller
          ? { agent: caller.agent }
          : { proof: caller.presentation, request, requirePresentation: true },
      needs: [{ need: 'resource', ...accessOfHttp({ ...request, url: upstream }) }],
      audience: new URL(request.url).origin,
      context,
      traceparent,
      env: {},
    })
  } catch (error) {
    return refuseCall(workspace, error, {})
  }
}
