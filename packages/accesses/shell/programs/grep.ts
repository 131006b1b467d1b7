// Programs that search the contents of files.
import type { Matcher } from '../../../core/glob.js'
import { exists, isFolder } from '../../files/disk.js'
import type { Entry, Selection } from '../../need.js'
import { expandBraces } from '../../search/braces.js'
import { DOT_IGNORE_FILES } from '../../search/ignore-files.js'
import { adding, foldersAbove, isHidden, quoted } from '../../search/selection.js'
import { wildcard } from '../../search/wildcard.js'
import type { Listing } from '../model/analysis.js'
import { type Call, doubtOptions, type Program, takeOptions, useAs } from '../model/call.js'
import { mentionFiles, useFile } from '../model/files.js'
import { hasHole, mayBeSeveral, NUMBER, TEXT } from '../model/holes.js'
import { entryAt, listingOf, someOf } from '../model/listings.js'
import type { Arguments, Option, OptionTable } from '../model/options.js'
import { pathOf } from '../model/paths.js'
import { escapedName, ignoringSelection, lastNumber, search } from './searching.js'
import { NUMBERED, someLines } from './utility.js'

/** The operands after the pattern. */
function filesOf({ has, operands }: Arguments, hasPattern = !has('-e') && !has('-f')): readonly string[] {
  return hasPattern && !mayBeSeveral(operands[0] ?? '') ? operands.slice(1) : operands
}

/** Each form of a glob becomes a matcher of its own. */
function payForGlobs({ analysis }: Call, globs: readonly string[]): void {
  for (const glob of globs) analysis.spend(analysis.braces(glob, true)?.length ?? 1)
}

/** Some greps expand braces, and match folders too. */
const includeTest = (glob: string): Matcher => {
  const tests = [glob, ...(expandBraces(glob) ?? ['*'])].map((each) =>
    wildcard(hasHole(each) ? '*' : each.replace(/^.*\//s, '')),
  )
  return (name) => tests.some((matches) => matches(name))
}

function grepSelection(given: Arguments): Selection {
  const filters = given.options
    .filter(({ group }) => /^--(?:include|exclude|exclude-from)$/.test(group))
    .map(({ group, value }) => ({
      includes: group === '--include',
      matches: group === '--include' ? includeTest(value) : wildcard(group === '--exclude' ? value : ''),
    }))
  // BSD's -S follows links too.
  const followsLinks =
    ['-R', '-S', '--dereference-files'].some(given.has) ||
    given.values('-d').some((action) => !/^(?:read|skip|recurse)$/.test(action))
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

const GREP: OptionTable = {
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
  '-A --after-context -B --before-context -C --context -m --max-count -D --devices -X --label --binary-files --group-separator':
    'text',
  // The rest are ugrep's, which is the grep of Claude Code.
  '--from': 'names',
  '--include-from': 'read',
  '--ignore-files': 'attached',
}

/** With one of these, ugrep picks files, or tells them from the pattern, in a way that is not followed. */
const UGREP_PICKS =
  /^-[@gJKMNOQtX]$|^--(?:all|and|andnot|not|match|neg-regexp|depth|i?glob|index|file-(?:extension|magic|type)|include-(?:dir|from|fs)|exclude-from|group-separator|query)$/

/** To ugrep, `!` in a glob turns it round, a last slash makes it one for folders, and `[:alpha:]` is no class. */
const isReadOtherwise = ({ group, value }: Option): boolean =>
  group === '--include'
    ? value.endsWith('/') || hasHole(value)
    : /^--exclude(?:-dir)?$/.test(group) && (/^[!^]|\[:/.test(value) || value.startsWith(TEXT))

/** How far ugrep goes into a folder without -r: it reads the files in it, and takes `-3` for a depth. */
function ugrepDepth({ options, values }: Arguments): number {
  const goesDeep = options.some(
    ({ name, value }) =>
      /^-\d$|^--(?:depth|index)$/.test(name) || (/^(?:-g|--i?glob|--include.*)$/.test(name) && !/^[^/]+$/.test(value)),
  )
  return goesDeep ? Number.POSITIVE_INFINITY : /^(?:read|skip)$/.test(values('-d').at(-1) ?? '') ? 0 : 1
}

/** The files directly in the folders that a search prints. */
function readListedFolders(call: Call, { parts }: Listing, wanted: Selection): void {
  for (const { root, selection: listed } of parts) {
    if (!isFolder(root)) continue
    const isListed = (folder = entryAt('', 'folder')) => !listed || listed.includes(folder)
    useFile(call, 'read-tree', root, {
      ...wanted,
      enters: (folder) => listed !== undefined && (listed.enters(folder) || listed.includes(folder)),
      includes: (entry) => wanted.includes(entry) && isListed(foldersAbove(entry).at(-1)),
    })
  }
}

export const grep: Program = (call) => {
  const given = takeOptions(call, GREP)
  // A file of settings may hold any option, and these run programs.
  if (given.options.some(({ name }) => /^---|^--(?:(?:save-)?config|filter|pager|view)$/.test(name))) call.script(TEXT)
  mentionFiles(call, given.values('--ignore-files'), 'mention')
  // BSD's --context takes a value only after `=`.
  if (given.options.some(({ name, value }) => name === '--context' && !/^\d+$/.test(value)))
    doubtOptions(call, ['read'])
  payForGlobs(call, given.values('--include'))
  const files = filesOf(given)
  const isRecursive =
    ['-r', '-R'].some(given.has) ||
    given.values('-d').some((action) => !/^(?:read|skip)$/.test(action)) ||
    call.name === 'rgrep'
  const depth = isRecursive ? Number.POSITIVE_INFINITY : call.name === 'zgrep' ? 0 : ugrepDepth(given)
  const isFollowed = !given.options.some((option) => UGREP_PICKS.test(option.name) || isReadOtherwise(option))
  if (!isFollowed) {
    // The greps differ on which options take a value, so any value may be a file or an option.
    const candidates = [...given.operands, ...given.options.map(({ value }) => value).filter(Boolean)]
    if (candidates.some((word) => /^-./.test(word) && call.args.includes(word))) doubtOptions(call, ['read'])
    const words = candidates.filter((word) => files.includes(word) || exists(pathOf(call, word)))
    const selection: Selection = { enters: () => depth > 1, includes: () => true, follows: 'tree' }
    // A word that seems to be a file may be the value of an option.
    const mayLackFiles =
      depth > 1 && (!files.some((file) => exists(pathOf(call, file))) || words.includes(given.operands[0] ?? ''))
    search(call, mayLackFiles ? [...words, '.'] : words, () => selection)
    return undefined
  }
  if (isRecursive || (depth > 1 && files.length === 0)) {
    const printed = search(call, files.length > 0 ? files : ['.'], () => grepSelection(given))
    return given.has('-l') && isRecursive ? printed : undefined
  }
  const mayBeFolder = (file: string) =>
    depth > 0 &&
    file !== '-' &&
    (mayBeSeveral(file) || hasHole(file) || call.analysis.changes.mayBeFolder(pathOf(call, file)))
  const selection = grepSelection(given)
  for (const file of files) {
    const listing = listingOf(call, file)
    if (listing && depth === 1) readListedFolders(call, listing, selection)
    if (!mayBeFolder(file) || (listing && depth === 1)) useAs(call, 'read', file)
    else useFile(call, 'read-tree', file, depth > 1 ? selection : { ...selection, enters: () => false })
  }
  const isInFolder = files.some((file) => isFolder(pathOf(call, file)))
  if (given.has('-l') && isInFolder) return search(call, files, () => ({ ...selection, enters: () => depth > 1 }))
  if (given.has('-l') && files.length > 0) return `${files.length === 1 ? files[0] : someOf(call, files)}\n`
  const isOneFile = files.length <= 1 && !files.some(hasHole) && !isInFolder && depth <= 1
  if (isOneFile && given.has('-n') && given.options.every(({ name }) => /^-[nmEFiwxPe]$/.test(name))) return NUMBERED
  if (given.has('-c')) return isOneFile && !['-l', '-H', '--with-filename'].some(given.has) ? `${NUMBER}\n` : undefined
  return files.length === 0 && given.options.every(({ name }) => /^-[veEFiwxP]$/.test(name))
    ? someLines(call)
    : undefined
}

export const rg: Program = (call) => {
  const given = takeOptions(
    call,
    {
      '-e --regexp': 'text',
      '-f --file': 'read',
      '--ignore-file': 'read',
      '--pre': 'text',
      '--hostname-bin': 'script',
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
  // If the pipe holds its patterns, it searches the folder.
  const searchesPipe = call.isPiped && !given.values('-f').includes('-')
  if (
    files.length === 0 &&
    !lists &&
    !given.has('--pre') &&
    (searchesPipe || given.operands.length + given.values('-e').length + given.values('-f').length === 0)
  ) {
    return given.options.every(({ name }) => /^-[veFiwxS]$/.test(name)) ? someLines(call) : undefined
  }
  payForGlobs(call, given.values('-g'))
  const unrestricted = given.values('-u').length
  const globs = given.options
    .filter(({ group }) => group === '-g')
    .map(({ name, value }) => ({
      glob: hasHole(value) ? '**' : value,
      ignoreCase: name === '--iglob' || given.has('--glob-case-insensitive'),
    }))
  const heedsIgnores = unrestricted === 0 && !given.has('--no-ignore')
  // With only some ignore files, one of them may still bring a hidden file back.
  const heedsSome =
    given.has('--ignore-file') || given.options.some(({ name }) => /^--no-ignore-(?!messages|global|vcs)/.test(name))
  const printed = search(
    call,
    files.length > 0 ? files : ['.'],
    (root) => ({
      ...ignoringSelection(call, root, {
        // Those that ignore case come last.
        globs: (hasHole(root) && globs.some(({ glob }) => /^[^!].*\//s.test(glob)) ? [] : globs).toSorted(
          (a, b) => Number(a.ignoreCase) - Number(b.ignoreCase),
        ),
        types: given.has('--type-add') && given.has('-t') ? ['all'] : given.values('-t'),
        hidden: unrestricted > 1 || given.has('--hidden') || heedsSome,
        maxDepth: lastNumber(given.values('-d')),
        links: given.has('-L'),
        ...(given.has('--no-ignore-vcs') && { ignoreFiles: DOT_IGNORE_FILES }),
        ...((!heedsIgnores || heedsSome) && { ignoreFiles: [] }),
      }),
      follows: given.has('-L') ? 'tree' : undefined,
      advice: adding(
        (entry) => `-g ${quoted(`!${escapedName(entry).replace(/[{}]/g, '?')}`)}`,
        ' after the other options',
      ),
    }),
    lists ? 'list-tree' : 'read-tree',
  )
  for (const program of given.values('--pre')) if (program) call.run([program, printed.trimEnd()], { input: TEXT })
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
}
