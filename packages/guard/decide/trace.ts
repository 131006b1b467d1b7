import { attempt } from '../../core/errors.js'
import { parseTraceparent } from '../../core/traceparent.js'
import type { Call, GuardDecision } from './call.js'
import type { Registered } from './span.js'

/** Where every 1.x copy of `@opentelemetry/api` keeps what is registered. A look there saves loading the API. */
const REGISTERED = Symbol.for('opentelemetry.js.api.1')
const globals = globalThis as { [REGISTERED]?: Registered }

let spans: Promise<typeof import('./span.js') | undefined> | undefined

/** Runs `work` once, with the call as its audit entry should name it, and in a span if a tracer is registered. */
export function traced(call: Call, work: (call: Call) => Promise<GuardDecision>): Promise<GuardDecision> {
  const stated = parseTraceparent(call.traceparent)
  // Whoever sends a proof is not the process whose variables these are.
  const inherited = attempt(() => ('proof' in call.caller ? undefined : parseTraceparent(call.env.TRACEPARENT)))
  const run = (traceparent = stated ?? inherited) =>
    work(traceparent === call.traceparent ? call : { ...call, traceparent })
  const registered = globals[REGISTERED]
  if (!registered?.trace) return run()
  spans ??= import('./span.js').catch(() => undefined)
  return spans.then(async (loaded) => {
    const span = loaded?.startSpan(registered, call, stated, inherited)
    const decision = await run(span?.traceparent)
    span?.end(decision)
    return decision
  })
}
