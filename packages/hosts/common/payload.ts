import { malformed } from '../../core/errors.js'
import { LIMITS } from '../../core/limits.js'
import { isObject } from '../../core/values.js'

export type Payload = Readonly<Record<string, unknown>>

export function textIn(payload: Payload, name: string): string {
  const value = payload[name]
  if (typeof value !== 'string' || value === '') throw malformed(`The hook's input has no text for "${name}"`)
  if (value.length <= LIMITS.pathCharacters || !/(?:_id|name|_type)$/.test(name)) return value
  throw malformed(`The hook's "${name}" is over ${LIMITS.pathCharacters} characters`)
}

/** A field that is there must be good: a garbled `agent_id` must not turn a sub-agent into the main one. */
export const optionalTextIn = (payload: Payload, name: string): string | undefined =>
  payload[name] === undefined ? undefined : textIn(payload, name)

export function objectIn(payload: Payload, name: string): Payload {
  const value = payload[name]
  if (isObject(value)) return value
  throw malformed(`The hook's input has no object for "${name}"`)
}
