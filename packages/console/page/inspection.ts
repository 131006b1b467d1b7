import type { Trust } from '../../core/crypto/trust.js'
import type { Decision } from '../../core/decision.js'
import { toSeconds } from '../../core/duration.js'
import { attempt, invalidInput } from '../../core/errors.js'
import { inspect } from '../../core/format/chain.js'
import { type Form, splitToken } from '../../core/format/token-text.js'
import type { Context } from '../../core/rules/claim.js'
import { EffectiveRights } from '../../core/verify/effective-rights.js'
import { RevocationSet } from '../../core/verify/revocations.js'
import { type AccessRequest, Verifier } from '../../core/verify/verifier.js'
import { type UsableRights, usableRights } from '../../guard/display.js'
import { type LinkView, viewOfLinks } from '../chain-view.js'
import { objectIn } from './text.js'

export const BLANK = { token: '', trust: '', request: '', audience: '', context: '', revoked: '', time: '' }
export type Pasted = typeof BLANK

/** As the format's vectors state it. */
interface Revoked {
  readonly links?: readonly string[]
  readonly keys?: readonly string[]
  readonly claims?: Readonly<Record<string, readonly string[]>>
}

interface Inspection {
  readonly now: number
  /** Absent if the text decodes, and there are no keys to check it with. */
  readonly decision: Decision | undefined
  readonly isOfCall: boolean
  readonly form: Form | undefined
  readonly links: readonly LinkView[]
  /** Only for a chain that verifies. */
  readonly rights: UsableRights | undefined
}

/** Throws if a field other than the token is wrong. What is wrong with the token is the decision. */
export function inspection(pasted: Pasted, present: number): Inspection {
  const now = pasted.time.trim() === '' ? present : timeIn(pasted.time.trim())
  const trust = objectIn<Trust>(pasted.trust, 'The JWKS')
  const request = objectIn<AccessRequest>(pasted.request, 'The call')
  const context = objectIn<Context>(pasted.context, 'The context')
  const revocations = revocationsOf(objectIn<Revoked>(pasted.revoked, 'What is revoked'))
  const audience = pasted.audience.trim() || undefined
  const verifier = new Verifier({ trust: trust ?? [], revocations, audience, clock: () => now * 1000 })
  const ofChain = verifier.verify(pasted.token)
  const decision = request === undefined ? ofChain : verifier.check(pasted.token, request, { context })
  // If it cannot be read, the verifier has said why.
  const chain = attempt(() => inspect(pasted.token))
  return {
    now,
    decision: trust === undefined && chain ? undefined : decision,
    isOfCall: request !== undefined,
    form: chain && splitToken(pasted.token).form,
    links: chain ? viewOfLinks(chain) : [],
    rights:
      chain && ofChain.authorized ? usableRights(EffectiveRights.ofUnverified(chain, revocations, now)) : undefined,
  }
}

function timeIn(text: string): number {
  const seconds = /^\d+$/.test(text) ? Number(text) : toSeconds(Date.parse(text))
  if (!Number.isNaN(new Date(seconds * 1000).getTime())) return seconds
  throw invalidInput(`"${text}" is not a time`, 'Write it like 2030-01-31T12:00Z, or as seconds since 1970.')
}

const isListOfText = (value: unknown): boolean =>
  Array.isArray(value) && value.every((item) => typeof item === 'string')

function revocationsOf({ links = [], keys = [], claims = {}, ...others }: Revoked = {}): RevocationSet {
  if (Object.keys(others).length > 0) throw invalidInput('What is revoked has only "links", "keys" and "claims"')
  if (claims?.constructor !== Object || ![links, keys, ...Object.values(claims)].every(isListOfText)) {
    const example = '{"links": ["ID"], "keys": ["KEY"], "claims": {"ID": ["scope:write"]}}'
    throw invalidInput('What is revoked must be lists of text', `Write it like ${example}`)
  }
  const revocations = new RevocationSet()
  for (const id of links) revocations.add(id)
  for (const key of keys) revocations.addKey(key)
  for (const [id, taken] of Object.entries(claims)) for (const claim of taken) revocations.addClaim(id, claim)
  return revocations
}
