// Who may trade an OpenID Connect token for a capchain token, and for which role.
import { globFromText, nameMatcher } from '../core/glob.js'
import type { Value } from '../core/rules/condition.js'

export interface IdentityProvider {
  readonly issuer: string
  /** The client ids whose ID tokens are taken. */
  readonly audiences: readonly string[]
  readonly roles: readonly PersonRole[]
}

export interface PersonRole {
  readonly role: string
  /** Each claim must have one of its values. Text may hold `*`. */
  readonly when: readonly (readonly [claim: string, values: readonly Value[]])[]
  /** Seconds, as is `per`. */
  readonly ttl?: number | undefined
  readonly maxUses?: number | undefined
  readonly per?: number | undefined
}

type Claims = Readonly<Record<string, unknown>>

/** People can type these themselves, so they count only if the issuer says that it has checked them. */
const NEEDS_VERIFYING = ['email', 'phone_number']

/** The entries that an ID token's claims meet, in the policy's order. */
export const rolesFor = ({ roles }: IdentityProvider, claims: Claims): PersonRole[] =>
  roles.filter(({ when }) => when.every(([name, wanted]) => valuesOf(claims, name).some(isAmong(wanted))))

/** What got a person their role. It is kept so that an edited policy can be asked again. */
export interface Admission {
  readonly clients: readonly string[]
  /** Only the values that the policy asked for. */
  readonly matched: readonly (readonly [claim: string, value: unknown])[]
}

export const matchedFor = ({ roles }: IdentityProvider, role: string, claims: Claims): Admission['matched'] =>
  roles
    .flatMap((entry) => (entry.role === role ? entry.when : []))
    .flatMap(([name, wanted]) =>
      valuesOf(claims, name)
        .filter(isAmong(wanted))
        .map((value) => [name, value] as const),
    )

export function stillAdmits(
  provider: IdentityProvider,
  role: string | undefined,
  { clients, matched }: Admission,
): boolean {
  const holds = ([name, wanted]: PersonRole['when'][number]): boolean =>
    matched.some(([claim, value]) => claim === name && isAmong(wanted)(value))
  return (
    clients.every((client) => provider.audiences.includes(client)) &&
    provider.roles.some((entry) => entry.role === role && entry.when.every(holds))
  )
}

const isAmong = (wanted: readonly Value[]) => (value: unknown) =>
  wanted.some((one) =>
    typeof one === 'string' && typeof value === 'string' ? nameMatcher(globFromText(one))(value) : one === value,
  )

/** A name with dots is a claim's own, such as a URL, or else a path into one. */
function valuesOf(claims: Claims, name: string): unknown[] {
  if (NEEDS_VERIFYING.includes(name) && claims[`${name}_verified`] !== true) return []
  return [fieldOf(claims, name) ?? name.split('.').reduce(fieldOf, claims)].flat()
}

const fieldOf = (value: unknown, name: string): unknown =>
  typeof value === 'object' && value !== null && Object.hasOwn(value, name) ? (value as Claims)[name] : undefined
