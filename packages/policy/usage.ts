import { splitResource } from '../core/rules/rule-text.js'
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
  readonly chain?: readonly { readonly agent: string }[] | undefined
}

export interface RoleUsage {
  /** The role that its agents had. */
  readonly was: string | undefined
  /** Set if the role is new: this type had only the fallback, which it must not widen for every other type. */
  readonly type: string | undefined
  readonly accesses: Set<string>
  readonly delegates: Set<string>
  calls: number
}

/** What each role really did. It grows with the distinct agents and accesses, not with the length of the log. */
export class Usage {
  /** Calls that went ahead unenforced and that no grant would admit, by code. */
  readonly inadmissible = new Map<string, number>()
  readonly #policy: Policy
  readonly #roles = new Map<string, RoleUsage>()
  readonly #roleOfAgent = new Map<string, string>()
  readonly #parents = new Map<string, string>()

  constructor(policy: Policy) {
    this.#policy = policy
  }

  add(deed: Deed): void {
    const { event, decision, code = 'allowed', dryRun, agent, role, chain = [] } = deed
    if (agent === undefined) return
    const parent = chain.findLast((link) => link.agent !== agent)?.agent
    if (parent !== undefined) this.#parents.set(agent, parent)
    if (event === 'grant' && role !== undefined && !this.#roleOfAgent.has(agent)) this.#roleOfAgent.set(agent, role)
    if (event !== 'decision' || decision !== 'allow' || dryRun) return
    if (code !== 'allowed' && code !== 'not_granted')
      this.inadmissible.set(code, (this.inadmissible.get(code) ?? 0) + 1)
    const name = this.#nameFor(deed)
    if (name === undefined) return
    this.#roleOfAgent.set(agent, name)
    const usage = this.#usageOf(name, role, name === role ? undefined : deed.type)
    usage.calls++
    if (code !== 'denied_by_rule')
      for (const access of deed.accesses ?? []) usage.accesses.add(impersonal(access, deed))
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
    const usage = this.#roles.get(name) ?? { was, type, accesses: new Set(), delegates: new Set(), calls: 0 }
    this.#roles.set(name, usage)
    return usage
  }

  #nameFor({ role, type }: Deed): string | undefined {
    const { roles, main } = this.#policy
    const held = roles.find(({ name }) => name === role)
    const isFallback = role === undefined || (held?.match.includes('*') && !held.match.includes(type ?? '*'))
    if (!isFallback || role === main || type === undefined || /[*\\\p{Cc}]/u.test(type)) return held?.name
    const current = roles.find(({ name }) => name === roleOfType(this.#policy, type))
    if (current && !current.match.includes('*')) return current.name
    let name = type.replace(/\s+/g, '-')
    while (roles.some((other) => other.name === name)) name += '-agent'
    return name
  }
}

/** The same access as any agent of the role would make it. */
function impersonal(access: string, { agent, task }: Deed): string {
  const [head, name] = splitResource(access)
  if (head.endsWith(' memory') && name === agent) return `${head}:own`
  if (head.endsWith(' tasks') && name === task) return `${head}:assigned`
  return head.endsWith(' url') ? `${head}:${/^[^/]*\/\/[^/]*/.exec(name)?.[0] ?? name}` : access
}
