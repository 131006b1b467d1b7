// Makes roles from what agents did.

import { attempt } from '../core/errors.js'
import { isOutright, type Rule, scopesIn } from '../core/rules/rule.js'
import { formatRule, parseRule } from '../core/rules/rule-text.js'
import { grownBy, isFallbackRole, isPlainName, isSpellable, withTilde } from './addition.js'
import { withRoles } from './edit.js'
import { rulesFor, variedKinds } from './generalise.js'
import type { Policy, PolicyFile, Rights, Role } from './policy.js'
import { rightsOf } from './rights.js'
import { lineageOf, roleOfType } from './roles.js'
import { inputsOf } from './rule-input.js'
import { joinScopes, singleRules } from './rule-sets/algebra.js'
import { covers, isEverything } from './rule-sets/relative.js'
import type { RoleUsage } from './usage.js'
import { type RoleText, writtenRoles } from './written-roles.js'

interface Suggested {
  /** The new policy.yaml. */
  readonly text: string
  /** Accesses that no rule can name. */
  readonly unspellable: readonly string[]
  /** Kinds of access, as `ROLE: execute cmd`, that were too varied to list. The role keeps what it had of them. */
  readonly varied: readonly string[]
}

interface SuggestOptions {
  readonly home: string
  /** Only adds what was refused. */
  readonly add?: boolean | undefined
  /** Lists the varied kinds too. */
  readonly exact?: boolean | undefined
}

/** The policy with each role that was used cut, or grown, to what it did. Its denies and all else stay. */
export function suggestPolicy(
  policy: Policy,
  file: PolicyFile,
  used: ReadonlyMap<string, RoleUsage>,
  options: SuggestOptions,
): Suggested {
  const writer = new RoleWriter({ ...policy, ceilings: [] }, used, options)
  const written = writtenRoles(file).whole
  const roles = [...used].flatMap(([name, usage]) => {
    const former = policy.roles.find((role) => role.name === usage.was)
    // To cut the base of the other roles would be to cut them all.
    const keepsAll = options.add || !former || isFallbackRole(policy, former.name)
    const role = keepsAll ? writer.grown(name, usage, written.get(name)) : writer.cut(former, usage, written.get(name))
    return role ? [[name, role] as const] : []
  })
  return { text: withRoles(file, new Map(roles)), unspellable: [...writer.unspellable], varied: writer.varied }
}

class RoleWriter {
  readonly unspellable = new Set<string>()
  readonly varied: string[] = []
  readonly #policy: Policy
  readonly #used: ReadonlyMap<string, RoleUsage>
  readonly #options: SuggestOptions

  constructor(policy: Policy, used: ReadonlyMap<string, RoleUsage>, options: SuggestOptions) {
    this.#policy = policy
    this.#used = used
    this.#options = options
  }

  /** The role with what it was refused. A type that had only the fallback gets a role of its own. */
  grown(name: string, usage: RoleUsage, text: RoleText | undefined): RoleText | undefined {
    const held = this.#rightsOf(usage.was)
    const wanted = this.#beyond(singleRules(held.allow), usage.refused, usage).map(([access]) => access)
    const isNew = (role: string): boolean => this.#used.get(role)?.type !== undefined
    const delegates = [text?.delegates].flat().includes('*') ? [] : this.#delegatesOf(usage).filter(isNew)
    const more = filled({ delegates, claims: wanted.filter(isPlainName), allow: rulesFor(wanted.filter(isRule)) })
    if (usage.type === undefined) return Object.keys(more).length > 0 ? grownBy(text, more) : undefined
    if (!this.#needsRole(usage)) return undefined
    return { ...(usage.type !== name && { match: [usage.type] }), extends: usage.was, ...more }
  }

  /** The role with only what it did, on top of the harmless base. */
  cut(former: Role, usage: RoleUsage, { match, ttl, attributes, exceptions }: RoleText = {}): RoleText {
    const policy = this.#policy
    const lineage = lineageOf(policy, former)
    const base = policy.roles.find(
      (role) => isFallbackRole(policy, role.name) && (lineage.includes(role) || former.name === policy.main),
    )
    const inherited = base && lineage.includes(base) ? lineageOf(policy, base) : []
    const dropped = lineage.filter((role) => !inherited.includes(role))
    const { claims, allow } = this.#needed(former, usage, singleRules(this.#rightsOf(base?.name).allow))
    const context = dropped.flatMap((role) => Object.entries(role.context).map((pair) => `context:${pair.join(':')}`))
    return {
      description: `Suggested from ${usage.calls} calls`,
      ...{ match, ttl, attributes, exceptions },
      // The base's denies are for sub-agents.
      ...(base && (inherited.length > 0 ? { extends: base.name } : { allow_like: base.name })),
      ...filled({
        delegates: this.#delegatesOf(usage),
        claims: [...claims, ...context],
        allow,
        deny: dropped.flatMap((role) => role.deny.flatMap(inputsOf)),
      }),
    }
  }

  #needed(former: Role, usage: RoleUsage, base: readonly Rule[]): Required<Pick<RoleText, 'claims' | 'allow'>> {
    const held = singleRules(this.#rightsOf(former.name).allow)
    const permitted = this.#beyond(base, usage.permitted, usage)
    // The log names `node --version` as `node`. A role that held only the former must not get the latter.
    const cutShort = permitted.filter(([access]) => access.startsWith('execute cmd:') && !gives(held, access, true))
    const done = [...permitted.filter((each) => !cutShort.includes(each)), ...this.#beyond(base, usage.refused, usage)]
    const varied = this.#variedKinds(done, usage.calls, held)
    const isWanted = (rule: Rule): boolean =>
      varied.includes(headOf(rule)) ||
      (rule.kind === 'cmd' && cutShort.some(([access]) => covers(parseRule(access), rule)))
    const shell = varied.includes('execute cmd') ? this.#shellCapability(held) : []
    const kept = held.filter((rule) => isWanted(rule) && !hasRule(base, rule)).map(writingInProjectOnly)
    this.varied.push(
      ...[...new Set(kept.map(headOf))].flatMap((head) => (varied.includes(head) ? `${former.name}: ${head}` : [])),
    )
    const isKept = (access: string): boolean => gives([...kept, ...shell], access, !usage.refused.has(access))
    const rest = done.map(([access]) => access).filter((access) => !isKept(access))
    return {
      claims: [...(shell.length > 0 ? [`capability:${SHELL}`] : []), ...rest.filter(isPlainName).sort()],
      allow: [
        ...joinScopes(kept.filter((rule) => !hasRule(shell, rule))).flatMap(inputsOf),
        ...rulesFor(rest.filter(isRule)),
      ],
    }
  }

  /** A role that goes on running any command goes on needing any variable, any page, and all of the project. */
  #variedKinds(done: readonly (readonly [string, number])[], calls: number, held: readonly Rule[]): string[] {
    const varied = this.#options.exact ? [] : variedKinds(done, calls)
    const runsAny = varied.includes('execute cmd') && gives(held, 'execute cmd:*')
    return runsAny ? [...varied, 'write env', 'read url', 'write file'] : varied
  }

  /** The rules of the capability to run commands, if the role held all of them. */
  #shellCapability(held: readonly Rule[]): Rule[] {
    const rules = singleRules(this.#policy.capabilities.filter(({ capability }) => capability === SHELL))
    const isHeld = (rule: Rule): boolean =>
      hasRule(held, rule) || gives(held, formatRule({ ...rule, except: undefined }).join())
    return rules.every(isHeld) ? rules : []
  }

  /** The accesses that neither these rules nor delegating give, with their counts. */
  #beyond(rules: readonly Rule[], counts: ReadonlyMap<string, number>, { delegates }: RoleUsage): [string, number][] {
    const spawnsDelegate = (access: string): boolean => {
      const type = /^execute agents:(.*)/s.exec(access)?.[1]
      const isOf = (role: string): boolean =>
        type === this.#used.get(role)?.type || roleOfType(this.#policy, type as string) === role
      return type !== undefined && [...delegates].some(isOf)
    }
    return [...counts].flatMap(([logged, count]) => {
      const access = withTilde(logged, this.#options.home)
      if (spawnsDelegate(access) || attempt(() => gives(rules, access))) return []
      if (isSpellable(logged)) return [[access, count]]
      this.unspellable.add(logged)
      return []
    })
  }

  #delegatesOf({ delegates }: RoleUsage): string[] {
    const nameOf = (role: string): string => {
      const usage = this.#used.get(role)
      return usage && !this.#needsRole(usage) ? (usage.was as string) : role
    }
    return [...delegates].map(nameOf).sort()
  }

  /** A type that did no more than the fallback allows can go on with that. */
  #needsRole({ type, was, refused, delegates }: RoleUsage): boolean {
    return type === undefined || was === undefined || refused.size + delegates.size > 0
  }

  #rightsOf(role: string | undefined): Rights {
    return rightsOf(this.#policy, { id: '', role, attributes: {} })
  }
}

const SHELL = 'bash_execute'

/** However varied the work, what it wrote outside the project is listed. */
const writingInProjectOnly = (rule: Rule): Rule =>
  headOf(rule) === 'write file' && isEverything(rule) ? { ...rule, patterns: ['**'] } : rule

const hasRule = (rules: readonly Rule[], rule: Rule): boolean =>
  rules.some((other) => formatRule(other).join() === formatRule(rule).join())

const isRule = (access: string): boolean => !isPlainName(access)
const headOf = ({ scopes, kind }: Rule): string => `${scopesIn(scopes).join()} ${kind}`

const filled = (lists: Record<string, unknown[]>): RoleText =>
  Object.fromEntries(Object.entries(lists).flatMap(([key, items]) => (items[0] ? [[key, [...new Set(items)]]] : [])))

/** A rule with exceptions or conditions counts only for an access that is known to have passed them. */
function gives(singles: readonly Rule[], access: string, hasPassed = false): boolean {
  if (isPlainName(access)) return singles.some(({ kind, patterns }) => `${kind}:${patterns[0]}` === access)
  const wanted = parseRule(access)
  const isWhole = (rule: Rule): boolean => hasPassed || isOutright(rule)
  return singles.some((rule) => headOf(rule) === headOf(wanted) && isWhole(rule) && covers(rule, wanted))
}
