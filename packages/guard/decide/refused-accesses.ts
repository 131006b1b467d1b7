import path from 'node:path'
import { exists } from '../../accesses/files/disk.js'
import { formatAccess } from '../../core/verify/explain.js'
import type { AccessRequirement } from '../authorize/requirement.js'
import { isDenial, type Result } from '../authorize/result.js'

const MOST_ACCESSES = 64
const MOST_WORDS = 6

/** What a call was refused, each as the narrowest rule that may be shown and recorded. */
export function refusedAccesses(results: readonly Result[], cwd: string): string[] {
  const accesses = results.filter(isDenial).flatMap(({ code, requirement: given }) => {
    const requirement = given?.type === 'unknown' ? given.partly : given
    const isLiftable = code === 'not_granted' || code === 'denied_by_rule' || code === 'cannot_tell'
    if (!requirement || !isLiftable) return []
    const { scope } = requirement.access.access
    const tree = requirement.isTree && code === 'not_granted'
    const resource = tree
      ? `file:${path.posix.join(requirement.name.slice('file:'.length), '**')}`
      : narrowName(requirement, cwd)
    return formatAccess({ scope, resource })
  })
  return [...new Set(accesses)].slice(0, MOST_ACCESSES)
}

/** An option without a value, or a name such as `test:e2e`. */
const PLAIN_WORD = /^(?:-[A-Za-z]|--[a-z][a-z-]{0,23}|(?:[a-z]+[:-])*[a-z]\d{1,2}[a-z](?:[:-][a-z]+)*)$/

/** A command's name stops where its words might be secret, so `node` goes on only to `--version`, or to a file. */
export function narrowName({ name, access }: AccessRequirement, cwd: string): string {
  const { resource } = access.access
  if (access.kind !== 'cmd' || !resource.startsWith(`${name} `)) return name
  const words = resource.slice(name.length + 1).split(' ', MOST_WORDS)
  const isShown = (word: string, at: number): boolean =>
    PLAIN_WORD.test(word) ||
    (at === 1 && /^cmd:python[\d.]* -m [a-z_.]+$/.test(`${name} ${words[0]} ${word}`)) ||
    (at === 0 && /^[\w./-]+\.\w+$/.test(word) && exists(path.resolve(cwd, word)))
  const end = words.findIndex((word, at) => !isShown(word, at))
  return [name, ...(end < 0 ? words : words.slice(0, end))].join(' ')
}
