import { CapchainError, invalidInput } from '../errors.js'
import { LIMITS } from '../limits.js'
import { type Condition, formatCondition, isCondition, type Value } from './condition.js'
import { isKindName, kindOf } from './kinds/index.js'
import { isNameKind, isScope, type Rule, SCOPE_BITS, SCOPES, scopesIn } from './rule.js'

/** What `where` requires of one argument: a value, one of several, or a range of numbers. */
export type Constraint = Value | { readonly oneOf?: readonly Value[]; readonly min?: number; readonly max?: number }

/**
 * `read,write file:src/**`, or the long form with exceptions and limits on arguments.
 *
 * @example
 * ```js
 * const rule = { rule: 'execute tool:pay', where: { amount: { max: 100 } } }
 * const { credential } = await issue(root, { agent: 'clerk', allow: [rule] })
 * const paying = (amount) => verifier.check(credential, { scope: 'execute', resource: 'tool:pay', attributes: { amount } })
 * assert.equal(paying(50).code, 'allowed')
 * assert.equal(paying(500).code, 'not_granted')
 * ```
 */
export type RuleInput =
  | string
  | {
      readonly rule: string
      readonly except?: readonly string[] | undefined
      readonly where?: Readonly<Record<string, Constraint>> | undefined
    }

const EXAMPLE = 'A rule is "<scopes> <kind>:<name>", like "read,write file:src/**".'
const CLAIM_KINDS = ['scope', 'capability', 'role', 'context', 'resource']

export function parseRule(input: RuleInput): Rule {
  const { rule: text, except, where, unknown } = partsOf(input)
  if (typeof text !== 'string') throw invalidInput(`${JSON.stringify(input)} is not a rule`, EXAMPLE)
  try {
    refuseUnknownKeys(unknown, 'rule, except and where')
    const parts = /^([^\s:,]+(?:\s*,\s*[^\s:,]+)*)\s+(\S.*)$/s.exec(text.trim())
    if (!parts) throw invalidInput('it needs scopes, a space and a resource')
    const { kind, pattern } = parseResource(parts[2] as string)
    return {
      scopes: parseScopes(parts[1] as string),
      kind,
      patterns: [pattern],
      except: except === undefined ? undefined : parseExceptions(kind, except),
      where: where === undefined ? undefined : parseWhere(where),
    }
  } catch (error) {
    if (!(error instanceof CapchainError)) throw error
    throw invalidInput(`Bad rule "${text.slice(0, 200)}": ${error.message}`, error.suggestion ?? EXAMPLE)
  }
}

function partsOf(input: RuleInput): Exclude<RuleInput, string> & { readonly unknown: object } {
  if (typeof input === 'string') return { rule: input, unknown: {} }
  const { rule, except, where, ...unknown } = { ...input }
  return { rule, except, where, unknown }
}

/** Splits `file:src/**` into its kind and its stored pattern. */
export function parseResource(text: string): { kind: string; pattern: string } {
  const [kind, name] = splitResource(text)
  if (!isKindName(kind)) throw invalidInput(`"${text}" does not start with a lower-case kind, such as file: or tool:`)
  if (CLAIM_KINDS.includes(kind)) throw invalidInput(`"${text}" is a claim, not a resource`)
  if (name === '' || name !== name.trim()) throw invalidInput(`a name must follow "${kind}:" directly`)
  if (/[\p{Cc}\p{Cs}]/u.test(name)) throw invalidInput('it holds a control character, or half of a character')
  // Escapes make a stored pattern longer than its text.
  const pattern = name.length > LIMITS.patternCharacters ? name : kindOf(kind).patternOf(name)
  if (pattern.length > LIMITS.patternCharacters) throw invalidInput(`it is over ${LIMITS.patternCharacters} characters`)
  return { kind, pattern }
}

export function splitResource(resource: string): [kind: string, name: string] {
  const colon = resource.indexOf(':')
  return colon < 0 ? ['', resource] : [resource.slice(0, colon), resource.slice(colon + 1)]
}

function parseScopes(text: string): number {
  if (isScope(text)) return SCOPE_BITS[text]
  let mask = 0
  for (const word of text.split(',')) {
    const scope = word.trim()
    if (!isScope(scope)) throw invalidInput(`"${scope}" is not a scope; the scopes are ${SCOPES.join(', ')}`)
    mask |= SCOPE_BITS[scope]
  }
  return mask
}

function parseExceptions(kind: string, resources: readonly string[]): string[] | undefined {
  if (!Array.isArray(resources)) throw invalidInput('"except" must be a list of resources')
  const patterns = resources.map((resource) => {
    const exception = parseResource(String(resource))
    if (exception.kind !== kind) throw invalidInput(`the exception "${resource}" is not a ${kind}: resource`)
    return exception.pattern
  })
  return patterns.length > 0 ? patterns : undefined
}

function parseWhere(where: Readonly<Record<string, Constraint>>): Condition[] {
  const entries = typeof where === 'object' && !Array.isArray(where) ? Object.entries(where ?? {}) : []
  if (entries.length === 0) throw invalidInput('"where" must map at least one argument to a constraint')
  return entries.flatMap(([name, constraint]) => {
    const conditions = typeof constraint === 'object' ? boundsOf(name, { ...constraint }) : [[name, '==', constraint]]
    if (conditions.length > 0 && conditions.every(isCondition)) return conditions
    throw invalidInput(`"${name}" needs text, true, false or a number; a oneOf list of them; or min and max`)
  })
}

function boundsOf(name: string, { oneOf, min, max, ...unknown }: Exclude<Constraint, Value>): unknown[] {
  refuseUnknownKeys(unknown, 'oneOf, min and max')
  if ([min, max].some((bound) => bound !== undefined && typeof bound !== 'number')) return []
  if ((min as number) > (max as number)) throw invalidInput(`"${name}" has a min above its max`)
  const bounds = [
    [name, 'in', oneOf],
    [name, '>=', min],
    [name, '<=', max],
  ]
  return bounds.filter((bound) => bound[2] !== undefined)
}

/** A misspelt limit must never read as no limit. */
export function refuseUnknownKeys(rest: object, known: string): void {
  const [key] = Object.keys(rest)
  if (key !== undefined) throw invalidInput(`"${key}" is not known here; the keys are ${known}`)
}

export const formatResource = (kind: string, pattern: string): string => `${kind}:${kindOf(kind).textOf(pattern)}`

/**
 * Writes a rule as in a policy, one line for each pattern. A claim is written as it is typed.
 *
 * @example
 * ```js
 * const { chain } = await issue(root, { agent: 'lead', allow: ['read memory:a', 'read memory:b'] })
 * assert.deepEqual(chain.leaf.allow.flatMap(formatRule), ['read memory:a', 'read memory:b'])
 * ```
 */
export function formatRule({ scopes, kind, patterns, except, where }: Rule): string[] {
  const verb = isNameKind(kind) ? '' : `${scopesIn(scopes).join(',')} `
  const exceptions = except ? ` except ${except.map((pattern) => formatResource(kind, pattern)).join(', ')}` : ''
  const conditions = where ? ` where ${where.map(formatCondition).join(' and ')}` : ''
  return patterns.map((pattern) => verb + formatResource(kind, pattern) + exceptions + conditions)
}
