import {
  type Attributes,
  type Context,
  type ContextManager,
  ROOT_CONTEXT,
  SpanStatusCode,
  type TracerProvider,
  trace,
} from '@opentelemetry/api'
import { attempt } from '../../core/errors.js'
import { parseTraceparent, traceIdOf } from '../../core/traceparent.js'
import { masked } from '../workspace/audit-mask.js'
import type { Call, GuardDecision } from './call.js'

/** Used directly, since the API's own way to these silently gives no-ops if our copy is newer than the application's. */
export interface Registered {
  readonly trace?: TracerProvider
  readonly context?: ContextManager
}

interface DecisionSpan {
  readonly traceparent: string | undefined
  end(decision: GuardDecision): void
}

/** Neither this nor `end` throws, whatever the tracer does. */
export const startSpan = (
  registered: Registered,
  call: Call,
  stated?: string,
  inherited?: string,
): DecisionSpan | undefined =>
  attempt(() => {
    const parent = parentOf(registered.context?.active() ?? ROOT_CONTEXT, stated, inherited)
    const span = registered.trace?.getTracer('capchain').startSpan('capchain.decide', {}, parent)
    if (!span) return undefined
    const { traceId, spanId, traceFlags } = span.spanContext()
    return {
      traceparent: parseTraceparent(`00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, '0')}`),
      end(decision) {
        attempt(() => {
          span.setAttributes(attributesOf(call, decision))
          // A refusal is the guard at work, and no fault.
          if (decision.code === 'internal_error') span.setStatus({ code: SpanStatusCode.ERROR })
          span.end()
        })
      },
    }
  })

/** The caller's word comes first, as one connection may carry many traces. Within its trace, the active span is nearer. */
function parentOf(active: Context, stated: string | undefined, inherited: string | undefined): Context {
  const activeTrace = trace.getSpanContext(active)?.traceId
  const remote = stated ?? (activeTrace ? undefined : inherited)
  if (!remote || traceIdOf(remote) === activeTrace) return active
  const [, traceId = '', spanId = '', flags = ''] = remote.split('-')
  return trace.setSpanContext(active, { traceId, spanId, traceFlags: Number.parseInt(flags, 16), isRemote: true })
}

/** More people read traces than the audit log, so nothing here comes from a call's input: no resource, and no reason. */
const attributesOf = (call: Call, decision: GuardDecision): Attributes =>
  masked({
    'capchain.decision': decision.authorized ? 'allow' : decision.ask ? 'ask' : 'deny',
    'capchain.code': decision.code,
    'capchain.agent': decision.agent,
    'capchain.tool': call.tool,
    'capchain.audit_key': decision.audit_key,
    'capchain.waived': decision.waived,
    'capchain.dry_run': call.dryRun,
  })
