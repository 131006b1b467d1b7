import type { Need, ResourceNeed } from '../../accesses/need.js'
import { canonicalAccess } from '../../core/rules/target.js'
import type { Scene } from '../../guard/authorize/authorize.js'
import { mostSevere, type Refusal, refusalFrom } from '../../guard/authorize/denial.js'
import type { Call } from '../../guard/decide/call.js'
import { outcomeOf } from '../../guard/decide/decide.js'
import { type Case, hear, prepare } from '../../guard/decide/evaluation.js'
import { policyDenies } from '../../guard/decide/local-denies.js'
import { verifyToken } from '../../guard/decide/principal.js'
import type { Workspace } from '../../guard/workspace/workspace.js'
import type { Policy } from '../../policy/policy.js'

/** A call whose caller was proven at `time`, in seconds. */
export interface Admitted {
  readonly call: Call
  readonly time: number
}

export interface Rehearing {
  readonly policy: Policy
  /** What stands against the call now. */
  readonly refusal: Refusal | undefined
  /** Whether the caller could meet a further need, with the right arguments. */
  mayMeet(need: Need): boolean
}

/** The guard's own judging, with nothing spent or recorded: for lists, and for what an allowed call left running. */
export async function rehear(workspace: Workspace, { call, time }: Admitted): Promise<Rehearing> {
  const facts = await prepare(workspace, call)
  const { caller } = call
  const { policy } = facts
  // A presentation lives a minute and a subscription longer: its proof is judged as of then, and its token as of now.
  const { settler, refusals } = hear(workspace, 'proof' in caller ? { ...facts, now: time } : facts)
  const lapsed = 'proof' in caller ? lapseOf(workspace, caller.proof) : []
  const stands = (refusal: Refusal): boolean => {
    const { authorized, ask } = outcomeOf(facts, [refusal])
    return !authorized && !ask
  }
  const refusal = mostSevere([...lapsed, ...refusals].filter(stands))
  const mayMeet = (need: Need): boolean => {
    const unmet = settler.settle(need)
    return !unmet || !stands(unmet) || (unmet.code !== 'malformed' && someArgumentsMeet(need, settler.scene))
  }
  return { policy, refusal, mayMeet: refusal ? () => false : mayMeet }
}

/** For a list that agents still to come will share: only the policy's own denies are sure to bind them all. */
export async function anyAgent(workspace: Workspace): Promise<Pick<Rehearing, 'policy' | 'mayMeet'>> {
  const facts = await prepare(workspace, { caller: { proof: '' }, env: {}, needs: [] })
  const denies = policyDenies(workspace, facts.policy, [])
  const isDenied = (need: Need): boolean => need.need === 'resource' && alwaysDenies(denies, need)
  return { policy: facts.policy, mayMeet: (need) => !isEnforced(facts) || !isDenied(need) }
}

const isEnforced = ({ paused, policy }: Case): boolean => !paused && policy.mode !== 'observe'

const alwaysDenies = (denies: Scene['localDenies'], need: ResourceNeed): boolean =>
  denies.some((rule) => rule.denies(canonicalAccess(need, true)) >= 0)

function lapseOf(workspace: Workspace, proof: string): Refusal[] {
  try {
    verifyToken(workspace, proof)
    return []
  } catch (error) {
    return [refusalFrom(error)]
  }
}

/** A rule's `where` is about arguments, and a list has none yet. */
function someArgumentsMeet(need: Need, { holdings, localDenies }: Scene): boolean {
  if (need.need !== 'resource' || alwaysDenies(localDenies, need)) return false
  const target = canonicalAccess(need, true)
  return holdings.live.some(({ rights }) =>
    need.denyOnly ? !rights.forbid(target) : rights.evaluate(target).code === 'allowed',
  )
}
