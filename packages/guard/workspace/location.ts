import fs from 'node:fs'
import path from 'node:path'
import { fileName, isInside, realPathOf } from '../../accesses/files/real-path.js'
import { checkoutOf, inMainCheckout } from '../../accesses/files/worktrees.js'
import { sha256Hex } from '../../core/bytes.js'
import { CapchainError, invalidInput } from '../../core/errors.js'
import { assertNotForbidden } from '../../store/file-fault.js'
import { stateHomeFor, userHome } from './state-home.js'

/** Where everything of one workspace is. `root` and `stateHome` are real paths. */
export interface Location {
  readonly root: string
  /** The user's home folder, for `~`. */
  readonly home: string
  /** `CAPCHAIN_HOME`: the private keys and stores of every workspace. */
  readonly stateHome: string
  /** This workspace's folder in there. */
  readonly state: string
  /** The folder of the organisation's policy, which most machines do not have. */
  readonly organisation: string
}

export interface LocationOptions {
  /** The project's folder. By default it is found upward from the working folder. */
  readonly workspace?: string | undefined
  /** By default `CAPCHAIN_HOME`, or else the user's state folder. */
  readonly stateHome?: string | undefined
  readonly home?: string | undefined
  readonly organisation?: string | undefined
}

export const trustFileOf = ({ root }: Pick<Location, 'root'>): string => path.join(root, '.capchain', 'trust.json')
export const keyringFileOf = ({ state }: Pick<Location, 'state'>): string => path.join(state, 'keys.json')
export const storeFileOf = ({ state }: Pick<Location, 'state'>): string => path.join(state, 'store.db')
/** Holds the path of the project that a state folder belongs to. */
export const rootNoteOf = ({ state }: Pick<Location, 'state'>): string => path.join(state, 'workspace')
export const userPolicyOf = ({ stateHome }: Location): string => path.join(stateHome, 'user', 'policy.yaml')
export const organisationPolicyOf = ({ organisation }: Location): string => path.join(organisation, 'policy.yaml')

/** No variable moves it, as users and projects can set those. */
const ORGANISATION = process.platform === 'win32' ? 'C:\\Program Files\\capchain' : '/etc/capchain'

/** A git worktree is the same project as its main checkout, unless it was set up by itself. */
export function locate(options: LocationOptions = {}): Location {
  const folder = options.workspace ?? findWorkspace(process.cwd())
  if (folder === undefined) return nearestWithState(process.cwd(), options)
  const own = locationOf(folder, options)
  const mainRoot = hasState(own) ? undefined : inMainCheckout(own.root)
  if (mainRoot === undefined) return own
  const main = locationOf(mainRoot, options)
  return isWorkspace(own.root) && !isWorkspace(mainRoot) && !hasState(main) ? own : main
}

/** The project that work in this folder belongs to, set up or not: the one above it, else its repository, else itself. */
export function projectAt(folder: string, options: LocationOptions = {}): Location {
  const found = findWorkspace(folder)
  const own = locate({ ...options, workspace: found ?? folder })
  const checkout = found === undefined && !hasState(own) ? checkoutOf(realPathOf(path.resolve(folder)).real) : undefined
  // Some people keep their whole home folder in git.
  const isProject = checkout !== undefined && !isInside(fileName(realPathOf(own.home).real), fileName(checkout))
  return isProject ? locate({ ...options, workspace: checkout }) : own
}

/** A project that runs on the user's policy has no `.capchain` to be found by. */
function nearestWithState(start: string, options: LocationOptions): Location {
  for (let folder = start; ; folder = path.dirname(folder)) {
    const location = locate({ ...options, workspace: folder })
    if (hasState(location) && (folder === start || folder !== location.home)) return location
    if (path.dirname(folder) === folder || checkoutOf(start) === folder) {
      throw new CapchainError('no_workspace', `No .capchain folder is in or above ${start}`, 'Run: capchain init')
    }
  }
}

const hasState = ({ state }: Location): boolean => fs.existsSync(state)

function locationOf(folder: string, options: LocationOptions): Location {
  const { home = userHome(), organisation = ORGANISATION } = options
  const root = realPathOf(path.resolve(folder)).real
  const stated = options.stateHome === undefined ? stateHomeFor(home) : path.resolve(options.stateHome)
  if (!path.isAbsolute(stated))
    throw invalidInput(`The state folder ${stated} is relative`, 'Set CAPCHAIN_HOME to an absolute path.')
  const stateHome = realPathOf(path.resolve(stated)).real
  const name = `${path
    .basename(root)
    .replace(/[^\w-]/g, '_')
    .slice(0, 40)}-${sha256Hex(root).slice(0, 16)}`
  return { root, home, stateHome, state: path.join(stateHome, 'workspaces', name), organisation }
}

/** The folder alone is not enough: CAPCHAIN_HOME may be ~/.capchain. */
const isWorkspace = (folder: string): boolean =>
  ['policy.yaml', 'trust.json'].some((name) => fs.existsSync(path.join(folder, '.capchain', name)))

export function findWorkspace(start: string): string | undefined {
  for (let folder = path.resolve(start); ; folder = path.dirname(folder)) {
    if (isWorkspace(folder)) return folder
    // Or the project would come under the policy of one above it.
    if (fs.existsSync(path.join(folder, '.capchain'))) assertNotForbidden(path.join(folder, '.capchain', 'policy.yaml'))
    if (path.dirname(folder) === folder) return undefined
  }
}
