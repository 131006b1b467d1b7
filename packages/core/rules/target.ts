import { malformed } from '../errors.js'
import { composeAs, isKindName, kindOf } from './kinds/index.js'
import { type Access, isNameKind, SCOPE_BITS, SCOPES } from './rule.js'
import { splitResource } from './rule-text.js'

/** An access, checked and taken apart once for all the links that will be asked about it. */
export interface CanonicalAccess {
  readonly access: Access
  readonly bit: number
  readonly kind: string
  /** The names that an allow counts for, without the kind. */
  readonly names: readonly string[]
  /** Those and the aliases: the names that a deny holds for. */
  readonly everyName: readonly string[]
  readonly ignoreCase: boolean
  /** Asks whether some arguments could pass, as minting does. Never set for a real call. */
  readonly unconditional: boolean
}

export function canonicalAccess(access: Access, unconditional = false): CanonicalAccess {
  const { scope, resource, equivalents, aliases } = access
  const [kind, name] = splitResource(typeof resource === 'string' ? resource : '')
  if (!isKindName(kind)) throw malformed('A resource starts with its kind, as in file:/srv/a.ts')
  if (typeof scope !== 'string' || !Object.hasOwn(SCOPE_BITS, scope) || (scope === 'hold') !== isNameKind(kind)) {
    throw malformed(
      isNameKind(kind) ? `${kind}: names are claims, not resources` : `The scopes are ${SCOPES.join(', ')}`,
    )
  }
  const names = [canonical(kind, name)]
  for (const other of equivalents ?? []) names.push(nameIn(kind, other))
  const everyName = aliases ? [...names, ...aliases.map((other) => nameIn(kind, other))] : names
  return {
    access,
    bit: SCOPE_BITS[scope],
    kind,
    names,
    everyName,
    ignoreCase: access.ignoreCase === true,
    unconditional,
  }
}

/** An access as general as a pattern. It is never refused as malformed: any delegate may have written the pattern. */
export function sampleAccess(scope: Access['scope'], kind: string, pattern: string): CanonicalAccess {
  const names = [composeAs(kind, kindOf(kind).sample(pattern))]
  const access = { scope, resource: `${kind}:${names[0]}` }
  return { access, bit: SCOPE_BITS[scope], kind, names, everyName: names, ignoreCase: false, unconditional: true }
}

function nameIn(kind: string, resource: string): string {
  if (!resource.startsWith(`${kind}:`)) throw malformed('Every name of a resource must be of one kind')
  return canonical(kind, resource.slice(kind.length + 1))
}

/** A lone surrogate reaches a disk or a wire as another character, which a deny would not have seen. */
function canonical(kind: string, name: string): string {
  const composed = composeAs(kind, name)
  if (composed.isWellFormed() && kindOf(kind).isCanonical(composed)) return composed
  const hint = kind === 'file' ? ': give an absolute path without "." or ".."' : ''
  throw malformed(`The ${kind}: resource is too long or not canonical${hint}`)
}

/** The access that asks whether a claim, such as `capability:agent_spawn`, is held. */
export const claimAccess = (name: string): Access => ({ scope: 'hold', resource: name })
