// A caller's authority in the terms of a sandbox's plan. Every answer comes from the authorizer.
import type { FileNames } from '../../accesses/files/file-names.js'
import { attempt } from '../../core/errors.js'
import { UNNAMED } from '../../core/glob.js'
import { packRule } from '../../core/rules/link-rule.js'
import type { Access, Rule } from '../../core/rules/rule.js'
import type { Policy } from '../../policy/policy.js'
import type { FileScope, Rights } from '../../sandbox/plan/plan.js'
import { checkEach } from '../authorize/authorize.js'
import { type ActiveToken, deniesOn } from '../authorize/principal.js'
import type { Requirement } from '../authorize/requirement.js'
import { isDenial } from '../authorize/result.js'
import type { CallState } from '../decide/call-state.js'

const asFile = (name: string): string => `file:${name}`

const asksAboutResource = ({ where = [] }: Rule): boolean => where.some(([name]) => name.startsWith('resource.'))

/** A condition's answer can change, either way, wherever the policy states attributes. These rules say to look there. */
const attributeBounds = ({ attributes }: Policy): Rule[] =>
  attributes.resources.map(({ kind, pattern }) => ({ scopes: 0, kind, patterns: [pattern], except: [pattern] }))

/** One answer holds for a whole folder or site, so a condition on the name gives nothing, and lifts no deny. */
function withoutNameFacts(requirement: Requirement): Requirement {
  if (requirement.type !== 'access') return requirement
  const stated = requirement.access.access
  const access: Access = Object.create(stated, {
    facts: { get: () => ({ ...stated.facts, 'resource.id': undefined, 'resource.name': undefined }) },
  })
  return { ...requirement, access: { ...requirement.access, access } }
}

/** A link's id is the hash of its rules. Conditions and revoked claims change the answers without changing that. */
function identityOf(
  { principal, query }: CallState,
  used: readonly ActiveToken[],
  rules: readonly Rule[],
): string | undefined {
  const hasCondition = ({ kind, where }: Rule): boolean => where !== undefined && (kind === 'file' || kind === 'url')
  if (rules.some(hasCondition) || principal.tokens.some(({ rights }) => rights.hasRevokedClaims)) return undefined
  const tokens = principal.tokens.map((token) => [used.includes(token), token.rights.chain.links.map(({ id }) => id)])
  const sideFolder = query.caller && 'host' in query.caller ? query.caller.host.sideFolder : undefined
  return JSON.stringify([tokens, principal.localDenies.map(packRule), principal.isMain, sideFolder])
}

/** `paidFor` are the tokens that the call is charged to. Another with a budget of its own is left out, as nothing counts its uses. */
export function rightsOf(state: CallState, paidFor: readonly ActiveToken[] = state.principal.tokens): Rights {
  const { principal: whole, policy } = state
  const resolver = state.resolver.afresh()
  const accounts = new Set(paidFor.flatMap(({ charges }) => charges.map(({ account }) => account)))
  const tokens = whole.tokens.filter(({ charges }) => charges.every(({ account }) => accounts.has(account)))
  const principal = { ...whole, tokens }
  const resolved = new Map<string, Requirement[]>()

  const folders = new Map<string, FileNames | undefined>()

  /** A name that stands for "any other" is never looked up on disk, where an agent could have put a symlink for it. */
  function unnamedIn(scope: FileScope, folder: string, below: string): Requirement[] {
    if (!folders.has(folder))
      folders.set(
        folder,
        attempt(() => resolver.names.filesOf({ path: folder || '/' })[0]),
      )
    const names = folders.get(folder)
    if (!names) return resolver.resolve({ need: 'path', scope, path: folder })
    const extended = (name: string): string => name.replace(/\/$/, '') + below
    const [real, aliases, equivalents] = [
      extended(names.real),
      names.aliases.map(extended),
      names.equivalents.map(extended),
    ]
    const protection = [real, ...aliases].map((name) => resolver.protection.of(scope, name)).find(Boolean)
    const others = { aliases: aliases.map(asFile), equivalents: equivalents.map(asFile), ignoreCase: names.ignoreCase }
    return resolver
      .resolve({ need: 'resource', scope, resource: asFile(real), ...others })
      .map((each) => (each.type === 'access' ? { ...each, protection } : each))
  }

  function resolve(scope: FileScope, resource: string): Requirement[] {
    if (!resource.startsWith('file:')) return resolver.resolve({ need: 'resource', scope, resource })
    const path = resource.slice('file:'.length)
    if (!path.includes(UNNAMED)) return resolver.resolve({ need: 'path', scope, path })
    const end = path.lastIndexOf('/', path.indexOf(UNNAMED))
    return unnamedIn(scope, path.slice(0, end), path.slice(end))
  }

  function requirementsOf(scope: FileScope, resource: string): Requirement[] {
    const known = resolved.get(scope + resource) ?? resolve(scope, resource)
    resolved.set(scope + resource, known)
    return hasResourceConditions ? known.map(withoutNameFacts) : known
  }

  const isRefused = (requirements: readonly Requirement[]): boolean => checkEach(principal, requirements).some(isDenial)
  const asDenyOnly = (each: Requirement): Requirement =>
    each.type === 'access' ? { ...each, check: 'specific-denies' } : each
  const denies = (['read', 'write'] as const).flatMap((scope) =>
    ['file', 'url'].flatMap((kind) => deniesOn(whole, scope, kind)),
  )
  const allow = tokens.flatMap(({ rights }) => rights.chain.links.flatMap(({ allow }) => allow))
  const hasResourceConditions = [...allow, ...denies].some(asksAboutResource)
  return {
    allow: [...allow, ...(hasResourceConditions ? attributeBounds(policy) : [])],
    deny: [...new Set(denies)],
    identity: identityOf(state, tokens, [...allow, ...denies]),
    protectedPaths: () => resolver.protection.paths,
    grants: (scope, resource) => !isRefused(requirementsOf(scope, resource)),
    forbids: (scope, resource) => isRefused(requirementsOf(scope, resource).map(asDenyOnly)),
  }
}
