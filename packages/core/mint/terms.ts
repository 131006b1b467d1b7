import type { PublicKey, Signer } from '../crypto/keys.js'
import { type Duration, parseDuration } from '../duration.js'
import { invalidInput } from '../errors.js'
import { isPerson, type Person } from '../format/link.js'
import { type Context, joinContexts, rightsOfClaims } from '../rules/claim.js'
import { bindVariables, type Rule } from '../rules/rule.js'
import { formatRule, parseRule, type RuleInput, refuseUnknownKeys } from '../rules/rule-text.js'
import { isCount, isLabelText } from '../values.js'

/** What a new token gives, and to whom. What is not allowed here is refused. */
export interface Terms {
  /** The name of the agent that gets the token. */
  readonly agent: string
  /** Rules such as `read,write file:/srv/app/**`. A deny beats an allow, and binds every token below. */
  readonly allow?: readonly RuleInput[] | undefined
  readonly deny?: readonly RuleInput[] | undefined
  /** A flat list such as `scope:read`, `resource:memory:*`, `capability:agent_spawn`. */
  readonly claims?: readonly string[] | undefined
  /** One hour by default, and never past the parent's expiry. */
  readonly ttl?: Duration | undefined
  readonly role?: string | undefined
  /** What `tasks:assigned` means in its rules. */
  readonly task?: string | undefined
  /** The token holds only where the verifier is given the same value for each of these keys. */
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

/** The terms of a chain's first link. */
export interface RootTerms extends Terms {
  /** On whose behalf the agent and all its delegates act. No delegate can add, drop or change this. */
  readonly person?: Person | undefined
}

/** `Terms`, checked, with the claims turned into rules. Paths may still be relative, and `memory:own` unbound. */
export interface ParsedTerms extends Omit<Terms, 'allow' | 'deny' | 'claims' | 'ttl' | 'holder'> {
  readonly allow: readonly Rule[]
  readonly deny: readonly Rule[]
  /** In seconds. */
  readonly ttl?: number | undefined
}

/** What goes into a link. Its times are in seconds since 1970. */
export interface LinkTerms extends Omit<ParsedTerms, 'ttl'> {
  readonly holder: PublicKey
  readonly notBefore: number
  readonly expires: number
  readonly account?: string | undefined
  readonly person?: Person | undefined
}

const DEFAULT_TTL_SECONDS = 3600
const KEYS = 'agent, allow, deny, claims, ttl, role, task, context, audience, maxUses, maxDepth, holder'

/**
 * Checks what a caller typed. A limit that is misspelt, or of the wrong type, must never read as no limit.
 * `otherKeys` are those that the caller took out for itself, for the message.
 */
export function parseTerms(terms: Terms, ...otherKeys: string[]): ParsedTerms {
  const { agent, allow = [], deny = [], claims = [], ttl, holder: _, ...rest } = terms
  const { role, task, context, audience, maxUses, maxDepth, ...unknown } = rest
  refuseUnknownKeys(unknown, [KEYS, ...otherKeys].join(', '))
  assertEach({ allow, deny, claims }, Array.isArray, 'a list')
  assertEach({ agent: agent ?? '', role, task, audience }, isLabelText, 'text of 1 to 256 characters, on one line')
  assertEach({ maxUses, maxDepth }, isCount, 'a whole number, 0 or more')
  assertEach({ context }, isPlainObject, "an object such as { swarm: '123' }")
  const claimed = rightsOfClaims(claims)
  return {
    agent,
    allow: [...allow.map(parseRule), ...claimed.allow],
    deny: deny.map(parseRule),
    ttl: ttl === undefined ? undefined : parseDuration(ttl),
    role: role ?? claimed.roles[0],
    task,
    audience,
    context: context || claims.length > 0 ? joinContexts(context, claimed.context) : undefined,
    maxDepth,
    maxUses,
  }
}

/** For a token minted outside a workspace, where there is no policy and no folder for a relative path to start from. */
export function linkTermsOf({ person, ...given }: RootTerms, holder: PublicKey, now: number): LinkTerms {
  const terms = parseTerms(given, 'person')
  assertEach({ person }, isPerson, '{ issuer, subject }, each text of 1 to 256 characters, on one line')
  const bound = (rules: readonly Rule[]): Rule[] => bindVariables(rules, terms.agent, terms.task).map(absolute)
  const expires = now + (terms.ttl ?? DEFAULT_TTL_SECONDS)
  return { holder, notBefore: now, expires, person, ...terms, allow: bound(terms.allow), deny: bound(terms.deny) }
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
