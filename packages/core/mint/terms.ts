import type { PublicKey, Signer } from '../crypto/keys.js'
import { type Duration, parseDuration } from '../duration.js'
import { invalidInput } from '../errors.js'
import { isCount, isLabelText } from '../format/fields.js'
import { type Context, joinContexts, rightsOfClaims } from '../rules/claim.js'
import { bindVariables, type Rule } from '../rules/rule.js'
import { formatRule, parseRule, type RuleInput, refuseUnknownKeys } from '../rules/rule-text.js'
import type { LinkTerms } from './mint.js'

/** What a new token gives, and to whom. What is not allowed here is refused. */
export interface Terms {
  readonly agent: string
  readonly allow?: readonly RuleInput[] | undefined
  readonly deny?: readonly RuleInput[] | undefined
  /** A flat list such as `scope:read`, `resource:memory:*`, `capability:agent_spawn`. */
  readonly claims?: readonly string[] | undefined
  /** One hour by default, and never past the parent's expiry. */
  readonly ttl?: Duration | undefined
  readonly role?: string | undefined
  readonly task?: string | undefined
  readonly context?: Context | undefined
  /** The only verifier that accepts the token. */
  readonly audience?: string | undefined
  /** Allowed calls, shared with everything below. */
  readonly maxUses?: number | undefined
  /** How many levels of delegation may follow. */
  readonly maxDepth?: number | undefined
  /** The new holder's own key, or just its public half. By default a new key is made. */
  readonly holder?: PublicKey | Signer | undefined
}

const DEFAULT_TTL = '1h'

/** Checks what a caller typed. A limit that is misspelt, or of the wrong type, must never read as no limit. */
export function readTerms(terms: Terms, holder: PublicKey, now: number): LinkTerms {
  const { agent, allow = [], deny = [], claims = [], ttl = DEFAULT_TTL, holder: _, ...rest } = terms
  const { role, task, context, audience, maxUses, maxDepth, ...unknown } = rest
  refuseUnknownKeys(
    unknown,
    'agent, allow, deny, claims, ttl, role, task, context, audience, maxUses, maxDepth, holder',
  )
  assertEach({ allow, deny, claims }, Array.isArray, 'a list')
  assertEach({ agent: agent ?? '', role, task, audience }, isLabelText, 'text of 1 to 256 characters, on one line')
  assertEach({ maxUses, maxDepth }, isCount, 'a whole number, 0 or more')
  assertEach({ context }, isPlainObject, "an object such as { swarm: '123' }")
  const claimed = rightsOfClaims(claims)
  return {
    agent,
    holder,
    allow: bindVariables([...allow.map(parseRule), ...claimed.allow], agent, task).map(absolute),
    deny: bindVariables(deny.map(parseRule), agent, task).map(absolute),
    notBefore: now,
    expires: now + parseDuration(ttl),
    role: role ?? claimed.roles[0],
    task,
    audience,
    context: context || claims.length > 0 ? joinContexts(context, claimed.context) : undefined,
    maxDepth,
    maxUses,
  }
}

function assertEach(values: Record<string, unknown>, isValid: (value: unknown) => boolean, expected: string): void {
  for (const name in values) {
    if (values[name] !== undefined && !isValid(values[name])) throw invalidInput(`"${name}" must be ${expected}`)
  }
}

const isPlainObject = (value: unknown): boolean => Object.prototype.toString.call(value) === '[object Object]'

function absolute(rule: Rule): Rule {
  if (rule.kind !== 'file' || [...rule.patterns, ...(rule.except ?? [])].every((path) => path[0] === '/')) return rule
  throw invalidInput(
    `"${formatRule(rule)}" has a relative path`,
    'Outside a workspace, write it like file:/srv/app/**.',
  )
}
