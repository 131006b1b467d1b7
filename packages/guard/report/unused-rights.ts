import { fileName } from '../../accesses/files/real-path.js'
import { kindOf } from '../../core/rules/kinds/index.js'
import { bindVariables, isNameKind, type Rule, SCOPE_BITS, type Scope } from '../../core/rules/rule.js'
import { formatRule, splitResource } from '../../core/rules/rule-text.js'
import type { Policy } from '../../policy/policy.js'
import { withCapabilities } from '../../policy/rights.js'
import { singleRules } from '../../policy/rule-sets/algebra.js'
import { intersection } from '../../policy/rule-sets/intersection.js'
import type { AgentRecord } from '../../store/agents.js'
import { rightsOfGrant } from '../agents/grant-rights.js'
import { absoluteRules } from '../agents/rule-paths.js'
import { gravityOf } from '../audit/gravity.js'
import type { Workspace } from '../workspace/workspace.js'

/** One rule with one scope and pattern, ready to be compared with the log. */
interface Given {
  readonly text: string
  /** Its scope and kind. */
  readonly sort: string
  readonly gravity: number
  readonly isUsedBy: (name: string) => boolean
}

/** Finds the rules that agents were given and that none of their calls needed. */
export class UnusedRights {
  readonly #workspace: Workspace
  readonly #policy: Policy
  readonly #root: string
  /** By the rules that they came from. Agents of one role share most of theirs. */
  readonly #given = new Map<string, Given[]>()

  constructor(workspace: Workspace, policy: Policy) {
    this.#workspace = workspace
    this.#policy = policy
    this.#root = fileName(workspace.location.root)
  }

  /** `used` are spelled as the log spells accesses. Gravest first. */
  of(agent: AgentRecord, used: Iterable<string>): string[] {
    const names = new Map<string, string[]>()
    for (const access of used) {
      const [sort, name] = this.#partsOf(access)
      if (!names.get(sort)?.push(name)) names.set(sort, [name])
    }
    const unused = this.#givenTo(agent).filter(({ sort, isUsedBy }) => !names.get(sort)?.some(isUsedBy))
    return [...new Set(unused.sort((a, b) => b.gravity - a.gravity).map(({ text }) => text))]
  }

  /** Its role's rules and its grants', as far as its task and those above it leave them. */
  #givenTo(agent: AgentRecord): Given[] {
    const { store, location } = this.#workspace
    const ready = (rules: readonly Rule[]): Rule[] =>
      absoluteRules(bindVariables(rules, agent.id, agent.task), location)
    const denies = ready([agent, ...store.agents.above(agent)].flatMap(({ deny }) => deny))
    const allows = store.grants
      .unexpired(agent.id, 0)
      .filter(({ terms }) => !terms.relay)
      .flatMap(({ terms }) => [
        ...rightsOfGrant(this.#policy, agent, terms).allow,
        ...withCapabilities(this.#policy, terms.allow),
      ])
    return ready(allows).flatMap((allow) =>
      this.#leftOf(
        allow,
        denies.filter(({ kind }) => kind === allow.kind),
      ),
    )
  }

  #leftOf(allow: Rule, denies: readonly Rule[]): Given[] {
    const key = JSON.stringify([allow, denies])
    const left = (): Rule[] =>
      denies.length > 0 ? intersection([[allow]], denies).parts.map(({ rule }) => rule) : singleRules([allow])
    const given =
      this.#given.get(key) ??
      left().map(({ scopes, kind, patterns }) => {
        const text = formatRule({ scopes, kind, patterns }).join().replace(` file:${this.#root}/`, ' file:')
        return { text, sort: `${scopes} ${kind}`, gravity: gravityOf(text), isUsedBy: useOf(kind, patterns.join()) }
      })
    this.#given.set(key, given)
    return given
  }

  #partsOf(access: string): [sort: string, name: string] {
    const isName = isNameKind(splitResource(access)[0])
    const scope = isName ? 'hold' : (access.slice(0, access.indexOf(' ')) as Scope)
    const [kind, name] = splitResource(isName ? access : access.slice(scope.length + 1))
    return [`${SCOPE_BITS[scope]} ${kind}`, kind === 'file' ? this.#absolute(name) : name]
  }

  #absolute(file: string): string {
    if (file.startsWith('/')) return file
    return file === '.' ? this.#root : `${this.#root}/${file}`
  }
}

/** The log has only a command's leading words, and only the top of a tree. A rule for anything in those may have been used. */
function useOf(kind: string, pattern: string): (name: string) => boolean {
  const [text, matches] = [kindOf(kind).textOf(pattern), kindOf(kind).matcher(pattern, 'broad')]
  // Agents run the same few commands.
  const known = new Map<string, boolean>()
  return (name) => {
    const isUsed =
      known.get(name) ?? (matches(name) || text.startsWith(name.endsWith('/**') ? name.slice(0, -2) : `${name} `))
    if (kind === 'cmd') known.set(name, isUsed)
    return isUsed
  }
}
