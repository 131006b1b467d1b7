import { globToText } from '../core/glob.js'
import { LIMITS } from '../core/limits.js'
import { distinct } from '../core/lists.js'
import { LinkRule } from '../core/rules/link-rule.js'
import { type Rule, SCOPE_BITS } from '../core/rules/rule.js'
import { formatRule } from '../core/rules/rule-text.js'
import { samplesOf } from '../core/rules/samples.js'
import type { CanonicalAccess } from '../core/rules/target.js'
import { checkConditions, checkNames } from './check-names.js'
import { loadPolicy } from './compile.js'
import { isPreset } from './includes.js'
import type { Policy, PolicyFile, Rights, Role } from './policy.js'
import { rightsOf } from './rights.js'
import type { Problem, Site } from './source.js'

/** Makes file patterns absolute, as the guard does when it mints. */
type Anchor = (rules: readonly Rule[]) => Rule[]

/** Every mistake in a policy, in the order of its files and lines. */
export const checkPolicy = (files: readonly PolicyFile[], anchor: Anchor): Problem[] =>
  examinePolicy(files, anchor).problems

/** As `checkPolicy`, with the names of the files that were read. */
export function examinePolicy(files: readonly PolicyFile[], anchor: Anchor): { problems: Problem[]; names: string[] } {
  const problems: Problem[] = []
  const loaded = loadPolicy(files, problems)
  if (loaded) {
    const siteOf = (compiled: object): Site => loaded.origins.get(compiled) as Site
    checkNames(loaded.policy, siteOf)
    checkConditions(loaded.policy, siteOf)
    new RoleCheck(loaded.policy, siteOf, anchor).run()
  }
  const names = [...new Set(loaded?.policy.source.files ?? files.map(({ name }) => name))]
  const order = ({ file }: Problem): number => (names.includes(file) ? names.indexOf(file) : names.length)
  return { names, problems: distinct(problems).sort((a, b) => order(a) - order(b) || a.line - b.line) }
}

interface Holder {
  readonly role: Role
  readonly rights: Rights
  readonly allow: readonly LinkRule[]
  /** With the policy's own. */
  readonly deny: readonly LinkRule[]
}

/** Finds what a role lists and can never get. */
class RoleCheck {
  readonly #policy: Policy
  readonly #siteOf: (compiled: object) => Site
  readonly #anchor: Anchor
  readonly #holders: Holder[] = []

  constructor(policy: Policy, siteOf: (compiled: object) => Site, anchor: Anchor) {
    this.#policy = policy
    this.#siteOf = siteOf
    this.#anchor = anchor
  }

  run(): void {
    for (const role of this.#policy.roles) {
      const rights = this.#siteOf(role).attempt(() =>
        rightsOf(this.#policy, { id: '', role: role.name, attributes: {} }),
      )
      if (!rights) continue
      const deny = this.#ready([...this.#policy.deny, ...rights.deny])
      this.#holders.push({ role, rights, allow: this.#ready(rights.allow), deny })
    }
    for (const holder of this.#holders) {
      this.#checkSize(holder)
      // To deny what a preset allows, or to leave one of its roles unused, is no mistake.
      const isOwn = (part: object): boolean => !isPreset(this.#siteOf(part).fileName)
      if (!isOwn(holder.role)) continue
      this.#checkTypes(holder.role)
      const spawners = this.#spawnersOf(holder.role)
      for (const rule of holder.role.allow.filter(isOwn)) this.#checkRule(rule, holder, spawners)
    }
  }

  #ready(rules: readonly Rule[]): LinkRule[] {
    return this.#anchor(rules).map((rule) => new LinkRule(rule))
  }

  #checkSize({ role, rights, deny }: Holder): void {
    const rules = [...rights.allow, ...rights.handsOn, ...deny]
    const size = rules.reduce((sum, rule) => sum + rule.patterns.length + (rule.except?.length ?? 0), 0)
    if (size <= LIMITS.patterns) return
    const message = `"${role.name}" has ${size} patterns with its delegates', and a token holds ${LIMITS.patterns}`
    this.#siteOf(role).flag(message, 'Use fewer, wider rules, or fewer delegates.')
  }

  #checkTypes(role: Role): void {
    for (const type of role.match) {
      const isSame = (other: string): boolean => other.toLowerCase() === type.toLowerCase()
      const first = this.#policy.roles.find(({ match }) => match.some(isSame)) as Role
      if (first === role) continue
      const message = `The type "${globToText(type)}" never gets "${role.name}": "${first.name}" matches it first`
      this.#siteOf(role).at('match').flag(message, 'Take it out of one "match".')
    }
  }

  #spawnersOf(role: Role): Holder[] {
    if (role.name === this.#policy.main || role.match.length === 0) return []
    const types = samplesOf({ scopes: SCOPE_BITS.execute, kind: 'agents', patterns: role.match })
    const spawners = this.#holders.filter(
      (holder) => holder.role !== role && types.some(({ target }) => allows(holder, target) && !denyOf(holder, target)),
    )
    const isForPeople = this.#policy.people?.some(({ roles }) => roles.some((entry) => entry.role === role.name))
    if (
      spawners.length === 0 &&
      !isForPeople &&
      !this.#policy.roles.some((other) => other.extends.includes(role.name))
    ) {
      const hint = `To use it under a host, add it to the "delegates" of "${this.#policy.main}".`
      this.#siteOf(role).warn(`No role can spawn "${role.name}"`, hint)
    }
    return spawners
  }

  #checkRule(listed: Rule, holder: Holder, spawners: readonly Holder[]): void {
    const { name } = holder.role
    const rule = this.#ready([listed])[0] as LinkRule
    for (const { target } of samplesOf(rule)) {
      const never = `"${name}" can never get "${formatRule({ ...listed, scopes: target.bit })[0]}"`
      const gives = (parent: Holder): boolean =>
        (parent.rights.delegates.includes(name) || allows(parent, target)) && !isRuledOut(parent, rule, target)
      const [parent] = spawners
      if (isRuledOut(holder, rule, target)) {
        this.#siteOf(listed).flag(`${never}: a deny covers all of it`, 'Remove the rule, or give the deny an "except".')
      } else if (parent && !spawners.some(gives)) {
        const [why, hint] = isRuledOut(parent, rule, target)
          ? ['is denied it', 'A deny binds every agent below: leave the right out of "allow" instead.']
          : ['does not hold it', `Add "${name}" to the "delegates" of "${parent.role.name}".`]
        this.#siteOf(listed).flag(`${never}: "${parent.role.name}", which spawns it, ${why}`, hint)
      }
    }
  }
}

const allows = ({ allow }: Holder, target: CanonicalAccess): boolean => allow.some((rule) => rule.allows(target) >= 0)
const denyOf = ({ deny }: Holder, target: CanonicalAccess): LinkRule | undefined =>
  deny.find((rule) => rule.denies(target) >= 0)

/** Whether a deny covers the sample of an allow, with no exception that leaves a part of that allow. */
function isRuledOut(holder: Holder, allow: LinkRule, sample: CanonicalAccess): boolean {
  const deny = denyOf(holder, sample)
  if (!deny) return false
  const excepted = samplesOf({ scopes: sample.bit, kind: deny.kind, patterns: deny.except ?? [] })
  return !excepted.some(({ target }) => allow.allows(target) >= 0)
}
