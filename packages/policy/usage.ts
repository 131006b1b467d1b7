import { splitResource } from '../core/rules/rule-text.js'
import { newRoleName } from './addition.js'
import { runsAnything } from './breadth.js'
import type { Policy } from './policy.js'
import { roleOfType } from './roles.js'

/** The part of an audit entry that says who did what. */
interface Deed {
  readonly event: string
  readonly decision: string
  readonly code?: string | undefined
  readonly dryRun?: boolean | undefined
  readonly agent?: string | undefined
  readonly role?: string | undefined
  readonly type?: string | undefined
  readonly task?: string | undefined
  /** Spelled as rules, or as plain names. */
  readonly accesses?: readonly string[] | undefined
  readonly refused?: readonly string[] | undefined
  readonly rechecked?: boolean | undefined
  readonly chain?: readonly { readonly agent: string }[] | undefined
}

export interface RoleUsage {
  /** The role that its agents had. */
  readonly was: string | undefined
  /** Set if the role is new: this type had only the fallback, which it must not widen for every other type. */
  readonly type: string | undefined
  /** In how many calls each access was permitted by the role, and in how many it was not. */
  readonly permitted: Map<string, number>
  readonly refused: Map<string, number>
  readonly delegates: Set<string>
  calls: number
}

/** What each role really did. It grows with the distinct agents and accesses, not with the length of the log. */
export class Usage {
  /** Calls that went ahead unenforced and that no grant would admit, by code. */
  readonly inadmissible = new Map<string, number>()
  readonly #policy: Policy
  readonly #countsRefusals: boolean
  readonly #roles = new Map<string, RoleUsage>()
  readonly #roleOfAgent = new Map<string, string>()
  readonly #parents = new Map<string, string>()

  /** `countsRefusals` takes in the calls that were stopped for want of a right, beside those that ran. */
  constructor(policy: Policy, countsRefusals = false) {
    this.#countsRefusals = countsRefusals
    this.#policy = policy
  }

  add(deed: Deed): void {
    const { event, decision, code = 'allowed', dryRun, agent, role, chain = [] } = deed
    if (agent === undefined) return
    const parent = chain.findLast((link) => link.agent !== agent)?.agent
    if (parent !== undefined) this.#parents.set(agent, parent)
    if (event === 'grant' && role !== undefined && !this.#roleOfAgent.has(agent)) this.#roleOfAgent.set(agent, role)
    if (event !== 'decision' || dryRun || deed.rechecked) return
    const ran = decision === 'allow'
    if (!ran && !(this.#countsRefusals && code === 'not_granted')) return
    if (code !== 'allowed' && code !== 'not_granted')
      this.inadmissible.set(code, (this.inadmissible.get(code) ?? 0) + 1)
    const name = this.#nameFor(deed)
    if (name === undefined) return
    this.#roleOfAgent.set(agent, name)
    const usage = this.#usageOf(name, role, name === role ? undefined : deed.type)
    usage.calls++
    if (code === 'denied_by_rule') return
    for (const access of deed.accesses ?? []) {
      // An entry of an earlier release does not say which of its accesses were refused.
      const refused =
        code === 'allowed' ? undefined : (deed.refused ?? [access]).find((each) => `${each} `.startsWith(`${access} `))
      // A program that runs anything is admitted only with the words that it was given.
      const spelled = impersonal(refused !== undefined && runsAnything(access) ? refused : access, deed)
      const counts = refused === undefined ? usage.permitted : usage.refused
      counts.set(spelled, (counts.get(spelled) ?? 0) + 1)
    }
  }

  /** By the role's name. */
  roles(): ReadonlyMap<string, RoleUsage> {
    for (const [agent, parent] of this.#parents) {
      const [child, above] = [this.#roleOfAgent.get(agent), this.#roleOfAgent.get(parent)]
      if (child === undefined || above === undefined || !this.#isKnown(child)) continue
      if (this.#isKnown(above)) this.#usageOf(above, above).delegates.add(child)
    }
    return this.#roles
  }

  #isKnown(name: string): boolean {
    return this.#roles.has(name) || this.#policy.roles.some((role) => role.name === name)
  }

  #usageOf(name: string, was: string | undefined, type?: string): RoleUsage {
    const usage = this.#roles.get(name) ?? {
      was,
      type,
      permitted: new Map(),
      refused: new Map(),
      delegates: new Set(),
      calls: 0,
    }
    this.#roles.set(name, usage)
    return usage
  }

  #nameFor({ role, type }: Deed): string | undefined {
    const { roles, main } = this.#policy
    const held = roles.find(({ name }) => name === role)
    const isFallback = role === undefined || (held?.match.includes('*') && !held.match.includes(type ?? '*'))
    if (!isFallback || role === main || type === undefined) return held?.name
    const current = roles.find(({ name }) => name === roleOfType(this.#policy, type))
    if (current && !current.match.includes('*')) return current.name
    return newRoleName(this.#policy, type)
  }
}

/** The same access as any agent of the role would make it. */
function impersonal(access: string, { agent, task }: Deed): string {
  const [head, name] = splitResource(access)
  if (head.endsWith(' memory') && name === agent) return `${head}:own`
  if (head.endsWith(' tasks') && name === task) return `${head}:assigned`
  if (!head.endsWith(' url')) return access
  // A local server gets another port on each run.
  const site = /^[^/]*\/\/[^/]*/.exec(name)?.[0].replace(/(?<=\/\/(?:localhost|127\.0\.0\.1)):\d+$/, ':*')
  return `${head}:${site ?? name}`
}
