import { parseDuration } from '../core/duration.js'
import { invalidInput } from '../core/errors.js'
import { nameMatcher } from '../core/glob.js'
import { LIMITS } from '../core/limits.js'
import { type Context, rightsOfClaims } from '../core/rules/claim.js'
import { plain } from '../core/rules/kinds/plain.js'
import type { Rule } from '../core/rules/rule.js'
import { hintFor } from './likely.js'
import { allowOf, denyOf, slipInAllow } from './meant-rule.js'
import { claimOf, conditionOf } from './parse.js'
import type { ConditionalGrant, Role, Values } from './policy.js'
import { DEFAULT_TTL_SECONDS, inFull } from './rights.js'
import type { GrantData, RoleData } from './schema.js'
import type { RuleData } from './shapes.js'
import type { Site } from './source.js'

/** Where each compiled rule, role, grant, condition and tool was written. */
export type Origins = Map<object, Site>

type RulesData = readonly RuleData[] | null | undefined

/** Turns the roles and grants of a policy into rules, and remembers where each came from. */
export class RightsCompiler {
  readonly origins: Origins = new Map()
  readonly #roleNames: readonly string[]
  readonly #main: string

  constructor(roleNames: readonly string[], main: string) {
    this.#roleNames = roleNames
    this.#main = main
  }

  note<T extends object>(compiled: T, site: Site): T {
    this.origins.set(compiled, site)
    return compiled
  }

  /** Rules that give rights. A slip in one gives too little, so the policy still loads. */
  allows(site: Site, key: string, data: RulesData, mark?: { capability: string }): Rule[] {
    return site.each(key, data, (item, at) => {
      const slip = slipInAllow(item)
      const rule = this.note({ ...allowOf(item), ...mark }, at)
      if (slip) at.flag(slip.message, slip.suggestion)
      return rule
    })
  }

  denies(site: Site, data: RulesData): Rule[] {
    return site.each('deny', data, (item, at) => this.note(denyOf(item), at))
  }

  /** A changed copy, which keeps the place of the original. */
  changed<T extends object>(original: T, changes: Partial<T>): T {
    return this.note({ ...original, ...changes }, this.origins.get(original) as Site)
  }

  role(name: string, data: RoleData, site: Site): Role {
    if (!/^[^\s*\\\p{Cc}]+$/u.test(name) || name.length > LIMITS.labelCharacters) {
      site.error(`"${name}" cannot be the name of a role`, 'Use one word, and put patterns of types under "match".')
    }
    const claimed = this.#claims(data, site)
    const claimedRoles = claimed.roles.flatMap((role) => site.at('claims').attempt(() => this.#known(role)) ?? [])
    const listed = <T>(key: 'match' | 'extends' | 'allow_like' | 'delegates', parse: (text: string) => T): T[] =>
      site.each(key, [data[key] ?? []].flat(), parse)
    const role: Role = {
      name,
      match: data.match == null ? [plain.patternOf(name)] : listed('match', plain.patternOf),
      extends: [...listed('extends', (text) => this.#known(text)), ...claimedRoles],
      allowLike: listed('allow_like', (text) => this.#known(text)),
      allow: [...claimed.allow, ...this.allows(site, 'allow', data.allow)],
      deny: this.denies(site, data.deny),
      exceptions: this.allows(site, 'exceptions', data.exceptions),
      context: claimed.context,
      ttl: site.at('ttl').attempt(() => parseDuration(data.ttl ?? DEFAULT_TTL_SECONDS)) ?? DEFAULT_TTL_SECONDS,
      delegates: listed('delegates', (text) => this.#delegates(text)).flat(),
      attributes: data.attributes ? statedValues(data.attributes, site.at('attributes')) : {},
    }
    return this.note(role, site)
  }

  /** The role with all that the included role of the same name has. */
  addTo(included: Role | undefined, name: string, data: RoleData, site: Site): Role {
    const own = this.role(name, data, site)
    if (!included) return own
    return this.changed(own, {
      match: [...new Set([...included.match, ...(data.match == null ? [] : own.match)])],
      extends: [...included.extends, ...own.extends],
      allowLike: [...(included.allowLike ?? []), ...(own.allowLike ?? [])],
      allow: [...included.allow, ...own.allow],
      deny: [...included.deny, ...own.deny],
      exceptions: [...(included.exceptions ?? []), ...(own.exceptions ?? [])],
      context: { ...included.context, ...own.context },
      ttl: data.ttl === undefined ? included.ttl : own.ttl,
      delegates: [...included.delegates, ...own.delegates],
      attributes: { ...included.attributes, ...own.attributes },
    })
  }

  /** A role in a file of its own: what it states replaces what policy.yaml gives the role, but for the denies. */
  takeOver(base: Role | undefined, name: string, data: RoleData, site: Site): Role {
    const own = this.role(name, data, site)
    if (!base) return own
    return this.changed(own, {
      match: data.match == null ? base.match : own.match,
      extends: data.extends == null ? [...base.extends, ...own.extends] : own.extends,
      allowLike: data.allow_like == null ? base.allowLike : own.allowLike,
      allow: data.claims === undefined && data.allow === undefined ? base.allow : own.allow,
      deny: [...base.deny, ...own.deny],
      exceptions: data.exceptions == null ? base.exceptions : own.exceptions,
      context: { ...base.context, ...own.context },
      ttl: data.ttl === undefined ? base.ttl : own.ttl,
      delegates: data.delegates == null ? base.delegates : own.delegates,
      attributes: data.attributes ? own.attributes : base.attributes,
    })
  }

  grant(data: GrantData, site: Site): ConditionalGrant {
    const { allow, roles, context } = this.#claims(data, site)
    if (roles.length > 0 || Object.keys(context).length > 0) {
      site.at('claims').error('A role or a context cannot depend on conditions', 'Put that claim in a role.')
    }
    const conditions = site.each('conditions', data.conditions, (text, at) => this.note(conditionOf(text), at))
    return this.note({ conditions, allow: [...allow, ...this.allows(site, 'allow', data.allow)] }, site)
  }

  #claims({ claims }: Pick<RoleData, 'claims'>, site: Site): { allow: Rule[]; context: Context; roles: string[] } {
    const valid = site.each('claims', claims, (text, at) => ({ text, claim: claimOf(text), at }))
    const texts = valid.map(({ text }) => text)
    const rights = site.at('claims').attempt(() => rightsOfClaims(texts)) ?? rightsOfClaims([])
    const hasScope = valid.some(({ claim }) => claim.kind === 'scope')
    const givers = valid.filter(({ claim }) => claim.kind !== 'role' && claim.kind !== 'context')
    // Each of these gives one rule, in order; but a resource gives none without a scope.
    const idle = givers.filter(({ claim }) => claim.kind === 'resource' && !hasScope)
    for (const { text, at } of idle) at.flag(`"${text}" gives nothing without a scope`, 'Add one, such as scope:read.')
    const sites = idle.length > 0 ? givers.filter(({ claim }) => claim.kind !== 'resource') : givers
    for (const [index, rule] of rights.allow.entries()) this.note(rule, sites[index]?.at ?? site)
    return rights
  }

  #known(name: string): string {
    if (this.#roleNames.includes(name)) return name
    throw invalidInput(`There is no role "${name}"`, hintFor(name, this.#roleNames, 'roles'))
  }

  /** A pattern never takes in the main role, whose rights are usually the widest. */
  #delegates(text: string): string[] {
    if (!text.includes('*')) return [this.#known(text)]
    const matches = nameMatcher(plain.patternOf(text))
    return this.#roleNames.filter((name) => name !== this.#main && matches(name))
  }
}

export const BUILT_IN_ATTRIBUTES = [
  ...['agent.id', 'agent.type', 'agent.role', 'task.id'],
  ...['resource.id', 'resource.kind', 'resource.name'],
  ...['environment.date', 'environment.time', 'environment.hour', 'environment.weekday'],
]

export function statedValues(data: ReadonlyMap<string, Values[string]>, site: Site, prefix?: string): Values {
  const values = inFull(Object.fromEntries(data), prefix === undefined ? undefined : [prefix])
  for (const name of BUILT_IN_ATTRIBUTES) if (name in values) site.error(`${name} is built in, and cannot be stated`)
  return values
}
