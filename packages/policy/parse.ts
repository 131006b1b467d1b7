// Core's parsers, with the likely intent added to their refusals.

import { distance } from 'fastest-levenshtein'
import { attempt, CapchainError, invalidInput } from '../core/errors.js'
import { type Claim, parseClaim } from '../core/rules/claim.js'
import { type Condition, isCondition } from '../core/rules/condition.js'
import { isScope, type Rule, SCOPES } from '../core/rules/rule.js'
import { parseRule, splitResource } from '../core/rules/rule-text.js'
import { hintFor, likelyWord } from './likely.js'
import type { RuleData } from './shapes.js'

const CLAIM_KINDS = ['role', 'scope', 'resource', 'capability', 'context']
const KINDS = ['file', 'cmd', 'env', 'url', 'table', 'tool', 'agents', 'memory', 'tasks']
const OTHER_WORDS = new Map(
  Object.entries({ exec: 'execute', run: 'execute', edit: 'write', path: 'file', command: 'cmd', bash: 'cmd' }),
)

function withHint<T>(parse: () => T, hint: () => string | undefined): T {
  try {
    return parse()
  } catch (error) {
    throw error instanceof CapchainError ? invalidInput(error.message, hint() ?? error.suggestion) : error
  }
}

function slip(word: string, known: readonly string[]): string | undefined {
  if (known.includes(word)) return undefined
  const other = OTHER_WORDS.get(word)
  return other !== undefined && known.includes(other) ? other : likelyWord(word, known)
}

const didYouMean = (word: string | undefined): string | undefined => word && `Did you mean "${word}"?`

export function ruleOf(data: RuleData): Rule {
  const { rule, except, where } = typeof data === 'string' ? { rule: data } : data
  return withHint(
    () => parseRule({ rule, except: except ?? undefined, where: where && Object.fromEntries(where) }),
    () => ruleHint(rule.trim()),
  )
}

function ruleHint(text: string): string | undefined {
  if (isScope(text)) return 'Inside [ ], a rule with a comma needs quotes: ["read,write file:src/**"].'
  if (CLAIM_KINDS.includes(splitResource(text)[0])) return 'This is a claim: list it under "claims".'
  const scopes = /^[^\s:]+(?=\s)/.exec(text)?.[0].split(',') ?? []
  return didYouMean(scopes.map((word) => slip(word, SCOPES)).find(Boolean))
}

/** Any word is a valid namespace, so `files:` would match nothing and say nothing. Returns what was probably meant. */
export function likelyKind(kind: string): string | undefined {
  const meant = slip(kind, KINDS)
  if (meant === undefined || OTHER_WORDS.has(kind)) return meant
  // Short words are near each other by chance: `team` is no slip for `tool`, nor `dev` for `env`.
  const letters = (word: string): string => [...word].sort().join('')
  return kind === `${meant}s` || `${kind}s` === meant || letters(kind) === letters(meant) ? meant : undefined
}

const NEAR_KINDS = new Map(
  Object.entries({
    file: ['dir', 'directory', 'folder', 'paths', 'glob'],
    cmd: ['shell', 'sh', 'commands', 'exec'],
    url: ['http', 'https', 'uri', 'domain', 'host'],
    env: ['var', 'variable'],
  }).flatMap(([kind, words]) => words.map((word) => [word, kind])),
)

/** What may have been meant by a kind that could also be a namespace of the user's own. */
export function possibleKind(kind: string): string | undefined {
  if (KINDS.includes(kind)) return undefined
  const isNear = (known: string): boolean => known[0] === kind[0] && distance(known, kind) === 1
  return NEAR_KINDS.get(kind) ?? KINDS.find(isNear)
}

/** The rule, unless its kind is surely misspelt, so that it would give or take nothing. */
export function likelyRule(rule: Rule): Rule {
  const meant = likelyKind(rule.kind)
  if (meant) throw invalidInput(`"${rule.kind}:" is not a kind of resource`, `Did you mean "${meant}:"?`)
  return rule
}

export function claimOf(text: string): Claim {
  const [kind, name] = splitResource(text.trim())
  return withHint(
    () => parseClaim(text),
    () => {
      if (kind.includes(' ')) return 'This is a rule: list it under "allow".'
      const [meantKind, meantScope] = [slip(kind, CLAIM_KINDS), kind === 'scope' && slip(name, SCOPES)]
      return didYouMean(meantScope ? `scope:${meantScope}` : meantKind && `${meantKind}:${name}`)
    },
  )
}

/** A scope or a capability: the claims that are held by name. */
export function plainNameOf(text: string, hint: string): string {
  const claim = claimOf(text)
  if (claim.kind === 'scope' || claim.kind === 'capability') return `${claim.kind}:${claim.name}`
  throw invalidInput(`"${text}" is not a scope or a capability`, hint)
}

const OWNERS = ['agent', 'task', 'resource', 'environment']
const OPERATORS = ['==', '!=', '<', '<=', '>', '>=', 'in', 'glob']
const CONDITION = /^([^\s.=!<>]+)(\.[^\s=!<>]+)?\s*([=!<>]+|[a-z]+\b)\s*(.+)$/s
const EXAMPLE = 'A condition is a name, an operator and a value, such as agent.type == "coder" or task.risk in [1, 2].'

/** `agent.type == "coder"`. The value is data: JSON, with single quotes allowed. */
export function conditionOf(text: string): Condition {
  const [, owner, attribute = '', operator = '', literal = ''] = CONDITION.exec(text.trim()) ?? []
  const refuse = (why: string, hint = EXAMPLE) => invalidInput(`Bad condition "${text.slice(0, 200)}": ${why}`, hint)
  if (owner === undefined) throw refuse('it needs three parts')
  if (attribute === '') throw refuse(`"${owner}" has no owner`, `Did you mean "agent.${owner}"?`)
  if (!OWNERS.includes(owner)) throw refuse(`"${owner}" has no attributes`, hintFor(owner, OWNERS, 'owners'))
  if (!OPERATORS.includes(operator)) {
    throw refuse(`"${operator}" is not an operator`, `The operators are: ${OPERATORS.join(' ')}`)
  }
  const condition = [owner + attribute, operator, literalOf(literal)]
  if (isCondition(condition)) return condition
  if (/&&|\|\||\s(?:and|or)\s/.test(literal)) throw refuse('it has two parts', 'Write one condition to a line.')
  const wanted = operator === 'in' ? 'a list of values' : 'text in quotes, a whole number, true or false'
  throw refuse(`"${operator}" needs ${wanted}`)
}

function literalOf(text: string): unknown {
  const doubleQuoted = text.replace(/"(?:[^"\\]|\\.)*"|'([^']*)'/g, (whole, inner?: string) =>
    inner === undefined ? whole : JSON.stringify(inner),
  )
  return attempt(() => JSON.parse(doubleQuoted))
}
