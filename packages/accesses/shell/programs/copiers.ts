// Programs that put their sources at a destination.
import path from 'node:path'
import { exists, isFolder, isLink } from '../../files/disk.js'
import { isInside } from '../../files/real-path.js'
import type { Selection } from '../../need.js'
import { adding, EVERYTHING, quoted } from '../../search/selection.js'
import { escapeWildcards, wildcard } from '../../search/wildcard.js'
import { type Call, type Program, takeOptions, useAs } from '../model/call.js'
import { reach, useFile } from '../model/files.js'
import { hasHole, mayBeSeveral, TEXT } from '../model/holes.js'
import { listingOf, pathsFor } from '../model/listings.js'
import type { Arguments, OptionTable } from '../model/options.js'
import { pathOf } from '../model/paths.js'

const TARGETS: OptionTable = {
  '-t --target-directory': 'text',
  '-T --no-target-directory': 'flag',
  '-S --suffix': 'text',
  '--parents --relative': 'flag',
}

const NEAR: Selection = { enters: () => false, includes: ({ name }) => !name.startsWith('.') }

interface Placing {
  readonly source: string
  readonly destination: string
}

/** Where each source ends up. If the line may make the destination a folder first, that is in two places. */
function placings(call: Call, given: Arguments, isAlwaysFolder = false): Placing[] {
  const [named] = given.values('-t')
  const sources = named === undefined ? given.operands.slice(0, -1) : given.operands
  const last = named ?? given.operands.at(-1) ?? ''
  if (named === undefined && mayBeSeveral(last)) return [{ source: last, destination: TEXT }]
  const folder = pathOf(call, last)
  const isInto = named !== undefined || isAlwaysFolder || sources.length > 1 || last.endsWith('/') || isFolder(folder)
  // A search may find nothing now, and its folder and the destination must pass all the same.
  const searches = sources
    .filter((source) => listingOf(call, source))
    .map((source) => ({ source, destination: isInto ? `${last}/…` : last }))
  const placed = sources
    .flatMap((source) => pathsFor(call, source))
    .flatMap((source) => {
      call.analysis.spend(4)
      const name = given.has('--parents') ? source : path.basename(source)
      const inside = `${last}/${name}`
      const mayBeNew =
        !isFolder(folder) && sources.length === 1 && named === undefined && isFolder(pathOf(call, source))
      const uncertain = call.analysis.changes.mayBeFolder(folder) && (!isInto || call.analysis.changes.touches(folder))
      const destinations = given.has('-T')
        ? [last]
        : uncertain || (isInto && mayBeNew)
          ? [last, inside]
          : [isInto ? inside : last]

      return destinations.map((destination) => ({ source, destination }))
    })
  return [...searches, ...placed]
}

function keepLinks(call: Call, { source, destination }: Placing): void {
  const [from, to] = [pathOf(call, source), pathOf(call, destination)]
  if (!hasHole(from + to) && (isFolder(from) || isLink(from) || !exists(from))) call.analysis.changes.copy(from, to)
}

function writeCopy(call: Call, { source, destination }: Placing, selection?: Selection): void {
  const from = pathOf(call, source)
  const made = hasHole(from) ? [] : call.analysis.changes.writtenIn(from)
  // Copying a folder into itself doubles what the line has written.
  call.analysis.spend(10 * made.length)
  // What is not there yet could hold any name.
  if (hasHole(from) || !isFolder(from))
    useFile(call, hasHole(from) || exists(from) ? 'write' : 'write-tree', destination)
  else reach(call, { need: 'tree', scope: 'write', from, ...(selection && { selection }) }, destination)
  for (const file of made) useFile(call, 'write', `${destination}/${file}`)
  if (!selection?.follows) keepLinks(call, { source, destination })
}

function makeLink(call: Call, { source, destination }: Placing, isRelativeToLink: boolean): void {
  const link = pathOf(call, destination)
  const target = isRelativeToLink && !path.isAbsolute(source) ? `${path.dirname(link)}/${source}` : pathOf(call, source)
  useFile(call, hasHole(target) ? 'edit' : 'mention', hasHole(target) ? TEXT : target)
  useFile(call, 'remove', destination)
  // A link to a folder gives new names to all that is in it.
  if (isFolder(target))
    reach(call, { need: 'tree', scope: 'write', denyOnly: true, from: target, selection: NEAR }, destination)
  if (!hasHole(link + target)) call.analysis.changes.link(link, target)
}

/** A link that the line makes keeps leading to its target under a new name. */
function carryLinks(call: Call, given: Arguments, { source, destination }: Placing): void {
  const from = pathOf(call, source)
  if (call.analysis.changes.throughLinks(from).length + call.analysis.changes.linkedFrom(from).length > 0) {
    call.analysis.found.unknownCode(
      `where a new link leads once ${call.name} has moved it`,
      'Make the link in a call of its own.',
    )
  }
  if (given.has('-S')) useFile(call, 'write', destination + TEXT)
}

export const cp: Program = (call) => {
  const table: OptionTable = {
    ...TARGETS,
    '-r -R --recursive -a --archive': 'flag',
    '-s --symbolic-link': 'flag',
    '-l --link': 'flag',
    '-L --dereference': 'flag',
    '-P -d --no-dereference': 'flag',
    '--sparse --no-preserve': 'text',
  }
  const given = takeOptions(call, table, {}, ['edit', 'read'])
  for (const placing of placings(call, given)) {
    const selection = given.has('-L') ? { ...EVERYTHING, follows: 'tree' as const } : undefined
    // A hard link is a second way to write the source.
    const use = given.has('-l') ? 'edit' : 'read'
    useFile(call, given.has('-r') ? `${use}-tree` : use, placing.source, selection)
    carryLinks(call, given, placing)
    if (given.has('-P')) keepLinks(call, placing)
    if (given.has('-s')) makeLink(call, placing, true)
    if (given.has('-r')) writeCopy(call, placing, selection)
    else useFile(call, 'write', placing.destination)
    // BSD's cp copies only the contents of `folder/`.
    if (given.has('-r') && placing.source.endsWith('/'))
      writeCopy(call, { ...placing, destination: given.operands.at(-1) ?? '' }, selection)
  }
}

export function move(call: Call, given: Arguments): void {
  for (const placing of placings(call, given)) {
    useFile(call, 'read-tree', placing.source)
    writeCopy(call, placing)
    carryLinks(call, given, placing)
    useFile(call, 'remove-tree', placing.source)
    if (isInside(call.state.cwd, path.resolve(pathOf(call, placing.source))))
      call.analysis.found.unknown(
        'write',
        'file',
        'where `..` leads once the working folder is moved',
        'Leave the folder first.',
      )
  }
}

export const mv: Program = (call) => void move(call, takeOptions(call, TARGETS, {}, ['edit']))

export const ln: Program = (call) => {
  const given = takeOptions(
    call,
    { ...TARGETS, '-s --symbolic': 'flag', '-r': 'flag', '-n -h --no-dereference': 'flag' },
    {},
    ['edit', 'read'],
  )
  const operands = given.operands.length === 1 && !given.has('-t') ? [...given.operands, '.'] : given.operands
  const replacing =
    given.has('-n') && operands.length === 2 && operands[1] !== '.'
      ? [{ source: operands[0] as string, destination: operands[1] as string }]
      : []
  for (const placing of [...placings(call, { ...given, operands }), ...replacing]) {
    if (!given.has('-s')) useFile(call, 'edit', placing.source)
    makeLink(call, placing, given.has('-s') && !given.has('-r') && !given.has('--parents'))
  }
}

export const install: Program = (call) => {
  const table: OptionTable = {
    ...TARGETS,
    '-d --directory': 'flag',
    '-m --mode -o --owner -g --group': 'text',
    '--strip': 'flag',
    '--strip-program': 'script',
  }
  const given = takeOptions(call, table, {}, ['edit', 'read'])
  if (given.has('-d')) for (const folder of given.operands) useAs(call, 'write', folder)
  for (const { source, destination } of given.has('-d') ? [] : placings(call, given)) {
    useFile(call, 'read', source)
    useFile(call, 'write', destination)
  }
}

const isRemote = (word: string): boolean => /^[^/]{2,}:/.test(word)

function synchronise(call: Call, given: Arguments, selection: Selection): void {
  const last = given.operands.at(-1) ?? ''
  const deletes = given.options.some(({ name }) => name.startsWith('--del'))
  for (const source of given.operands.length > 1 && !mayBeSeveral(last)
    ? given.operands.slice(0, -1)
    : given.operands) {
    if (!isRemote(source))
      useFile(call, given.has('--remove-source-files') ? 'edit-tree' : 'read-tree', source, selection)
    if (isRemote(last) || (given.operands.length === 1 && !mayBeSeveral(last))) continue
    const inside = source.endsWith('/') ? last : `${last}/${path.basename(source.replace(/^[^/]*:/, ''))}`
    const isOneFile =
      !isFolder(pathOf(call, source)) && !call.analysis.changes.mayBeFolder(pathOf(call, last)) && !last.endsWith('/')
    const destination = given.has('-R') ? `${last}/${source}` : isOneFile ? last : inside
    if (isRemote(source) || deletes)
      useFile(call, 'write-tree', destination, given.has('--delete-excluded') ? undefined : selection)
    writeCopy(call, { source, destination }, selection)
  }
}

/** Leaves out what plain `--exclude` names match. */
export function excluding(given: Arguments, followsLinks: boolean): Selection {
  // To rsync, `+ name` is an include, and `!` forgets the rules so far.
  const bringsBack = given.has('--include') || given.values('--exclude').some((glob) => /^\+ |^!$/.test(glob))
  const globs = bringsBack ? [] : given.values('--exclude').filter((glob) => !/\/./.test(glob))
  const skipped = globs.map((glob) => ({ matches: wildcard(glob.replace(/\/$/, '')), foldersOnly: glob.endsWith('/') }))
  const keeps: Selection['includes'] = ({ name, type }) =>
    !skipped.some(({ matches, foldersOnly }) => (!foldersOnly || type === 'folder') && matches(name))
  const advice = adding(({ name }) => `--exclude=${quoted(escapeWildcards(name))}`, ' before the files')
  return { enters: keeps, includes: keeps, follows: followsLinks ? 'tree' : undefined, advice }
}

export const rsync: Program = (call) => {
  const table: OptionTable = {
    '-e --rsh': 'script',
    '--exclude': 'text',
    '--include -f --filter --include-from': 'text',
    '-R --relative': 'flag',
    '-L --copy-links -k --copy-dirlinks --copy-unsafe-links': 'flag',
    '--exclude-from --password-file': 'read',
    '--files-from': 'names',
    '--copy-dest --compare-dest --link-dest': 'read-tree',
    '--log-file --write-batch --only-write-batch --backup-dir -T --temp-dir --partial-dir': 'write',
    '--chmod --chown --usermap --groupmap --bwlimit --timeout --contimeout --port --address --rsync-path -M --remote-option':
      'text',
    '--max-size --min-size --max-delete --modify-window -B --block-size --suffix --iconv --protocol': 'text',
    '--info --debug --out-format --log-file-format --compress-level --compress-choice --checksum-choice --skip-compress':
      'text',
  }
  const given = takeOptions(call, table, { exact: true })
  synchronise(call, given, excluding(given, given.has('-L')))
}

export const scp: Program = (call) => {
  const given = takeOptions(call, { '-P -c -l -J -o': 'text', '-i -F': 'mention', '-S -D': 'script' })
  for (const option of given.values('-P')) if (/command/i.test(option)) call.script(TEXT)
  synchronise(call, { ...given, has: () => false }, { ...EVERYTHING, follows: 'tree' })
}
