import { CapchainError } from '../../core/errors.js'
import { type Chain, inspect } from '../../core/format/chain.js'
import type { Context } from '../../core/rules/claim.js'
import type { EffectiveRights } from '../../core/verify/effective-rights.js'
import { budgetOf, type Charge, usedUp } from '../../core/verify/ledger.js'
import { FORGOTTEN_UNTIL } from '../../store/prune.js'
import type { ResolvedGrant } from '../agents/grants.js'
import { isAboutTheCall } from '../authorize/denial.js'
import { refreshListIfOld } from '../revocation/refresh.js'
import type { Workspace } from '../workspace/workspace.js'
import type { Call, Caller } from './call.js'

/** A chain that the caller can use for this call. */
export interface Holding {
  readonly rights: EffectiveRights
  /** Whom it came down through. Plain names add up only among the gifts that came one way. */
  readonly issuer: string | undefined
  /** What using it costs. */
  readonly charges: readonly Charge[]
}

/** One that it cannot, and why. */
export interface Lost {
  readonly error: CapchainError
  readonly chain: () => Chain | undefined
}

export interface Holdings {
  readonly live: readonly Holding[]
  /** Only a refusal asks. */
  readonly lost: () => readonly Lost[]
}

/** Verifies an agent's stored tokens just as anyone else's: the store is not trusted to have got them right. */
export function storedHoldings(
  workspace: Workspace,
  resolvedGrants: readonly ResolvedGrant[],
  call: Call,
  now: number,
): Holdings {
  const live: Holding[] = []
  const lost: Lost[] = []
  const authenticator = workspace.authenticator()
  let context = call.context
  for (const resolved of resolvedGrants) {
    const { issued, ended, grant } = resolved
    try {
      if (ended) throw ended
      const rights = authenticator.verifyChain(issued?.token as string, now)
      // The first grant of a host's agent is made from its record alone.
      if ('host' in call.caller && grant === resolvedGrants[0]?.grant) context = contextOf(rights.chain)
      rights.assertApplies(context, call.audience)
      live.push(holdingOf(workspace, rights, sourceOf(resolved), call))
    } catch (error) {
      if (!isAboutTheCall(error)) throw error
      lost.push({ error, chain: () => (issued?.token ? inspect(issued.token) : undefined) })
    }
  }
  return { live, lost: () => lost }
}

export function provenHolding(
  workspace: Workspace,
  caller: Extract<Caller, { proof: string }>,
  call: Call,
  now: number,
): Holding {
  const { proof, request, requirePresentation } = caller
  const challenge = { audience: call.audience, request, requirePresentation }
  const { rights, nonce } = workspace.authenticator().prove(proof, challenge, now)
  assertRemembered(workspace, Math.min(rights.chain.expires, nonce?.expires ?? Number.POSITIVE_INFINITY))
  rights.assertApplies(call.context, call.audience)
  return holdingOf(workspace, rights, undefined, call, nonce)
}

/** The chain of a token from anywhere, if it is valid here. This proves nothing about who presents it. */
export function verifyToken(workspace: Workspace, token: string): EffectiveRights {
  refreshListIfOld(workspace)
  const rights = workspace.authenticator().verifyChain(token, workspace.now())
  assertRemembered(workspace, rights.chain.expires)
  return rights
}

/** Revocations are dropped after their links expire, so a clock that then steps back must not revive those links. */
function assertRemembered({ store }: Workspace, expires: number): void {
  if (expires > (store.settings.get<number>(FORGOTTEN_UNTIL) ?? 0)) return
  throw new CapchainError(
    'expired',
    'By an earlier reading of the clock, the token has expired',
    "Check this machine's clock.",
  )
}

function holdingOf(
  workspace: Workspace,
  rights: EffectiveRights,
  issuer: string | undefined,
  call: Call,
  nonce?: Charge,
): Holding {
  const charges = call.secondLook ? [] : [...(nonce ? [nonce] : []), ...chargesOf(workspace, rights.chain)]
  const spent = workspace.store.ledger.firstUsedUp(charges)
  if (spent) throw usedUp(spent)
  return { rights, issuer, charges }
}

/** A link that was issued here spends from accounts that outlast it. */
export function chargesOf({ store }: Workspace, chain: Chain): Charge[] {
  return chain.links.flatMap((link) => {
    if (link.maxUses === undefined) return []
    const charge = budgetOf(link, link.maxUses)
    const lasting = store.grants.link(link.id)?.budgets
    return lasting?.length
      ? lasting.map((budget) => ({ ...charge, ...budget, expires: Number.POSITIVE_INFINITY }))
      : [charge]
  })
}

const contextOf = ({ links }: Chain): Context => Object.assign({}, ...links.map(({ context }) => context))

const sourceOf = ({ grant, parent }: ResolvedGrant): string =>
  grant.terms.imported ? `import ${grant.id}` : parent ? `${sourceOf(parent)}\n${parent.agent.id}` : 'root'
