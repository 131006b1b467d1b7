import { malformed } from '../errors.js'
import type { Matcher } from '../glob.js'
import { LIMITS } from '../limits.js'
import { isFilledList, isLabelText } from '../values.js'
import { foldFileName } from './case-folding.js'
import { type Condition, isCondition, isFactName, testCondition } from './condition.js'
import { composeAs, isKindName, kindOf } from './kinds/index.js'
import type { Reading } from './kinds/kind.js'
import { type Access, EVERY_SCOPE, isNameKind, type Rule, SCOPE_BITS } from './rule.js'
import { formatRule } from './rule-text.js'
import type { CanonicalAccess } from './target.js'

/** A rule that is ready to be asked. Patterns are compiled on first use, as most calls touch few of them. */
export class LinkRule implements Rule {
  readonly scopes: number
  readonly kind: string
  readonly patterns: readonly string[]
  readonly except: readonly string[] | undefined
  readonly where: readonly Condition[] | undefined
  readonly capability: string | undefined
  #matchers: (Matcher[] | undefined)[] = []
  #texts: (string | undefined)[] = []

  constructor({ scopes, kind, patterns, except, where, capability }: Rule) {
    this.scopes = scopes
    this.kind = kind
    this.patterns = patterns
    this.except = except
    this.where = where
    this.capability = capability
  }

  /**
   * As an allow: the index of the pattern that gives the access, or -1. An exception that matches any alias applies.
   */
  allows(target: CanonicalAccess): number {
    if (!this.concerns(target)) return -1
    const found = this.#find('patterns', 'narrow', target.names, this.#foldsNarrowly(target))
    if (found < 0) return -1
    if (this.except && this.#find('except', 'broad', target.everyName, target.ignoreCase) >= 0) return -1
    if (!this.where || target.unconditional) return found
    return this.where.every((condition) => test(condition, target.access) === true) ? found : -1
  }

  /**
   * As a deny: the index of the pattern that forbids it, or -1. An exception that matches only a symlink does not lift
   * the deny on the file that it leads to.
   */
  denies(target: CanonicalAccess): number {
    if (!this.concerns(target) || (this.where && target.unconditional)) return -1
    const { names, everyName, ignoreCase } = target
    let exposed = everyName
    if (this.except) {
      if (this.#find('patterns', 'broad', everyName, ignoreCase) < 0) return -1
      if (this.#find('except', 'narrow', names, this.#foldsNarrowly(target)) >= 0) return -1
      exposed = everyName.filter((name) => this.#find('except', 'narrow', [name], this.#foldsNarrowly(target)) < 0)
    }
    const found = this.#find('patterns', 'broad', exposed, ignoreCase)
    return found < 0 || this.where?.some((condition) => test(condition, target.access) === false) ? -1 : found
  }

  concerns({ bit, kind }: Pick<CanonicalAccess, 'bit' | 'kind'>): boolean {
    return (this.scopes & bit) !== 0 && this.kind === kind
  }

  /** One of its patterns, spelled as a rule. */
  text(pattern: number): string {
    this.#texts[pattern] ??= formatRule({ ...this, patterns: [this.patterns[pattern] as string] }).join()
    return this.#texts[pattern]
  }

  /**
   * Whether an allow ignores case too. Hosts do so for agent types; a file name in another case may be another file.
   */
  #foldsNarrowly({ ignoreCase }: CanonicalAccess): boolean {
    return ignoreCase && this.kind === 'agents'
  }

  #find(list: 'patterns' | 'except', reading: Reading, names: readonly string[], ignoreCase: boolean): number {
    const slot = (list === 'except' ? 4 : 0) + (reading === 'broad' ? 2 : 0) + (ignoreCase ? 1 : 0)
    this.#matchers[slot] ??= []
    const matchers = this.#matchers[slot]
    const patterns = this[list] as readonly string[]
    for (let index = 0; index < patterns.length; index++) {
      matchers[index] ??= compile(this.kind, patterns[index] as string, reading, ignoreCase)
      for (const name of names) if ((matchers[index] as Matcher)(name)) return index
    }
    return -1
  }
}

/** Patterns are normalised (NFC) as names are: the folder that a relative pattern was resolved in may not have been. */
function compile(kind: string, pattern: string, reading: Reading, ignoreCase: boolean): Matcher {
  if (!ignoreCase) return kindOf(kind).matcher(composeAs(kind, pattern), reading)
  const fold = reading === 'broad' ? foldFileName : lowerCase
  const matcher = kindOf(kind).matcher(fold(composeAs(kind, pattern)), reading)
  return (name) => matcher(fold(name))
}

/** An allow folds case only as far as role matching does: `audıtor` is another type than `auditor`. */
const lowerCase = (text: string): string => text.toLowerCase()

const test = (condition: Condition, access: Access): boolean | undefined =>
  testCondition(condition, isFactName(condition[0]) ? access.facts : access.attributes)

/** `[scopes, kind, patterns, except, where, capability]`, without the empty fields at the end. */
export function packRule({ scopes, kind, patterns, except = [], where = [], capability }: Rule): unknown[] {
  const length = capability !== undefined ? 6 : where.length > 0 ? 5 : except.length > 0 ? 4 : 3
  return [scopes, kind, patterns, except, where, capability].slice(0, length)
}

export function unpackRule(packed: unknown): LinkRule {
  if (!Array.isArray(packed) || packed.length > 6) throw malformed('A rule must be a list of 3 to 6 items')
  const [scopes, kind, patterns, except = [], where = [], capability] = packed as unknown[]
  if (typeof kind !== 'string' || !isKindName(kind)) throw malformed('A rule has a bad kind')
  if (!isScopeMask(scopes, kind)) throw malformed(`A ${kind}: rule has bad scopes`)
  if (!isFilledList(patterns) || !arePatterns(patterns, kind) || !arePatterns(except, kind)) {
    throw malformed(`A ${kind}: rule has a pattern that is empty, too long or not canonical`)
  }
  if (!Array.isArray(where) || where.length > LIMITS.conditions || !where.every(isCondition)) {
    throw malformed(`A ${kind}: rule has a bad condition, or more than ${LIMITS.conditions}`)
  }
  if (packed.length === 6 ? !isLabelText(capability) : !isFilledList(packed.at(-1))) {
    throw malformed(`A ${kind}: rule ends in an empty or bad field`)
  }
  return new LinkRule({
    scopes,
    kind,
    patterns,
    except: except.length > 0 ? except : undefined,
    where: where.length > 0 ? where : undefined,
    capability: capability as string | undefined,
  })
}

const isScopeMask = (mask: unknown, kind: string): mask is number =>
  isNameKind(kind) ? mask === SCOPE_BITS.hold : typeof mask === 'number' && mask > 0 && (mask & EVERY_SCOPE) === mask

function arePatterns(list: unknown, kindName: string): list is string[] {
  if (!Array.isArray(list)) return false
  const kind = kindOf(kindName)
  for (const pattern of list) {
    if (typeof pattern !== 'string' || pattern.length > LIMITS.patternCharacters || !kind.isPattern(pattern))
      return false
  }
  return true
}
