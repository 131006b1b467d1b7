import path from 'node:path'
import { fileName } from '../../accesses/files/real-path.js'
import type { Entry, Selection, TreeNeed } from '../../accesses/need.js'
import { exists, isFolder, isLink } from '../../accesses/search/disk.js'
import { EVERYTHING, foldersAbove } from '../../accesses/search/selection.js'
import { walk } from '../../accesses/search/walk.js'
import type { Settler } from '../authorize/authorize.js'
import { mostSevere, type Refusal } from '../authorize/denial.js'
import { prefilterFor } from './prefilter.js'

const MOST_ENTRIES = 1_000_000
/** With more to leave out than this, a narrower folder is the better advice. */
const MOST_NAMED = 12
const MOST_CHECKED = 1000
const NARROWER = 'Name a narrower folder, or the files themselves.'

const TOO_LARGE: Refusal = {
  code: 'cannot_tell',
  reason: `Cannot tell what a tree of over ${MOST_ENTRIES} entries holds`,
  suggestion: NARROWER,
  promptable: true,
}

/** Nothing that a walk could still find would be graver, in any mode. */
const isFinal = ({ code, promptable }: Refusal): boolean => code === 'protected' && !promptable

/** Refuses if the folder is refused, or anything that is under it now and that the call would reach. */
export function settleTree(need: TreeNeed, settler: Settler): Refusal | undefined {
  const { scope, denyOnly, from, selection = EVERYTHING } = need
  const noFollow = need.noFollow && !/\/\.?$/.test(need.path)
  const own = settler.settle({ need: 'path', scope, path: need.path, denyOnly, noFollow })
  const source = from ?? need.path
  if ((own && isFinal(own)) || !isFolder(source) || (noFollow && isLink(source))) return own
  const { names, protection } = settler.scene
  const root = names.filesOf({ path: need.path })[0]
  if (!root) return own
  if (!denyOnly)
    settler.needed.add(`${scope} file:${path.posix.join(names.shortName(root.equivalents[0] ?? root.real), '**')}`)

  const suspects = prefilterFor(root, need, settler)
  // A copy writes through any link that is already in its way.
  const overwrites = from !== undefined && exists(need.path)
  const refusals = own ? [own] : []
  const offenders = new Map<string, Entry>()
  let count = 0

  const settleAt = (relative: string, isDenyOnly = denyOnly, follows = overwrites || Boolean(selection.follows)) =>
    settler.settle({ need: 'path', scope, path: `${need.path}/${relative}`, denyOnly: isDenyOnly, noFollow: !follows })

  /** Leaving out a denied folder is better advice than leaving out each file in it. */
  function outermostDenied(entry: Entry): Entry {
    return foldersAbove(entry).find((folder) => offenders.has(folder.path) || settleAt(folder.path, true)) ?? entry
  }

  walk(source, selection, (entry, real, folder) => {
    if (++count > MOST_ENTRIES) {
      refusals.push(TOO_LARGE)
      return 'stop'
    }
    if (selection.implies) refusals.push(...selection.implies(entry).flatMap((other) => settler.settle(other) ?? []))
    const given = from === undefined ? real : `${root.real}/${entry.path}`
    const isProtected = protection.of(scope, fileName(given)) !== undefined
    const leadsOn = overwrites
      ? isLink(`${need.path}/${entry.path}`)
      : entry.type === 'link' && selection.follows !== undefined
    // Once the answer is no, only a protected file can change it: those are refused even in observe mode.
    const isDecided = own !== undefined || offenders.size > MOST_NAMED
    const isSuspect = leadsOn || isProtected || (!isDecided && suspects(folder, entry.name))
    if (!isSuspect || !selection.includes(entry)) return undefined
    const isKnown = !isProtected && !leadsOn && foldersAbove(entry).some((above) => offenders.has(above.path))
    const refusal = isKnown ? undefined : settleAt(entry.path)
    if (!refusal) return undefined
    refusals.push(refusal)
    const offender = outermostDenied(entry)
    offenders.set(offender.path, offender)
    return isFinal(refusal) && (isDecided || !selection.advice || refusals.length > MOST_CHECKED) ? 'stop' : undefined
  })

  const refusal = refusals.find(isFinal) ?? mostSevere(refusals)
  if (!refusal) return undefined
  const promptable = refusals.every((each) => each.promptable)
  if (refusal === own || offenders.size === 0) return { ...refusal, promptable }
  return { ...refusal, promptable, suggestion: adviceOn([...offenders.values()], selection) }
}

const adviceOn = (offenders: readonly Entry[], { advice }: Selection): string =>
  advice && offenders.length <= MOST_NAMED ? advice(offenders) : NARROWER
