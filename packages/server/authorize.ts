import type { Trust } from '../core/crypto/trust.js'
import { type Decision, refusalOf } from '../core/decision.js'
import type { Clock } from '../core/duration.js'
import { inspect } from '../core/format/chain.js'
import type { RevocationEntry } from '../core/format/revocation-entry.js'
import type { Charge, Ledger } from '../core/verify/ledger.js'
import { RevocationSet } from '../core/verify/revocations.js'
import { type AccessRequest, Verifier } from '../core/verify/verifier.js'
import type { ServiceStore } from '../store/service-store.js'
import type { AuthorizeBody } from './api.js'

/** The verifier decides. It cannot wait, so the store is read before it and charged after it. */
export async function authorize(
  store: ServiceStore,
  trust: Trust,
  clock: Clock,
  question: AuthorizeBody,
): Promise<Decision> {
  const { presentation, audience, request, context, facts } = question
  try {
    const chain = inspect(presentation)
    const targets = [chain.root.signer, ...chain.links.flatMap(({ id, holder }) => [id, holder])]
    const revocations = setOf(await store.lookUp(targets))
    const due: Charge[] = []
    const ledger: Ledger = { spend: (charges) => void due.push(...charges) }
    const verifier = new Verifier({ trust, revocations, ledger, clock, audience, requirePresentation: true })
    const decision = verifier.check(presentation, request as AccessRequest, { context, facts })
    if (decision.authorized) await store.spend(due, chain)
    return decision
  } catch (error) {
    return refusalOf(error)
  }
}

function setOf(entries: readonly RevocationEntry[]): RevocationSet {
  const set = new RevocationSet()
  for (const { kind, target, claim } of entries) {
    if (kind === 'link') set.add(target)
    else if (kind === 'key') set.addKey(target)
    else set.addClaim(target, claim as string)
  }
  return set
}
