import { type Chain, inspect } from '../core/format/chain.js'
import type { Person } from '../core/format/link.js'
import { TextCache } from '../core/verify/cache.js'

/** Who made an allowed request. Each name is the word of whoever issued that link, so read `lineage` from the top. */
export interface HttpCaller {
  readonly agent: string
  /** The agents that the token came down through, topmost first, ending in `agent`. */
  readonly lineage: readonly string[]
  /** The topmost task in the chain, which no delegate can change. */
  readonly task: string | undefined
  /** On whose behalf it acts. Only a root can state this. */
  readonly person: Person | undefined
  /** The id of the last link: what to revoke. */
  readonly link: string
}

const CACHE_CHARACTERS = 1_000_000
const known = new TextCache<HttpCaller>(CACHE_CHARACTERS)

export function callerOf({ links, leaf, person }: Chain): HttpCaller {
  const lineage = links.map(({ agent }) => agent).filter((agent, index, all) => agent !== all[index - 1])
  const task = links.find((link) => link.task !== undefined)?.task
  return Object.freeze({ agent: leaf.agent, lineage: Object.freeze(lineage), task, person, link: leaf.id })
}

/** Only for a presentation that has been checked. */
export function presenterOf(presentation: string): HttpCaller {
  const links = presentation.slice(0, presentation.lastIndexOf('.'))
  return known.getOrMake(links, () => callerOf(inspect(presentation)))
}

/** For a server behind the guard. Every header is always set, so a proxy that copies them replaces the caller's own. */
export const callerHeaders = ({ agent, lineage, task = '', person, link }: HttpCaller): Record<string, string> => ({
  'capchain-agent': encodeURIComponent(agent),
  'capchain-lineage': lineage.map(encodeURIComponent).join(','),
  'capchain-task': encodeURIComponent(task),
  'capchain-person': encodeURIComponent(person?.subject ?? ''),
  'capchain-person-issuer': encodeURIComponent(person?.issuer ?? ''),
  'capchain-link': link,
})
