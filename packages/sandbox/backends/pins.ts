import path from 'node:path'
import type { Region } from '../plan/plan.js'

export interface Pin {
  readonly path: string
  /** The writable region that it lies in. */
  readonly region: string
}

/**
 * The folders between a writable region and a region within it. Renaming one would carry a denied file to a name that
 * no rule denies, or let a protected one be replaced. The deepest come first.
 */
export function pinsOf(regions: readonly Region[]): Pin[] {
  const byPath = new Map(regions.map((region) => [region.path, region]))
  const pins = new Map<string, Pin>()
  for (const region of regions.slice(1)) {
    const between: string[] = []
    let above = path.dirname(region.path)
    for (; !byPath.has(above); above = path.dirname(above)) between.push(above)
    if (byPath.get(above)?.permission !== 'write') continue
    for (const folder of between) pins.set(folder, { path: folder, region: above })
  }
  return [...pins.values()].sort((a, b) => (a.path < b.path ? 1 : -1))
}
