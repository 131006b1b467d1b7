import type { Stats } from 'node:fs'
import path from 'node:path'
import { attempt, CapchainError } from '../../core/errors.js'
import { disk } from './observed.js'

interface RealPath {
  /** Where the call would land. The file, and folders above it, need not exist. */
  readonly real: string
  /** The other names that it went by on the way: the one given, and each symlink's. */
  readonly aliases: readonly string[]
}

/** As in Linux. */
const MAX_LINKS = 40
/** The call has other files open than we have. */
const DESCRIPTOR = /^\/(?:dev|proc\/\d+(?:\/task\/\d+)?)\/fd\/\d+$/

/** Follows symlinks, dangling ones too, and takes `..` after them as the kernel does. */
export function realPathOf(absolute: string, followLast = true): RealPath {
  const given = path.resolve(absolute)
  if (given === absolute && hasNoLinks(given)) return { real: given, aliases: [] }
  const names = new Set([given])
  let { root: reached, rest } = split(absolute)
  for (let links = 0; rest.length > 0; ) {
    const next = path.join(reached, rest.pop() as string)
    if (links > 0 && followLast && rest.length === 0 && DESCRIPTOR.test(next))
      throw new CapchainError('cannot_tell', `${given} leads to a file descriptor`, "Use the file's real path.")
    const target = rest.length > 0 || followLast ? linkTarget(next) : undefined
    if (target === undefined) {
      reached = next
      continue
    }
    if (++links > MAX_LINKS) throw new CapchainError('cannot_tell', `${given} goes through a loop of symlinks`)
    names.add(path.join(next, ...rest.toReversed()))
    const leads = split(target)
    reached = leads.root || reached
    rest = [...rest, ...leads.rest]
  }
  const real = spelledAsOnDisk(reached, followLast)
  return { real, aliases: [...names].filter((name) => name !== real) }
}

/** The usual case, of a plain file or a new one in a plain folder, needs no walk. */
function hasNoLinks(file: string): boolean {
  const real = existingRealPath(file)
  if (real !== undefined) return real === file
  const folder = path.dirname(file)
  return existingRealPath(folder) === folder && linkTarget(file) === undefined
}

/** The segments come last first, ready to pop. */
function split(text: string): { root: string; rest: string[] } {
  const { root } = path.parse(text)
  const segments = text.slice(root.length).split(path.sep === '/' ? '/' : /[\\/]/)
  return { root, rest: segments.filter((segment) => segment !== '' && segment !== '.').reverse() }
}

function linkTarget(file: string): string | undefined {
  return statOf(file)?.isSymbolicLink() ? disk.readLink(file) : undefined
}

/** Of a link itself, not its target. With a file in place of a folder, or no permission, the call itself would fail too. */
export const statOf = (file: string): Stats | undefined => attempt(() => disk.lstat(file))

/** A link to a pipe or a socket exists, but has none. */
export const existingRealPath = (file: string): string | undefined =>
  disk.exists(file) ? attempt(() => disk.realPath(file)) : undefined

/** On disks that ignore case, and for Windows' short names, the part that exists takes its stored spelling. */
function spelledAsOnDisk(file: string, includingLast: boolean): string {
  const missing: string[] = []
  for (let at = file; ; at = path.dirname(at)) {
    const real = at === file && !includingLast ? undefined : existingRealPath(at)
    if (real !== undefined || path.dirname(at) === at) return path.join(real ?? at, ...missing.reverse())
    missing.push(path.basename(at))
  }
}

/** The path with each missing name replaced by one in its folder that Unicode holds to be the same. */
export function withEquivalentNames(absolute: string): string {
  if (disk.exists(absolute)) return absolute
  const { root, rest } = split(absolute)
  let reached = root
  for (let name = rest.pop(); name !== undefined; name = rest.pop()) {
    const found = statOf(path.join(reached, name)) ? name : equivalentIn(reached, name.normalize())
    if (found === undefined) return path.join(reached, [name, ...rest.reverse()].join(path.sep))
    reached = path.join(reached, found)
  }
  return reached
}

/** A folder that cannot be listed has none, as the tool could not list it either. */
const equivalentIn = (folder: string, normal: string): string | undefined =>
  attempt(() => disk.entries(folder))?.find(({ name }) => name.normalize() === normal)?.name

/** Whether the disk under this real path takes `A` and `a` for one name. */
export function ignoresCase(real: string): boolean {
  for (let at = real; path.dirname(at) !== at; at = path.dirname(at)) {
    const name = path.basename(at)
    const other = name === name.toUpperCase() ? name.toLowerCase() : name.toUpperCase()
    const stat = other === name ? undefined : statOf(at)
    if (stat) return statOf(path.join(path.dirname(at), other))?.ino === stat.ino
  }
  return process.platform !== 'linux'
}

/** A path as rules spell it. `C:\Shop\a.txt` is `/C:/Shop/a.txt`, in each of the spellings that Windows takes for it. */
export function fileName(absolute: string, platform: path.PlatformPath = path): string {
  if (platform.sep === '/') return absolute.normalize()
  const plain = absolute.replace(/^[\\/]{2}[?.][\\/]UNC[\\/]/i, '\\\\').replace(/^[\\/]{2}[?.][\\/]/, '')
  const [first = '', ...rest] = plain.split(/[\\/]+/)
  // Windows drops dots and spaces at the end of a name, and `name:stream` is a part of `name`.
  const names = rest
    .map((name) => name.replace(/:.*$/s, '').replace(/(?<![. ])[. ]+$/, ''))
    .filter((name) => name !== '')
  return `/${[first === '' ? 'UNC' : first.toUpperCase(), ...names].join('/')}`.normalize()
}

/** The inverse of `fileName`. */
export const nativePath = (name: string): string =>
  path.sep === '/' ? name : path.resolve(name.replace(/^\/UNC\//, '//').replace(/^\/([A-Z]:)\/?/, '$1/'))

/** Both are spelled as rules spell paths. */
export const isInside = (name: string, folder: string): boolean =>
  name.startsWith(folder) && (name.length === folder.length || name[folder.length] === '/' || folder === '/')
