// Programs that search or list whole folders.
import type { Entry, Selection } from '../../need.js'
import { DOT_IGNORE_FILES, GIT_IGNORE_FILES } from '../../search/ignore-files.js'
import { prefixOf, ripgrepSelection, type Search } from '../../search/ripgrep.js'
import { adding, depthOf, isHidden, quoted } from '../../search/selection.js'
import { escapeWildcards, wildcard } from '../../search/wildcard.js'
import { type Call, type Program, takeOptions, useAs } from '../call.js'
import { pathOf, someOf, useFile } from '../files.js'
import { hasHole, listingIndex, mayBeSeveral, NUMBER, TEXT } from '../holes.js'
import type { Arguments } from '../options.js'
import { someLines } from './utility.js'

/** Reads each root, and gives what a list of the files found there prints. */
export function search(call: Call, roots: readonly string[], selectionAt: (root: string) => Selection): string {
  const listing = roots.map((root) => {
    const selection = selectionAt(root)
    if (root !== '-') useFile(call, 'read-tree', root, selection)
    return { root: pathOf(call, root), selection }
  })
  const [only = ''] = roots
  if (roots.length === 1 && listingIndex(only) !== undefined) return `${only}\n`
  return listing.some(({ root }) => hasHole(root)) ? TEXT : `${call.analysis.list(listing)}\n`
}

/** The operands after the pattern. */
function filesOf({ has, operands }: Arguments, hasPattern = !has('-e') && !has('-f')): readonly string[] {
  return hasPattern && !mayBeSeveral(operands[0] ?? '') ? operands.slice(1) : operands
}

const escapedName = ({ name }: Entry): string => escapeWildcards(name)
const lastNumber = (values: readonly string[]): number =>
  /^\d+$/.test(values.at(-1) ?? '') ? Number(values.at(-1)) : Number.POSITIVE_INFINITY

function grepSelection(given: Arguments): Selection {
  const filters = given.options
    .filter(({ group, value }) => group === '--include' || (group === '--exclude' && !hasHole(value)))
    .map(({ group, value }) => ({ includes: group === '--include', matches: wildcard(hasHole(value) ? '*' : value) }))
  // BSD's -S follows links too.
  const followsLinks = given.has('-R') || given.has('-S')
  const skipped = given.values('--exclude-dir').map((glob) => wildcard(glob.replace(/\/+$/, '')))
  return {
    enters: ({ name }) => !skipped.some((matches) => matches(name)),
    // The last filter that matches decides. If none does, a file is searched unless the first is an --include.
    includes: ({ name, type }) =>
      (type === 'file' || (type === 'link' && followsLinks)) &&
      (filters.findLast(({ matches }) => matches(name))?.includes ?? !filters[0]?.includes),
    follows: followsLinks ? 'tree' : undefined,
    advice: adding(
      (entry) => `--exclude${entry.type === 'folder' ? '-dir' : ''}=${quoted(escapedName(entry))}`,
      ' after the other options',
    ),
  }
}

export const grep: Program = (call) => {
  const given = takeOptions(call, {
    '-e --regexp': 'text',
    '-f --file': 'read',
    '--exclude-from': 'read',
    '-r --recursive': 'flag',
    '-R --dereference-recursive': 'flag',
    '-d --directories': 'text',
    '-l --files-with-matches -L --files-without-match': 'flag',
    '-c --count': 'flag',
    '--binary': 'flag',
    '--include': 'text',
    '--exclude': 'text',
    '--exclude-dir': 'text',
    '-A --after-context -B --before-context -C --context -m --max-count -D --devices --label --binary-files --group-separator':
      'text',
  })
  // `--context` takes its value only after `=`.
  const files = [...filesOf(given), ...given.values('-A').filter((value) => !/^\d+$/.test(value) && !hasHole(value))]
  const isRecursive =
    ['-r', '-R'].some(given.has) ||
    given.values('-d').some((action) => !/^(?:read|skip)$/.test(action)) ||
    call.name === 'rgrep'
  if (isRecursive) {
    const printed = search(call, files.length > 0 ? files : ['.'], () => grepSelection(given))
    return given.has('-l') ? printed : undefined
  }
  for (const file of files) useAs(call, 'read', file)
  if (given.has('-l') && files.length > 0) return `${files.length === 1 ? files[0] : someOf(call, files)}\n`
  if (given.has('-c')) return files.length <= 1 && !given.has('-H') && !files.some(hasHole) ? `${NUMBER}\n` : undefined
  return files.length === 0 && given.options.every(({ name }) => /^-[veEFiwxP]$/.test(name))
    ? someLines(call)
    : undefined
}

/** As ripgrep would search from here. If the line edits ignore files, nothing can be taken to be left out. */
export function ignoringSelection(call: Call, root: string, settings: Partial<Search>): Selection {
  const isUnsettled =
    call.analysis.changes.wroteAny(/[/\\]\.(?:git|(?:git|rg|fd)?ignore)(?:[/\\]info[/\\]exclude)?$/) || hasHole(root)
  const defaults = { globs: [], types: [], hidden: false, ignoreFiles: [...DOT_IGNORE_FILES, ...GIT_IGNORE_FILES] }
  const place = { root: pathOf(call, root), prefix: prefixOf(root, call.state.cwd) }
  return ripgrepSelection({ ...defaults, ...settings, ...place, ...(isUnsettled && { hidden: true, ignoreFiles: [] }) })
}

export const rg: Program = (call) => {
  const given = takeOptions(
    call,
    {
      '-e --regexp': 'text',
      '-f --file': 'read',
      '--ignore-file': 'read',
      '--pre --hostname-bin': 'script',
      '-g --glob --iglob': 'text',
      '-t --type': 'text',
      '--type-add --type-clear': 'text',
      '-d --max-depth --maxdepth': 'text',
      '-u --unrestricted': 'flag',
      '--hidden -.': 'flag',
      '-L --follow': 'flag',
      '-l --files-with-matches --files-without-match': 'flag',
      '-A --after-context -B --before-context -C --context -m --max-count -M --max-columns -T --type-not -j --threads -r --replace -E --encoding':
        'text',
      '--color --colors --sort --sortr --engine --max-filesize --pre-glob --path-separator --context-separator --generate':
        'text',
      '--field-match-separator --field-context-separator --dfa-size-limit --regex-size-limit --hyperlink-format':
        'text',
    },
    { exact: true },
  )
  const lists = given.has('--files')
  const files = filesOf(given, !lists && !given.has('-e') && !given.has('-f'))
  if (
    files.length === 0 &&
    !lists &&
    (call.isPiped || given.operands.length + given.values('-e').length + given.values('-f').length === 0)
  ) {
    return given.options.every(({ name }) => /^-[veFiwxS]$/.test(name)) ? someLines(call) : undefined
  }
  const unrestricted = given.values('-u').length
  const globs = given.options
    .filter(({ group }) => group === '-g')
    .map(({ name, value }) => ({
      glob: hasHole(value) ? '**' : value,
      ignoreCase: name === '--iglob' || given.has('--glob-case-insensitive'),
    }))
  const heedsIgnores =
    unrestricted === 0 && !given.options.some(({ name }) => /^--no-ignore(?!-messages|-global)/.test(name))
  const printed = search(call, files.length > 0 ? files : ['.'], (root) => ({
    ...ignoringSelection(call, root, {
      // Those that ignore case come last.
      globs: globs.toSorted((a, b) => Number(a.ignoreCase) - Number(b.ignoreCase)),
      types: given.has('--type-add') && given.has('-t') ? ['all'] : given.values('-t'),
      hidden: unrestricted > 1 || given.has('--hidden') || given.has('--ignore-file'),
      maxDepth: lastNumber(given.values('-d')),
      links: given.has('-L'),
      ...(!heedsIgnores && { ignoreFiles: [] }),
    }),
    follows: given.has('-L') ? 'tree' : undefined,
    advice: adding(
      (entry) => `-g ${quoted(`!${escapedName(entry).replace(/[{}]/g, '?')}`)}`,
      ' after the other options',
    ),
  }))
  return (lists || given.has('-l')) && !given.has('--path-separator') ? printed : undefined
}

/** Their filters are not followed. */
export const ag: Program = (call) => {
  const given = takeOptions(
    call,
    { '-G --file-search-regex --ignore --ignore-dir -m --depth -p': 'text', '--pager': 'script' },
    { exact: true },
  )
  const files = filesOf(given, true).filter((file) => !/^\d+$/.test(file))
  const hidden = call.name === 'ack' || given.options.some(({ name }) => /^(?:--hidden|-u|--unrestricted)$/.test(name))
  const shows = (entry: Entry) => hidden || !isHidden(entry)
  if (files.length > 0 || !call.isPiped)
    search(call, files.length > 0 ? files : ['.'], () => ({ enters: shows, includes: shows }))
  return undefined
}

function listDeeply(call: Call, given: Arguments, hidden: boolean, maxDepth: number, option: string): void {
  const skipped = given
    .values(option)
    .flatMap((globs) => (call.name === 'tree' ? globs.split('|') : [globs]))
    .map((glob) => wildcard(glob))
  const shows = (entry: Entry) => (hidden || !isHidden(entry)) && !skipped.some((matches) => matches(entry.name))
  search(call, given.operands.length > 0 ? given.operands : ['.'], () => ({
    enters: (folder) => depthOf(folder) < maxDepth && shows(folder),
    includes: (entry) => shows(entry) && (entry.type === 'folder' || !given.has('-d')),
    follows: given.has(call.name === 'tree' ? '-l' : '-L') ? 'tree' : undefined,
    advice: adding((entry) => `${option} ${quoted(escapedName(entry))}`),
  }))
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
  else for (const file of given.operands.length > 0 ? given.operands : ['.']) useAs(call, 'read', file)
  const arePaths =
    given.operands.length > 0 &&
    given.operands.every((file) => given.has('-d') || !call.analysis.changes.mayBeFolder(pathOf(call, file)))
  return arePaths && given.options.every(({ name }) => /^-[1dtrS]$/.test(name))
    ? `${someOf(call, given.operands)}\n`
    : undefined
}

export const tree: Program = (call) => {
  const given = takeOptions(
    call,
    { '-L': 'text', '-I': 'text', '-P -H -T --charset --filelimit --sort --timefmt': 'text', '-o': 'write' },
    { exact: true },
  )
  listDeeply(
    call,
    given,
    given.has('-a'),
    given.has('-R') ? Number.POSITIVE_INFINITY : lastNumber(given.values('-L')),
    '-I',
  )
  return undefined
}
