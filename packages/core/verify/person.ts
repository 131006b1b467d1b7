// A person's root link is valid from their sign-in. Revoking them ends every chain from a sign-in up to some time, and is
// listed as a claim at the person's id, so that every store, list and follower carries it as it does any other.
import { sha256Hex } from '../bytes.js'
import { invalidInput } from '../errors.js'
import type { Chain } from '../format/chain.js'
import { isPerson, type Person } from '../format/link.js'
import type { RevocationEntry } from '../format/revocation-entry.js'
import { CLOCK_SKEW_SECONDS } from '../limits.js'
import { oncePer } from '../once-per.js'
import type { Revocations } from './revocations.js'

/** No claim or rule is spelled like this, so none can be revoked in its place. */
const SIGNED_IN_BY = /^signed-in-by=(\d{1,12})$/

/** Shaped like a link's id, and never one: what a link signs does not start with this text. */
export const personId = oncePer(({ issuer, subject }: Person) => sha256Hex(`capchain person\n${issuer}\n${subject}`))

export const isSamePerson = (a: Person | undefined, b: Person | undefined): boolean =>
  a?.issuer === b?.issuer && a?.subject === b?.subject

export const formatPerson = ({ issuer, subject }: Person): string => `${subject} at ${issuer}`

/** Revokes the sign-ins of the person with this id, up to `time` in seconds. */
export const personEntry = (id: string, time: number): RevocationEntry => ({
  kind: 'claim',
  target: id,
  claim: `signed-in-by=${time}`,
})

/** Revokes all of a person's sign-ins so far, and those at an issuer whose clock is a little ahead. */
export function entryForPerson(person: Person, now: number): RevocationEntry {
  if (isPerson(person)) return personEntry(personId(person), now + CLOCK_SKEW_SECONDS)
  throw invalidInput('A person is { issuer, subject }, each text of 1 to 256 characters, on one line')
}

/** The time in a person's entry. Any other entry has none. */
export function cutoffOf({ claim = '' }: Pick<RevocationEntry, 'claim'>): number | undefined {
  const time = SIGNED_IN_BY.exec(claim)?.[1]
  return time === undefined ? undefined : Number(time)
}

/** The time up to which the person's sign-ins are revoked, if any are. */
export function revokedUntil(revocations: Revocations, person: Person): number | undefined {
  const times = revocations.claimsAt(personId(person))?.flatMap((claim) => cutoffOf({ claim }) ?? []) ?? []
  return times.length > 0 ? times.reduce((a, b) => Math.max(a, b)) : undefined
}

/** All by which a chain could be revoked. */
export const targetsIn = ({ links, person }: Chain): string[] => [
  ...links.flatMap(({ id, signer, holder }) => [id, signer, holder]),
  ...(person ? [personId(person)] : []),
]
