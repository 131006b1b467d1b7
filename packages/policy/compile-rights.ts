import { parseDuration } from '../core/duration.js'
import { invalidInput } from '../core/errors.js'
import { LIMITS } from '../core/limits.js'
import { type Context, rightsOfClaims } from '../core/rules/claim.js'
import { nameMatcher } from '../core/rules/glob.js'
import { plain } from '../core/rules/kinds/plain.js'
import type { Rule } from '../core/rules/rule.js'
import { hintFor } from './likely.js'
import { claimOf, conditionOf, ruleOf } from './parse.js'
import type { ConditionalGrant, Role, Values } from './policy.js'
import { DEFAULT_TTL_SECONDS, inFull } from './rights.js'
import type { GrantData, RoleData } from './schema.js'
import type { RuleData } from './shapes.js'
import type { Site } from './source.js'

/** Where each compiled rule, role, grant, condition and tool was written. */
export type Origins = Map<object, Site>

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

  rules(site: Site, key: string, data: readonly RuleData[] | null | undefined, mark?: { capability: string }): Rule[] {
    return site.each(key, data, (item, at) => this.note({ ...ruleOf(item), ...mark }, at))
  }

  /** `base` is the role of the same name in policy.yaml, which a file of its own takes over. */
  role(name: string, data: RoleData, site: Site, base?: Role): Role {
    if (!/^[^\s*\\\p{Cc}]+$/u.test(name) || name.length > LIMITS.labelCharacters) {
      site.error(`"${name}" cannot be the name of a role`, 'Use one word, and put patterns of types under "match".')
    }
    const claimed = this.#claims(data, site)
    const claimedRoles = claimed.roles.flatMap((role) => site.at('claims').attempt(() => this.#known(role)) ?? [])
    const listed = <T>(key: 'match' | 'extends' | 'delegates', parse: (text: string) => T): T[] | undefined =>
      data[key] == null ? undefined : site.each(key, [data[key]].flat(), parse)
    const kept = data.claims === undefined && data.allow === undefined ? base : undefined
    const { ttl } = data
    const role: Role = {
      name,
      match: listed('match', plain.patternOf) ?? base?.match ?? [plain.patternOf(name)],
      extends: [...(listed('extends', (text) => this.#known(text)) ?? base?.extends ?? []), ...claimedRoles],
      allow: kept?.allow ?? [...claimed.allow, ...this.rules(site, 'allow', data.allow)],
      deny: [...(base?.deny ?? []), ...this.rules(site, 'deny', data.deny)],
      context: { ...base?.context, ...claimed.context },
      ttl: site.at('ttl').attempt(() => parseDuration(ttl ?? base?.ttl ?? DEFAULT_TTL_SECONDS)) ?? DEFAULT_TTL_SECONDS,
      delegates: listed('delegates', (text) => this.#delegates(text))?.flat() ?? base?.delegates ?? [],
      attributes: data.attributes ? statedValues(data.attributes, site.at('attributes')) : (base?.attributes ?? {}),
    }
    return this.note(role, site)
  }

  grant(data: GrantData, site: Site): ConditionalGrant {
    const { allow, roles, context } = this.#claims(data, site)
    if (roles.length > 0 || Object.keys(context).length > 0) {
      site.at('claims').error('A role or a context cannot depend on conditions', 'Put that claim in a role.')
    }
    const conditions = site.each('conditions', data.conditions, (text, at) => this.note(conditionOf(text), at))
    return this.note({ conditions, allow: [...allow, ...this.rules(site, 'allow', data.allow)] }, site)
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
