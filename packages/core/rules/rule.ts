import { escapeGlob } from '../glob.js'
import type { Condition } from './condition.js'

export const SCOPES = ['read', 'write', 'execute', 'admin'] as const
/** What is done to a resource. No scope implies another. */
export type Scope = (typeof SCOPES)[number]

/** `hold` is the scope of a claim such as `capability:agent_spawn`, so that claims narrow down a chain as rules do. */
export const SCOPE_BITS = { read: 1, write: 2, execute: 4, admin: 8, hold: 16 } as const
export const EVERY_SCOPE = 15

export const isScope = (text: unknown): text is Scope => SCOPES.includes(text as Scope)
export const scopesIn = (mask: number): Scope[] => SCOPES.filter((scope) => mask & SCOPE_BITS[scope])

/** The kinds that name a claim and not a resource. */
export const isNameKind = (kind: string): boolean => kind === 'scope' || kind === 'capability'

/** A parsed rule, as links hold it. People write a `RuleInput`, and `formatRule` turns this back into text. */
export interface Rule {
  /** A sum of `SCOPE_BITS`. */
  readonly scopes: number
  readonly kind: string
  readonly patterns: readonly string[]
  readonly except?: readonly string[] | undefined
  readonly where?: readonly Condition[] | undefined
  /** The capability that brought this rule. Revoking it takes the rule too. */
  readonly capability?: string | undefined
}

/** It holds for all that its patterns match, with no exception and no condition. */
export const isOutright = ({ except, where }: Rule): boolean => !except && !where

/** One thing that a call does. */
export interface Access {
  readonly scope: Scope | 'hold'
  /** Canonical, with its kind: `file:/srv/app/a.ts`. */
  readonly resource: string
  /** The call's arguments, for `where`. */
  readonly attributes?: Readonly<Record<string, unknown>> | undefined
  /** `resource.*` and `environment.*` attributes, stated by the checking side. */
  readonly facts?: Readonly<Record<string, unknown>> | undefined
  /** Other names of the resource, such as the symlink that led to it. A deny on any of them holds. */
  readonly aliases?: readonly string[] | undefined
  /** Names that are as good as the resource's own: an allow on any of them counts, and a deny holds. */
  readonly equivalents?: readonly string[] | undefined
  /** The resource is on a disk that ignores case, so denies must too. */
  readonly ignoreCase?: boolean | undefined
}

/** Applies `change` to each pattern and exception of the rules of one kind. */
export function mapPatterns(rules: readonly Rule[], kind: string, change: (pattern: string) => string[]): Rule[] {
  return rules.map((rule) =>
    rule.kind === kind
      ? { ...rule, patterns: rule.patterns.flatMap(change), except: rule.except?.flatMap(change) }
      : rule,
  )
}

/** `memory:own` becomes the agent's id and `tasks:assigned` its task. With no task, the latter names nothing. */
export function bindVariables(rules: readonly Rule[], agent: string, task: string | undefined): Rule[] {
  const own = mapPatterns(rules, 'memory', (pattern) => [pattern === 'own' ? escapeGlob(agent.normalize()) : pattern])
  const assigned = task === undefined ? [] : [escapeGlob(task.normalize())]
  return mapPatterns(own, 'tasks', (pattern) => (pattern === 'assigned' ? assigned : [pattern])).filter(
    (rule) => rule.patterns.length > 0,
  )
}

const shapeOf = ({ scopes, kind, capability = '', except, where }: Rule): string =>
  `${scopes} ${kind} ${capability}\n${except || where ? JSON.stringify([except, where]) : ''}`

function groupByShape(rules: readonly Rule[]): Map<string, { rule: Rule; patterns: Set<string> }> {
  const groups = new Map<string, { rule: Rule; patterns: Set<string> }>()
  for (const rule of rules) {
    const shape = shapeOf(rule)
    const group = groups.get(shape) ?? { rule, patterns: new Set() }
    for (const pattern of rule.patterns) group.patterns.add(pattern)
    groups.set(shape, group)
  }
  return groups
}

/** Joins rules that differ only in their patterns, leaving out what `beside` has word for word. The rights are unchanged. */
export function joinRules(rules: readonly Rule[], beside: readonly Rule[] = []): Rule[] {
  const known = groupByShape(beside)
  const joined: Rule[] = []
  for (const [shape, { rule, patterns }] of groupByShape(rules)) {
    const alike = known.size > 0 ? [known.get(shape), known.get(shapeOf({ ...rule, capability: undefined }))] : []
    const fresh = [...patterns].filter((pattern) => !alike.some((group) => group?.patterns.has(pattern)))
    if (fresh.length > 0) joined.push({ ...rule, patterns: fresh })
  }
  return joined
}
