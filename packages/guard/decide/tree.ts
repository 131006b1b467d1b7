import { exists, isFolder, isLink } from '../../accesses/files/disk.js'
import { fileName } from '../../accesses/files/real-path.js'
import type { Entry, Selection, TreeNeed } from '../../accesses/need.js'
import { EVERYTHING, foldersAbove } from '../../accesses/search/selection.js'
import { walk } from '../../accesses/search/walk.js'
import { checkEach } from '../authorize/authorize.js'
import type { ActiveToken } from '../authorize/principal.js'
import type { Requirement } from '../authorize/requirement.js'
import { type Denial, isDenial, isPermit } from '../authorize/result.js'
import { prefilterFor } from './prefilter.js'
import type { NeedResolver } from './resolve.js'

const MOST_ENTRIES = 1_000_000
/** With more to leave out than this, a narrower folder is the better advice. */
const MOST_NAMED = 12
const MOST_KEPT = 1000
const NARROWER = 'Name a narrower folder, or the files themselves.'

const TOO_LARGE: Requirement = {
  type: 'unmeetable',
  cause: {
    authorized: false,
    code: 'cannot_tell',
    reason: `Cannot tell what a tree of over ${MOST_ENTRIES} entries holds`,
    suggestion: NARROWER,
  },
}

/** Nothing that a walk could still find would be more severe, in any mode. */
const isFinal = ({ code, promptable }: Denial): boolean => code === 'protected' && !promptable

/**
 * The folder, and those entries under it that the call reaches and that could change the answer: the ones that would
 * be refused, and the first that each further token allows, since using a token spends its budget.
 */
export function resolveTree(need: TreeNeed, resolver: NeedResolver): Requirement[] {
  const { scope, denyOnly, from, namesOnly, selection = EVERYTHING } = need
  const { names, protection, principal } = resolver
  const noFollow = need.noFollow && !/\/\.?$/.test(need.path)
  const own = resolver.resolve({ need: 'path', scope, path: need.path, denyOnly, noFollow, namesOnly })
  const ownResults = checkEach(principal, own)
  const ownDenials = ownResults.filter(isDenial)
  const source = from ?? need.path
  if (ownDenials.some(isFinal) || !isFolder(source) || (noFollow && isLink(source))) return own
  const root = names.filesOf({ path: need.path })[0]
  if (!root) return own

  const mayBeRefused = prefilterFor(root, need, resolver)
  // A copy writes through any link that is already in its way.
  const overwrites = from !== undefined && exists(need.path)
  const kept: Requirement[] = []
  const used = new Set<ActiveToken>(ownResults.filter(isPermit).map(({ token }) => token))
  const denied = new Map<string, Entry>()
  let count = 0

  const requirementsAt = (relative: string, isDenyOnly = denyOnly): Requirement[] => {
    const follows = overwrites || Boolean(selection.follows)
    const path = `${need.path}/${relative}`
    return resolver.resolve({ need: 'path', scope, path, denyOnly: isDenyOnly, noFollow: !follows })
  }

  /** Keeps these if they could change the answer, and returns their denials. */
  function consider(requirements: readonly Requirement[]): Denial[] {
    const results = checkEach(principal, requirements)
    if (results.some((result) => !result.allowed || !used.has(result.token))) kept.push(...requirements)
    for (const { token } of results.filter(isPermit)) used.add(token)
    return results.filter(isDenial)
  }

  /** Leaving out a denied folder is better advice than leaving out each file in it. */
  const outermostDenied = (entry: Entry): Entry =>
    foldersAbove(entry).find(
      ({ path }) => denied.has(path) || checkEach(principal, requirementsAt(path, true)).some(isDenial),
    ) ?? entry

  const listable = new Map<string, boolean>()
  /** Whether the folder that holds an entry may be read, which shows its name. */
  function isListable(entry: Entry): boolean {
    const folder = entry.path.slice(0, -entry.name.length)
    if (!listable.has(folder)) listable.set(folder, !checkEach(principal, requirementsAt(folder)).some(isDenial))
    return listable.get(folder) === true
  }

  walk(source, selection, (entry, real, folder) => {
    if (++count > MOST_ENTRIES) {
      kept.push(TOO_LARGE)
      return 'stop'
    }
    if (selection.implies) consider(selection.implies(entry).flatMap((other) => resolver.resolve(other)))
    const given = from === undefined ? real : `${root.real}/${entry.path}`
    const isProtected = protection.of(scope, fileName(given)) !== undefined
    const leadsOn = overwrites
      ? isLink(`${need.path}/${entry.path}`)
      : entry.type === 'link' && selection.follows !== undefined
    // Once the answer is no, only a protected file can change it: those are refused even in observe mode.
    const isDecided = ownDenials.length > 0 || denied.size > MOST_NAMED
    const needsCheck = leadsOn || isProtected || (!isDecided && mayBeRefused(folder, entry.name))
    if (!needsCheck || !selection.includes(entry)) return undefined
    if (namesOnly && isListable(entry)) return undefined
    const isKnown = !isProtected && !leadsOn && foldersAbove(entry).some((above) => denied.has(above.path))
    const denials = isKnown ? [] : consider(requirementsAt(entry.path))
    if (denials.length === 0) return undefined
    const outermost = outermostDenied(entry)
    denied.set(outermost.path, outermost)
    return denials.some(isFinal) && (isDecided || !selection.advice || kept.length > MOST_KEPT) ? 'stop' : undefined
  })

  const advice = denied.size > 0 ? adviceOn([...denied.values()], selection) : undefined
  return [
    ...own.map((each) => (each.type === 'access' ? { ...each, isTree: true } : each)),
    ...kept.map((each) => (each.type === 'access' ? { ...each, advice } : each)),
  ]
}

const adviceOn = (denied: readonly Entry[], { advice }: Selection): string =>
  advice && denied.length <= MOST_NAMED ? advice(denied) : NARROWER
