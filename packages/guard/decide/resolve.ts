import path from 'node:path'
import { FileNamer } from '../../accesses/files/file-names.js'
import { Protection } from '../../accesses/files/protection.js'
import { nativePath, statOf } from '../../accesses/files/real-path.js'
import type { Need, PathNeed, ResourceNeed } from '../../accesses/need.js'
import { refusalOf } from '../../core/decision.js'
import { CapchainError } from '../../core/errors.js'
import type { Access } from '../../core/rules/rule.js'
import { type CanonicalAccess, canonicalAccess, claimAccess } from '../../core/rules/target.js'
import { factsOf } from '../../policy/facts.js'
import type { Policy } from '../../policy/policy.js'
import type { Principal } from '../authorize/principal.js'
import type { AccessRequirement, Requirement } from '../authorize/requirement.js'
import type { Workspace } from '../workspace/workspace.js'
import type { AnyCall } from './call.js'
import { canOnlyRead } from './readers.js'
import { resolveTree } from './tree.js'

export const unmeetable = (error: unknown): Requirement => ({ type: 'unmeetable', cause: refusalOf(error) })

/** Turns one call's needs into requirements. All that a decision reads of the project's files is read here. */
export class NeedResolver {
  readonly names: FileNamer
  readonly protection: Protection
  /** A walk keeps only the entries that could change this principal's answer. */
  readonly principal: Principal
  /** Another for the same call, which has read nothing of the disk yet. */
  readonly afresh: () => NeedResolver
  readonly #root: string
  readonly #policy: Policy
  readonly #statedFacts: AnyCall['facts']
  readonly #time: number

  constructor(workspace: Workspace, policy: Policy, call: AnyCall, principal: Principal) {
    const { location } = workspace
    const { caller, cwd = location.root, env } = call
    this.names = new FileNamer(location.root, cwd)
    this.protection = new Protection(
      { ...location, policyFiles: policy.source.files },
      env,
      caller && 'host' in caller ? caller.host.sideFolder : undefined,
    )
    this.principal = principal
    this.afresh = () => new NeedResolver(workspace, policy, call, principal)
    this.#root = location.root
    this.#policy = policy
    this.#statedFacts = call.facts
    this.#time = workspace.clock()
  }

  /** A need that cannot be resolved becomes a requirement that cannot be met. */
  resolve(need: Need): Requirement[] {
    try {
      return this.#resolve(need)
    } catch (error) {
      return [unmeetable(error)]
    }
  }

  #resolve(need: Need): Requirement[] {
    switch (need.need) {
      case 'resource':
        return [this.#resource(need)]
      case 'path':
        return need.namesOnly && statOf(need.path)?.isFile() ? [this.#name(need)] : this.#path(need)
      case 'tree':
        return resolveTree(need, this)
      case 'claims':
        return [{ type: 'claims', claims: need.claims.map((claim) => this.#granted(claimAccess(claim), claim)) }]
      case 'unknown': {
        const { scope, kind, partly, what, advice } = need
        if (need.onlyForReaders && !canOnlyRead(this.principal, this.#root)) return []
        return [{ type: 'unknown', scope, kind, what, advice, partly: partly && this.#resource({ ...partly, scope }) }]
      }
      case 'either': {
        const [first, ...others] = need.options
        return [{ type: 'either', options: [this.resolve(first), ...others.map((other) => this.resolve(other))] }]
      }
      case 'protected':
        return [unmeetable(new CapchainError('protected', need.reason, need.advice))]
      default:
        throw new CapchainError('malformed', 'A need of the call is of no known kind')
    }
  }

  #resource(need: Omit<ResourceNeed, 'need'>): AccessRequirement {
    const { scope, resource, label = resource, aliases, equivalents, attributes, ignoreCase, denyOnly } = need
    const requirement = this.#granted({ scope, resource, aliases, equivalents, attributes, ignoreCase }, label)
    // A task's `only` does limit the tools that need no grant.
    return denyOnly
      ? { ...requirement, check: resource.startsWith('tool:') ? 'denies' : 'specific-denies' }
      : requirement
  }

  /** A file's name is known to whoever may read its folder. */
  #name(need: PathNeed): Requirement {
    return { type: 'either', options: [this.#path(need), this.#path({ ...need, path: path.dirname(need.path) })] }
  }

  #path(need: PathNeed): AccessRequirement[] {
    const { scope, attributes, noFollow } = need
    const files = this.names.filesOf(need).filter(({ real }) => noFollow || real !== '/dev/null')
    return files.map(({ real, aliases, equivalents, ignoreCase }) => {
      const others = { aliases: aliases.map(asFile), equivalents: equivalents.map(asFile) }
      const name = asFile(this.names.shortName(equivalents[0] ?? real))
      const protections = [real, ...aliases]
        .flatMap((each) => this.protection.of(scope, each) ?? [])
        .filter(({ mainMay, onlyFiles }) => !(this.principal.isMain && (mainMay || (onlyFiles && need.makesFolder))))
      return {
        ...this.#granted({ scope, resource: asFile(real), ...others, attributes, ignoreCase }, name),
        check: checkOf(need, real),
        protection: protections.find(({ promptable }) => !promptable) ?? protections[0],
      }
    })
  }

  #granted(access: Access, name: string): AccessRequirement {
    return { type: 'access', access: this.#withFacts(access), check: 'grant', name }
  }

  /** Few rules have conditions, so the facts are worked out only when one asks. */
  #withFacts(access: Access): CanonicalAccess {
    const [policy, stated, time] = [this.#policy, this.#statedFacts, this.#time]
    return canonicalAccess({
      ...access,
      get facts() {
        return { ...factsOf(policy, access.equivalents?.[0] ?? access.resource, time), ...stated }
      },
    })
  }
}

const asFile = (name: string): string => `file:${name}`

/** Any word given to an unknown program may be a path. A task's `only` applies just to one that names a file. */
function checkOf({ denyOnly, protectedOnly }: PathNeed, real: string): AccessRequirement['check'] {
  if (protectedOnly) return 'none'
  if (!denyOnly) return 'grant'
  return statOf(nativePath(real))?.isFile() ? 'denies' : 'specific-denies'
}
