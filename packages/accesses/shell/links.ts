import path from 'node:path'
import type { Need, Selection } from '../need.js'
import type { Analysis } from './model/analysis.js'
import type { Changes } from './model/changes.js'

const MOST_HOPS = 8
const MOST_NEEDS = 500
const LINKS: Selection = { enters: () => true, includes: ({ type }) => type === 'link', follows: 'target' }

function oneHopOn(changes: Changes, need: Need): Need[] {
  if (need.need !== 'path' && need.need !== 'tree') return []
  const stopsAtLink = need.noFollow && !need.path.endsWith('/')
  const targets = stopsAtLink
    ? changes.throughLinks(path.dirname(need.path)).map((folder) => `${folder}/${path.basename(need.path)}`)
    : changes.throughLinks(need.path)
  const inside = need.need === 'tree' && need.selection?.follows ? changes.linkedFrom(need.path) : []
  const copied = need.need === 'tree' && need.selection?.follows ? changes.copiedInto(need.path) : []
  return [
    ...copied.map(
      (origin): Need => ({ need: 'tree', scope: need.scope, path: origin, denyOnly: true, selection: LINKS }),
    ),
    ...targets.map((target) => ({ ...need, path: target })),
    ...inside.map((target): Need => ({ need: 'tree', scope: need.scope, path: target, denyOnly: need.denyOnly })),
  ]
}

/** Adds what the needs reach through links that the line itself makes, in whichever order its commands run. */
export function followNewLinks({ changes, found }: Analysis): void {
  for (let needs = found.needs, hop = 0; needs.length > 0; hop++) {
    const next: Need[] = []
    for (const need of needs) {
      next.push(...found.add(...oneHopOn(changes, need)))
      if (hop > MOST_HOPS || next.length > MOST_NEEDS) {
        found.unknownCode('where the links that this line makes lead', 'Make the links in a call of their own.')
        return
      }
    }
    needs = next
  }
}
