// What is left by several lists of allows and some denies, written as simply as can be proven. It is only for showing.
// Where two patterns cannot be compared, both are kept, so the result still means exactly what the rules did.
import { distinct } from '../../core/lists.js'
import { isOutright, type Rule } from '../../core/rules/rule.js'
import { mayOverlap, singleRules } from './algebra.js'
import { surelyCovers } from './patterns.js'

/** Every rule here has one scope and one pattern. */
export interface Part {
  readonly rule: Rule
  /** An access must also match one rule of each list. */
  readonly within: readonly (readonly Rule[])[]
}

export interface Intersection {
  readonly parts: readonly Part[]
  /** The denies that may take something from the parts, each with the rule that it came from. */
  readonly denies: readonly { readonly rule: Rule; readonly source: Rule }[]
}

/** Past this many, parts are no longer split, as hand-built links could multiply them without end. */
const MOST_PARTS = 2000

/** `allows` has a list for each link, root first. A deny of the kind `*` takes every kind. */
export function intersection(allows: readonly (readonly Rule[])[], denies: readonly Rule[]): Intersection {
  const [own = [], ...above] = allows.map(singleRules).reverse()
  const singles = denies.flatMap((source) => singleRules([source]).map((rule) => ({ rule, source })))
  const lessDenied = (all: readonly Part[]): Part[] =>
    singles.reduce((left, { rule }) => unique(left.flatMap((part) => without(part, rule, left.length))), [...all])
  const granted = above.reduce(
    (left, options) => unique(left.flatMap((part) => narrowed(part, options, left.length))),
    own.map((rule): Part => ({ rule, within: [] })),
  )
  // A part that was narrowed late may now be plainly inside or outside what it met earlier.
  const parts = withoutCovered(unique(lessDenied(lessDenied(granted)).flatMap(simplified)))
  const takesFrom = (deny: Rule, part: Part): boolean =>
    mayOverlap(part.rule, deny) && !liesWithin(part, exceptionsOf(deny))
  return { parts, denies: singles.filter(({ rule }) => parts.some((part) => takesFrom(rule, part))) }
}

const patternOf = ({ patterns: [pattern = ''] }: Rule): string => pattern
const isSameSort = (a: Rule, b: Rule): boolean => a.scopes === b.scopes && a.kind === b.kind
const covers = (outer: Rule, inner: Rule): boolean =>
  isSameSort(outer, inner) && surelyCovers(inner.kind, patternOf(outer), patternOf(inner))

const unique = (parts: readonly Part[]): Part[] =>
  distinct(parts, ({ rule: { scopes, kind, patterns, except, where }, within }) => [
    scopes,
    kind,
    patterns,
    except,
    where,
    within,
  ])

const simplified = ({ rule, within }: Part): Part[] =>
  within.reduce((left, options) => left.flatMap((part) => narrowed(part, options, left.length)), [
    { rule, within: [] },
  ] as Part[])

/** Drops the parts that a wider one takes in. */
function withoutCovered(parts: readonly Part[]): Part[] {
  const whole = parts.filter(({ rule, within }) => within.length === 0 && isOutright(rule))
  const isWider = (outer: Part, part: Part): boolean =>
    covers(outer.rule, part.rule) && !(whole.includes(part) && covers(part.rule, outer.rule))
  return parts.filter((part) => !whole.some((outer) => isWider(outer, part)))
}

/** The pieces of a part that one of the options allows too. */
function narrowed(part: Part, options: readonly Rule[], count: number): Part[] {
  const { rule, within } = part
  const alike = options.filter((option) => isSameSort(option, rule))
  if (liesWithin(part, alike)) return [part]
  const nested = count > MOST_PARTS ? [] : alike.filter((option) => covers(option, rule) || covers(rule, option))
  const crossing = alike.filter((option) => !nested.includes(option) && mayOverlap(rule, option))
  const pieces = nested.flatMap((option) => (covers(option, rule) ? withTerms(rule, option) : withTerms(option, rule)))
  return [
    ...pieces.map((piece) => ({ rule: piece, within })),
    ...(crossing.length > 0 ? [{ rule, within: [...within, crossing] }] : []),
  ]
}

/** The rule with the other's exceptions and conditions too, unless those leave nothing of it. */
function withTerms(rule: Rule, other: Rule): Rule[] {
  const bare = { ...rule, except: undefined }
  const except = [...new Set([...(rule.except ?? []), ...(other.except ?? [])])].filter((hole) =>
    mayOverlap(bare, { ...bare, patterns: [hole] }),
  )
  const where = distinct([...(rule.where ?? []), ...(other.where ?? [])])
  if (except.some((hole) => surelyCovers(rule.kind, hole, patternOf(rule)))) return []
  return [{ ...rule, except: except.length > 0 ? except : undefined, where: where.length > 0 ? where : undefined }]
}

/** A deny that covers a part leaves only its own exceptions. That is how a task's `only` is spelled. */
function without(part: Part, deny: Rule, count: number): Part[] {
  if (deny.kind === '*') return deny.scopes === part.rule.scopes ? [] : [part]
  return deny.where || !covers(deny, part.rule) ? [part] : narrowed(part, exceptionsOf(deny), count)
}

const exceptionsOf = ({ scopes, kind, except = [] }: Rule): Rule[] =>
  except.map((pattern) => ({ scopes, kind, patterns: [pattern] }))

/** Whether the options surely allow all of the part. */
const liesWithin = ({ rule, within }: Part, options: readonly Rule[]): boolean =>
  [[rule], ...within].some((bounds) =>
    bounds.every((bound) => options.some((option) => isOutright(option) && covers(option, bound))),
  )
