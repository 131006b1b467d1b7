import type { FileNamer } from '../../accesses/files/file-names.js'
import type { Protection } from '../../accesses/files/protection.js'
import { nativePath, statOf } from '../../accesses/files/real-path.js'
import type { ClaimsNeed, Need, PathNeed, ResourceNeed } from '../../accesses/need.js'
import { kindOf } from '../../core/rules/kinds/index.js'
import type { LinkRule } from '../../core/rules/link-rule.js'
import { type Access, type Rule, SCOPE_BITS, type Scope } from '../../core/rules/rule.js'
import { type CanonicalAccess, canonicalAccess } from '../../core/rules/target.js'
import { EffectiveRights, type Evaluation } from '../../core/verify/effective-rights.js'
import { claimsOfAccess, formatAccess, reasonOf } from '../../core/verify/explain.js'
import { RevocationSet } from '../../core/verify/revocations.js'
import { factsOf } from '../../policy/facts.js'
import type { Policy } from '../../policy/policy.js'
import type { Holding, Holdings } from '../decide/principal.js'
import { settleTree } from '../decide/tree.js'
import { mostSevere, type Refusal, refusalFrom } from './denial.js'
import { settleUnknown } from './unknown.js'

export interface Scene {
  readonly policy: Policy
  readonly holdings: Holdings
  /** Denies that bind the caller though its chains may not carry them: exclusions, and ours on a chain from elsewhere. */
  readonly localDenies: readonly LinkRule[]
  readonly names: FileNamer
  readonly protection: Protection
  readonly isMain: boolean
  /** In milliseconds. */
  readonly time: number
}

/** Answers "may it" for the needs of one call. Each access must be allowed by every link of one chain. */
export class Settler {
  readonly scene: Scene
  /** The holdings that the call draws on, each with the first access that it allowed. */
  readonly used = new Map<Holding, { readonly access: Access; readonly evaluation: Evaluation }>()
  /** Every access that needed a grant, spelled as a rule. */
  readonly needed = new Set<string>()

  constructor(scene: Scene) {
    this.scene = scene
  }

  settle(need: Need): Refusal | undefined {
    try {
      return this.#settle(need)
    } catch (error) {
      return refusalFrom(error)
    }
  }

  /** Every rule that may forbid some resource of this scope and kind. A `kind` of `*` is a revoked scope. */
  denies(scope: Scope, kind: string): LinkRule[] {
    const standing = this.scene.localDenies.filter((rule) => rule.concerns({ bit: SCOPE_BITS[scope], kind }))
    return [...standing, ...this.scene.holdings.live.flatMap(({ rights }) => rights.denies(scope, kind))]
  }

  #settle(need: Need): Refusal | undefined {
    switch (need.need) {
      case 'resource':
        return this.#settleResource(need)
      case 'path':
        return this.#settlePath(need)
      case 'tree':
        return settleTree(need, this)
      case 'unknown':
        return settleUnknown(need, this)
      case 'claims':
        return this.#settleClaims(need)
      case 'either':
        return need.options.some((option) => !this.settle(option)) ? undefined : this.settle(need.options[0])
      case 'protected':
        return { code: 'protected', reason: need.reason, suggestion: need.advice }
    }
  }

  #settleResource(need: ResourceNeed): Refusal | undefined {
    const { scope, resource, label = resource, aliases, equivalents, attributes, ignoreCase, denyOnly } = need
    const counts = resource.startsWith('tool:') ? isDeny : isSpecific
    return this.#settleAccess(
      { scope, resource, aliases, equivalents, attributes, ignoreCase },
      label,
      denyOnly && counts,
    )
  }

  #settlePath(need: PathNeed): Refusal | undefined {
    const { scope, denyOnly, protectedOnly, noFollow } = need
    const { names, protection, isMain } = this.scene
    const refusals = names.filesOf(need).flatMap(({ real, aliases, equivalents, ignoreCase }): Refusal[] => {
      if (real === '/dev/null' && !noFollow) return []
      const label = `file:${names.shortName(equivalents[0] ?? real)}`
      const access = {
        scope,
        resource: `file:${real}`,
        aliases: aliases.map(asFile),
        equivalents: equivalents.map(asFile),
        ignoreCase,
      }
      const refusal = protectedOnly ? undefined : this.#settleAccess(access, label, denyOnly && mentionOf(real))
      const reasons = [real, ...aliases].flatMap((name) => protection.of(scope, name) ?? [])
      if (!reasons[0]) return refusal ? [refusal] : []
      const promptable = isMain && !refusal && reasons.every((reason) => reason.promptable)
      const suggestion = 'Leave it alone, and tell the person what you wanted; they can do it themselves.'
      const reason = `${scope} ${label} reaches ${reasons[0].what}, which no agent may ${scope} by itself`
      return [{ code: 'protected', reason, suggestion, promptable, access: { scope, resource: label } }]
    })
    return mostSevere(refusals)
  }

  #settleClaims({ claims }: ClaimsNeed): Refusal | undefined {
    const { live } = this.scene.holdings
    const asked = claims.map((resource): Access => ({ scope: 'hold', resource }))
    const missingFrom = (holdings: readonly Holding[]): Access[] =>
      asked.filter(
        (access) => !holdings.some(({ rights }) => rights.evaluate(this.#canonicalAccess(access)).code === 'allowed'),
      )
    const groups = [...new Set(live.map(({ issuer }) => issuer))].map((issuer) =>
      live.filter((held) => held.issuer === issuer),
    )
    const best = groups.toSorted((a, b) => missingFrom(a).length - missingFrom(b).length)[0] ?? []
    const refusal = asked.map((access) => this.#settleAccess(access, access.resource, false, best)).find(Boolean)
    return refusal && { ...refusal, required: claims, missing: missingFrom(best).map(({ resource }) => resource) }
  }

  /** With `denyOnly`, the access needs no grant, and is refused only by the denies that it counts. */
  #settleAccess(
    access: Access,
    label: string,
    denyOnly: Counts | false | undefined,
    among = this.scene.holdings.live,
  ): Refusal | undefined {
    const shown = { scope: access.scope, resource: label }
    if (!denyOnly) this.needed.add(formatAccess(shown))
    const target = this.#canonicalAccess(access)
    const counts = denyOnly || isDeny
    const standing = this.scene.localDenies.find((rule) => counts(rule) && rule.denies(target) >= 0)
    if (standing && among[0]) {
      const rule = standing.text(standing.denies(target))
      return {
        ...refusalOf({ code: 'denied_by_rule', link: among[0].rights.chain.leaf, rule }, shown, among[0]),
        link: undefined,
      }
    }
    const refusals: Refusal[] = []
    for (const holding of among) {
      const evaluation = denyOnly ? holding.rights.forbid(target, counts) : holding.rights.evaluate(target)
      if (evaluation?.code === 'allowed') {
        if (!this.used.has(holding)) this.used.set(holding, { access: shown, evaluation })
        return undefined
      }
      if (evaluation)
        refusals.push({ ...refusalOf(evaluation, shown, holding), final: !denyOnly && isRevoked(holding, target) })
    }
    if (denyOnly) {
      // Another chain's silence lifts no deny; only its grant does.
      return refusals[0] && among.some(({ rights }) => rights.evaluate(target).code === 'allowed')
        ? undefined
        : refusals[0]
    }
    const refusal = mostSevere(refusals) ?? {
      code: 'not_granted',
      reason: `Nothing grants ${formatAccess(shown)}`,
      access: shown,
    }
    return refusal.code === 'not_granted' ? { ...refusal, ...this.#lostGrantOf(target) } : refusal
  }

  /** "Your grant expired" helps more than "not granted". */
  #lostGrantOf(target: CanonicalAccess): Refusal | undefined {
    for (const { error, chain } of this.scene.holdings.lost()) {
      const lost = chain()
      if (!lost || lost.leaf.notBefore >= lost.expires) continue
      const asIssued = EffectiveRights.ofUnverified(lost, new RevocationSet(), lost.expires - 1)
      if (asIssued.evaluate(target).code === 'allowed') return refusalFrom(error)
    }
    return undefined
  }

  #canonicalAccess(access: Access): CanonicalAccess {
    const { policy, time } = this.scene
    return canonicalAccess({
      ...access,
      get facts() {
        return factsOf(policy, access.equivalents?.[0] ?? access.resource, time)
      },
    })
  }
}

const asFile = (name: string): string => `file:${name}`

type Counts = (rule: Rule) => boolean

/** A revoked scope takes grants away, and so does not touch what needs none. */
const isDeny: Counts = ({ kind }) => kind !== '*'

/** "Everything but these" is how a task's `only` is spelled: it does not ban a wrapper, or a word that is no file. */
const isSpecific: Counts = (rule) =>
  isDeny(rule) && !(rule.except && rule.patterns.includes(kindOf(rule.kind).everything))

/** Any word may be an unknown program's operand, but one that names a file is taken to be it. */
const mentionOf =
  (real: string): Counts =>
  (rule) =>
    isSpecific(rule) || (isDeny(rule) && statOf(nativePath(real))?.isFile() === true)

/** A deny or a missing grant is reported first, but must not hide a revocation from a pause. */
function isRevoked({ rights }: Holding, target: CanonicalAccess): boolean {
  if (!rights.hasRevokedClaims) return false
  const stated = new Set<Rule>(rights.chain.links.flatMap(({ deny }) => deny))
  return rights.forbid(target, (rule) => !stated.has(rule)) !== undefined
}

function refusalOf(evaluation: Evaluation, access: Access, { rights }: Holding): Refusal {
  const claims = claimsOfAccess(access)
  const reason = reasonOf(evaluation, access, rights.chain.leaf)
  return {
    code: evaluation.code,
    reason,
    access,
    link: evaluation.link.id,
    rule: evaluation.rule,
    required: claims,
    missing: claims,
  }
}
