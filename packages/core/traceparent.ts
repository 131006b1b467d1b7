// W3C Trace Context: version, trace id, parent span id, flags. A later version may add fields.
const TRACEPARENT = /^(?!ff)([\da-f]{2})-((?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2})(-|$)/

/** A `traceparent` in version 00, or nothing if it is not valid: the standard has a bad one ignored. */
export function parseTraceparent(value: unknown): string | undefined {
  const match = typeof value === 'string' ? TRACEPARENT.exec(value) : null
  return match && !(match[1] === '00' && match[3]) ? `00-${match[2]}` : undefined
}

export const traceIdOf = (traceparent: string): string => traceparent.slice(3, 35)
