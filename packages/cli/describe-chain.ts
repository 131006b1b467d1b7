import { formatDuration, formatTime, toSeconds } from '../core/duration.js'
import type { Chain } from '../core/format/chain.js'
import type { Link } from '../core/format/link.js'
import { LIMITS } from '../core/limits.js'
import { formatRule } from '../core/rules/rule-text.js'
import { formatPerson } from '../core/verify/person.js'
import { paint, table } from './output.js'

const issuerOf = ({ links }: Chain, index: number): string => links[index - 1]?.agent ?? 'root'

/** A chain as JSON. */
export function describeChain(chain: Chain): object {
  const links = chain.links.map((link, index) => ({
    ...link,
    issuer: issuerOf(chain, index),
    allow: link.allow.flatMap(formatRule),
    deny: link.deny.flatMap(formatRule),
    notBefore: formatTime(link.notBefore),
    expires: formatTime(link.expires),
  }))
  return {
    agent: chain.leaf.agent,
    id: chain.leaf.id,
    root: chain.root.signer,
    person: chain.person,
    expires: formatTime(chain.expires),
    links,
  }
}

/** A chain for people: who gave what to whom, and for how long. */
export function drawChain(chain: Chain): string[] {
  return chain.links.flatMap((link, index) => [
    `${paint('bold', `${index + 1}. ${issuerOf(chain, index)} → ${link.agent}`)}  ${timeLeft(link.expires)}`,
    ...table(rowsOf(link, index)).map((line) => `   ${line}`),
    '',
  ])
}

export function timeLeft(expires: number): string {
  const left = expires - toSeconds(Date.now())
  return left > 0 ? `${formatDuration(left)} left` : paint('red', `expired ${formatDuration(-left)} ago`)
}

function rowsOf(link: Link, index: number): string[][] {
  const listed = (name: string, values: readonly (string | number | undefined)[]): string[][] =>
    values.filter((value) => value !== undefined).map((value, row) => [row === 0 ? name : '', String(value)])
  return Object.entries({
    id: [link.id],
    'signed by': [link.signer],
    'held by': [link.holder],
    expires: [formatTime(link.expires)],
    person: [link.person && formatPerson(link.person)],
    role: [link.role],
    task: [link.task],
    audience: [link.audience],
    context: Object.entries(link.context ?? {}).map((pair) => pair.join(':')),
    'max uses': [link.maxUses],
    'max depth': [link.maxDepth < LIMITS.links - 1 - index ? link.maxDepth : undefined],
    allow: link.allow.length > 0 ? link.allow.flatMap(formatRule) : ['nothing'],
    deny: link.deny.flatMap(formatRule),
  }).flatMap(([name, values]) => listed(name, values))
}
