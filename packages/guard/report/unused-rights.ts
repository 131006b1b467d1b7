import path from 'node:path'
import { fileName } from '../../accesses/files/real-path.js'
import type { Matcher } from '../../core/glob.js'
import { kindOf } from '../../core/rules/kinds/index.js'
import { bindVariables, isNameKind, type Rule, SCOPE_BITS, type Scope } from '../../core/rules/rule.js'
import { formatRule, splitResource } from '../../core/rules/rule-text.js'
import type { Policy } from '../../policy/policy.js'
import { withCapabilities } from '../../policy/rights.js'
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
  readonly pattern: string
  readonly matches: Matcher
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
    const unused = this.#givenTo(agent).filter((given) => !names.get(given.sort)?.some((name) => isUsedBy(given, name)))
    return [...new Set(unused.map(({ text }) => text))].sort((a, b) => gravityOf(b) - gravityOf(a))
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
    const given =
      this.#given.get(key) ??
      intersection([[allow]], denies).parts.map(({ rule: { scopes, kind, patterns } }) => ({
        text: formatRule({ scopes, kind, patterns }).join().replace(` file:${this.#root}/`, ' file:'),
        sort: `${scopes} ${kind}`,
        pattern: kindOf(kind).textOf(patterns.join()),
        matches: kindOf(kind).matcher(patterns.join(), 'broad'),
      }))
    this.#given.set(key, given)
    return given
  }

  #partsOf(access: string): [sort: string, name: string] {
    const isName = isNameKind(splitResource(access)[0])
    const scope = isName ? 'hold' : (access.slice(0, access.indexOf(' ')) as Scope)
    const [kind, name] = splitResource(isName ? access : access.slice(scope.length + 1))
    return [`${SCOPE_BITS[scope]} ${kind}`, kind === 'file' ? path.posix.resolve(this.#root, name) : name]
  }
}

/** The log has only a command's leading words, and only the top of a tree. A rule for anything in those may have been used. */
const isUsedBy = ({ pattern, matches }: Given, name: string): boolean =>
  matches(name) || pattern.startsWith(name.endsWith('/**') ? name.slice(0, -2) : `${name} `)
