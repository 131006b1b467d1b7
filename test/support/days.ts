import { prune } from '../../packages/store/prune.js'

export const DAY = 86_400

/** Lets days go by for projects, with maintenance on each: one jump of the clock makes a store forget nothing. */
export function passDays(projects, days) {
  for (let day = 0; day < days; day++) {
    for (const { advance, workspace } of [projects].flat()) {
      advance(DAY)
      prune(workspace.store, workspace.now())
    }
  }
}
