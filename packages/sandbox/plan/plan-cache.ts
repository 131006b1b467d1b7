// A plan follows from its request and from what the disk answered. So it holds for as long as both are the same.
import { ObservedCache } from '../../accesses/files/observed.js'
import { sha256Hex } from '../../core/bytes.js'
import type { Plan } from './plan.js'
import { planSandbox } from './planner.js'
import type { PlanRequest } from './project.js'

const MOST_PLANS = 128

const plans = new ObservedCache<Plan>(MOST_PLANS)

/** The rights must not have been asked anything yet, as they remember what the disk said. */
export function currentPlan(request: PlanRequest): Plan {
  const { rights, env, index: _, ...stated } = request
  if (rights.identity === undefined) return planSandbox(request)
  // The hook's client lists its variables in a new order each time.
  const variables = Object.keys(env)
    .sort()
    .map((name) => [name, env[name]])
  return plans.get(sha256Hex(JSON.stringify([rights.identity, variables, stated])), () => planSandbox(request))
}
