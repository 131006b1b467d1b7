import type { UnknownNeed } from '../../accesses/need.js'
import type { Scope } from '../../core/rule.js'
import type { Refusal } from '../refusal.js'
import type { Settler } from '../settler.js'

/** Passes only if no answer could matter. An unknown file could be a protected one, which only `cmd:*` reaches anyway. */
export function settleUnknown({ scope, kind, what, advice }: UnknownNeed, settler: Settler): Refusal | undefined {
  const holdsAll = (scope: Scope, kind: string): boolean =>
    settler.denies(scope, kind).length === 0 &&
    settler.scene.holdings.live.some(({ authority }) => authority.grantsAll(scope, kind))
  if (holdsAll(scope, kind) && (kind !== 'file' || holdsAll('execute', 'cmd'))) return undefined
  return { code: 'cannot_tell', reason: `Cannot tell ${what}`, suggestion: advice, askable: true }
}
