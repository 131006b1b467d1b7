import { invalidInput } from '../errors.js'
import { EVERY_SCOPE, isScope, type Rule, SCOPE_BITS, SCOPES } from './rule.js'
import { parseResource, splitResource } from './rule-text.js'

/** Where a call is made, as keys and values, such as `{ swarm: '123' }`. */
export type Context = Readonly<Record<string, string>>

export type Claim =
  | { readonly kind: 'role' | 'scope' | 'capability'; readonly name: string }
  | { readonly kind: 'resource'; readonly resourceKind: string; readonly pattern: string }
  | { readonly kind: 'context'; readonly key: string; readonly value: string }

const EXAMPLE = 'Claims look like role:worker, scope:write, resource:memory:*, capability:agent_spawn, context:swarm:1.'

export function parseClaim(text: string): Claim {
  const [kind, name] = splitResource(String(text).trim())
  if (kind === 'resource') {
    const resource = parseResource(name)
    return { kind, resourceKind: resource.kind, pattern: resource.pattern }
  }
  if (kind === 'context') {
    const [key, value] = splitResource(name)
    if (key !== '' && value !== '') return { kind, key, value }
  }
  if (kind === 'scope' && !isScope(name)) {
    throw invalidInput(`"${text}" is not a scope; the scopes are ${SCOPES.join(', ')}`)
  }
  if ((kind === 'role' || kind === 'scope' || kind === 'capability') && /^[^\s\p{Cc}*\\]+$/u.test(name))
    return { kind, name }
  throw invalidInput(`"${text}" is not a claim`, EXAMPLE)
}

/** The rule that gives a `scope:` or `capability:` claim. */
export const nameRule = (kind: 'scope' | 'capability', name: string): Rule => ({
  scopes: SCOPE_BITS.hold,
  kind,
  patterns: [name],
})

/**
 * The rules that a flat list of claims stands for: its scopes on its resources, and each scope and capability by name.
 */
export function rightsOfClaims(texts: readonly string[]): { allow: Rule[]; context: Context; roles: string[] } {
  const claims = texts.map(parseClaim)
  const scopes = claims.reduce((mask, claim) => mask | scopeBitOf(claim), 0) & EVERY_SCOPE
  const allow: Rule[] = []
  const context: [string, string][] = []
  const roles: string[] = []
  for (const claim of claims) {
    if (claim.kind === 'context') context.push([claim.key, claim.value])
    else if (claim.kind === 'role') roles.push(claim.name)
    else if (claim.kind !== 'resource') allow.push(nameRule(claim.kind, claim.name))
    else if (scopes !== 0) allow.push({ scopes, kind: claim.resourceKind, patterns: [claim.pattern] })
  }
  return { allow, context: joinContexts(...context.map(([key, value]) => ({ [key]: value }))), roles }
}

export const scopeBitOf = (claim: Claim): number =>
  claim.kind === 'scope' && isScope(claim.name) ? SCOPE_BITS[claim.name] : 0

/** Two values for one key could never both be met, so that is an error and not a silent choice. */
export function joinContexts(...contexts: (Context | undefined)[]): Context {
  const joined = new Map<string, string>()
  for (const [key, value] of contexts.flatMap((context) => Object.entries(context ?? {}))) {
    const earlier = joined.get(key) ?? value
    if (earlier !== value) throw invalidInput(`The context "${key}" cannot be both "${earlier}" and "${value}"`)
    joined.set(key, value)
  }
  return Object.fromEntries(joined)
}
