// The pure step from an agent's rights, and the places where they may change, to the regions of its sandbox.
import path from 'node:path'
import { UNNAMED } from '../../core/glob.js'
import { least, type Permission, type Region, type Rights } from './plan.js'

/** A file or folder at which the permission may differ from that of the folder around it. */
export interface Place {
  readonly path: string
  readonly isFolder: boolean
  /** The name that led here through a symlink. A deny on it holds for the target. */
  readonly alias?: string | undefined
  /** A folder that could not be looked into, and so may hold anything. */
  readonly isClosed?: boolean | undefined
}

type Test = (file: string) => boolean

/** What the sandbox adds to the token, and takes from it. */
export interface Adjustments {
  /** The allowance. A deny still beats it. */
  readonly addsRead: Test
  readonly addsWrite: Test
  /** Folders in which new entries may be made. Their present entries must be among the places. */
  readonly isOpen: Test
  /** Denied files that this command may read all the same. */
  readonly isExempt: Test
  readonly isHidden: Test
  readonly isReadOnly: Test
  /** The agent's own temporary files, which no rule speaks of. */
  readonly isScratch: Test
}

/** Only a `**` covers both a name that no rule spells out and a name below that one. */
function namesIn(folder: string): string[] {
  const entry = `${folder === '/' ? '' : folder}/${UNNAMED}`
  return [entry, `${entry}/${UNNAMED}/${UNNAMED}`]
}

/** For a folder, this is what holds for the things in it that no rule singles out. */
export function permissionOf(place: Place, rights: Rights, adjust: Adjustments): Permission {
  if (place.isClosed) return 'none'
  const standsFor = (file: string): string[] => (place.isFolder ? namesIn(file) : [file])
  const isOpen = place.isFolder && adjust.isOpen(place.path)

  function byName(file: string): Permission {
    if (adjust.isScratch(file)) return 'write'
    if (adjust.isHidden(file)) return 'none'
    const resource = `file:${file}`
    const mayRead = rights.grants('read', resource)
    if (!mayRead && rights.forbids('read', resource)) return adjust.isExempt(file) ? 'read' : 'none'
    const mayWrite =
      rights.grants('write', resource) || ((isOpen || adjust.addsWrite(file)) && !rights.forbids('write', resource))
    if (mayWrite && !adjust.isReadOnly(file)) return 'write'
    return mayRead || mayWrite || adjust.addsRead(file) || adjust.isExempt(file) ? 'read' : 'none'
  }

  function byAlias(file: string): Permission {
    if (rights.forbids('read', `file:${file}`) && !adjust.isExempt(file)) return 'none'
    return rights.forbids('write', `file:${file}`) ? 'read' : 'write'
  }

  return [...standsFor(place.path).map(byName), ...(place.alias ? standsFor(place.alias).map(byAlias) : [])].reduce(
    least,
  )
}

/**
 * Keeps the places at which the permission changes. One that is listed twice gets the lesser of its two.
 * `system` are the places that only the allowance to read singles out, so none is asked about where all is readable.
 */
export function regionsOf(
  places: readonly Place[],
  rights: Rights,
  adjust: Adjustments,
  system: readonly Place[],
): Region[] {
  const all = new Map<string, Region>()
  const at = (file: string): Region => all.get(file) ?? around(file)
  const around = (file: string): Region => at(path.dirname(file))
  function decide(place: Place): void {
    const permission = least(permissionOf(place, rights, adjust), all.get(place.path)?.permission ?? 'write')
    all.set(place.path, { path: place.path, isFolder: place.isFolder, permission })
  }

  for (const place of [{ path: '/', isFolder: true }, ...places]) decide(place)
  for (const place of system) if (at(place.path).permission !== 'read') decide(place)
  return [...all.values()]
    .filter((region) => region.path === '/' || region.permission !== around(region.path).permission)
    .sort((a, b) => (a.path < b.path ? -1 : 1))
}
