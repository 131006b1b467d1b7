import { malformed } from './errors.js'
import { isKindName, kindOf } from './kinds/index.js'
import { type Access, isNameKind, SCOPE_BITS } from './rule.js'
import { splitResource } from './rule-text.js'

/** An access, checked and taken apart once for all the links that will be asked about it. */
export interface Target {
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

export function targetOf(access: Access, unconditional = false): Target {
  const { scope, resource, equivalents, aliases } = access
  const [kind, name] = splitResource(String(resource))
  if (!isKindName(kind)) throw malformed('A resource starts with its kind, as in file:/srv/a.ts')
  if (!Object.hasOwn(SCOPE_BITS, scope) || (scope === 'hold') !== isNameKind(kind)) {
    throw malformed(`"${scope}" is not a scope of ${kind}: resources`)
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

function nameIn(kind: string, resource: string): string {
  if (!resource.startsWith(`${kind}:`)) throw malformed('Every name of a resource must be of one kind')
  return canonical(kind, resource.slice(kind.length + 1))
}

/** Patterns are stored composed (NFC), so a name that looks the same is the same. */
function canonical(kind: string, name: string): string {
  const composed = /[^ -~]/.test(name) ? name.normalize() : name
  if (kindOf(kind).isCanonical(composed)) return composed
  const hint = kind === 'file' ? ': give an absolute path without "." or ".."' : ''
  throw malformed(`The ${kind}: resource is too long or not canonical${hint}`)
}

/** The access that asks whether a plain name, such as `capability:agent_spawn`, is held. */
export const holding = (name: string): Access => ({ scope: 'hold', resource: name })
