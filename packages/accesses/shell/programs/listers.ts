import type { Entry, Selection } from '../../need.js'
import { adding, depthOf, isHidden, quoted } from '../../search/selection.js'
import { wildcard } from '../../search/wildcard.js'
import { type Call, type Program, takeOptions, useAs } from '../model/call.js'
import { reach } from '../model/files.js'
import { hasHole } from '../model/holes.js'
import { someOf } from '../model/listings.js'
import type { Arguments } from '../model/options.js'
import { pathOf } from '../model/paths.js'
import { escapedName, lastNumber, search } from './searching.js'

function listDeeply(call: Call, given: Arguments, hidden: boolean, maxDepth: number, option: string): void {
  const skipped = given
    .values(option)
    .flatMap((globs) => (call.name === 'tree' ? globs.split('|') : [globs]))
    .map((glob) => wildcard(glob))
  const shows = (entry: Entry) => (hidden || !isHidden(entry)) && !skipped.some((matches) => matches(entry.name))
  search(
    call,
    given.operands.length > 0 ? given.operands : ['.'],
    () => ({
      enters: (folder) => depthOf(folder) < maxDepth && shows(folder),
      includes: (entry) => shows(entry) && (entry.type === 'folder' || !given.has('-d')),
      follows: given.has(call.name === 'tree' ? '-l' : '-L') ? 'tree' : undefined,
      advice: adding((entry) => `${option} ${quoted(escapedName(entry))}`),
    }),
    'list-tree',
  )
}

/** Listing one folder needs only that folder: the names in it are not hidden from whoever may read it. */
export const ls: Program = (call) => {
  const given = takeOptions(call, {
    '-R --recursive': 'flag',
    '-a --all -A --almost-all -f': 'flag',
    '--ignore': 'text',
    '--hide --sort --format --time-style': 'text',
    '--time': 'attached',
  })
  if (given.has('-R')) listDeeply(call, given, given.has('-a'), Number.POSITIVE_INFINITY, '--ignore')
  else for (const file of given.operands.length > 0 ? given.operands : ['.']) useAs(call, 'list', file)
  if (given.operands.length === 0 && /^(?:-[1trS]+)*$/.test(call.args.join('')) && !hasHole(call.state.cwd)) {
    const selection: Selection = { enters: () => false, includes: (entry) => entry.path !== '' && !isHidden(entry) }
    return `${call.analysis.list([{ root: call.state.cwd, selection }], call.state.cwd)}\n`
  }
  const arePaths =
    given.operands.length > 0 &&
    given.operands.every((file) => given.has('-d') || !call.analysis.changes.mayBeFolder(pathOf(call, file)))
  return arePaths && given.options.every(({ name }) => /^-[1dtrS]$/.test(name))
    ? `${someOf(call, given.operands)}\n`
    : undefined
}

/** In `-Lo 2 out`, each letter takes its value from the words that follow. */
function withoutClusters(args: readonly string[]): string[] {
  const words: string[] = []
  for (let at = 0; at < args.length; at++) {
    const word = args[at] as string
    if (!/^-[A-Za-z]+$/.test(word)) words.push(word)
    else
      for (const letter of word.slice(1))
        words.push(`-${letter}`, ...(/[LIPHTo]/.test(letter) ? [args[++at] ?? ''] : []))
  }
  return words
}

export const tree: Program = (call) => {
  const given = takeOptions(
    call,
    {
      '-L': 'text',
      '-I': 'text',
      '-P -H -T --charset --filelimit --sort --timefmt': 'text',
      '-o': 'create',
      '--hintro --houtro --gitfile --infofile': 'read',
    },
    { exact: true },
    [],
    withoutClusters(call.args),
  )
  // It leaves a page in the folders that it lists.
  if (given.has('-R') && given.has('-L'))
    for (const folder of given.operands.length > 0 ? given.operands : ['.'])
      useAs(call, 'write', `${folder}/00Tree.html`)
  listDeeply(
    call,
    given,
    given.has('-a'),
    given.has('-R') ? Number.POSITIVE_INFINITY : lastNumber(given.values('-L')),
    '-I',
  )
}

export const du: Program = (call) => {
  const given = takeOptions(call, {
    '-a --all': 'flag',
    '-s --summarize': 'flag',
    '-L --dereference': 'flag',
    '-d --max-depth': 'text',
    '--exclude -I -t --threshold -B --block-size': 'text',
    '-X --exclude-from': 'read',
    '--files0-from': 'names',
  })
  const maxDepth = given.has('-s') ? 0 : lastNumber(given.values('-d'))
  const selection: Selection = {
    enters: (folder) => depthOf(folder) < maxDepth,
    includes: ({ type }) => given.has('-a') || type !== 'file',
    follows: given.has('-L') ? 'tree' : undefined,
    advice: () => 'Add -s, or name a narrower folder.',
  }
  for (const root of given.operands.length > 0 ? given.operands : ['.']) {
    if (maxDepth === 0) useAs(call, 'mention', root)
    else reach(call, { need: 'tree', scope: 'read', denyOnly: true, namesOnly: true, selection }, root)
  }
}
