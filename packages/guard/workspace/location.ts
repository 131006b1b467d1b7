import fs from 'node:fs'
import path from 'node:path'
import { realPathOf } from '../../accesses/files/real-path.js'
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
}

export interface LocationOptions {
  /** The project's folder. By default it is found upward from the working folder. */
  readonly workspace?: string | undefined
  /** By default `CAPCHAIN_HOME`, or else the user's state folder. */
  readonly stateHome?: string | undefined
  readonly home?: string | undefined
}

export const trustFileOf = ({ root }: Pick<Location, 'root'>): string => path.join(root, '.capchain', 'trust.json')
export const keyringFileOf = ({ state }: Pick<Location, 'state'>): string => path.join(state, 'keys.json')
export const storeFileOf = ({ state }: Pick<Location, 'state'>): string => path.join(state, 'store.db')
/** Holds the path of the project that a state folder belongs to. */
export const rootNoteOf = ({ state }: Pick<Location, 'state'>): string => path.join(state, 'workspace')

export function locate(options: LocationOptions = {}): Location {
  const home = options.home ?? userHome()
  const folder = options.workspace ?? findWorkspace(process.cwd())
  if (folder === undefined) {
    throw new CapchainError('no_workspace', `No .capchain folder is in or above ${process.cwd()}`, 'Run: capchain init')
  }
  const root = realPathOf(path.resolve(folder)).real
  const stated = options.stateHome === undefined ? stateHomeFor(home) : path.resolve(options.stateHome)
  if (!path.isAbsolute(stated))
    throw invalidInput(`The state folder ${stated} is relative`, 'Set CAPCHAIN_HOME to an absolute path.')
  const stateHome = realPathOf(path.resolve(stated)).real
  const name = `${path
    .basename(root)
    .replace(/[^\w-]/g, '_')
    .slice(0, 40)}-${sha256Hex(root).slice(0, 16)}`
  return { root, home, stateHome, state: path.join(stateHome, 'workspaces', name) }
}

export function findWorkspace(start: string): string | undefined {
  for (let folder = path.resolve(start); ; folder = path.dirname(folder)) {
    // The folder alone is not enough: CAPCHAIN_HOME may be ~/.capchain.
    if (['policy.yaml', 'trust.json'].some((name) => fs.existsSync(path.join(folder, '.capchain', name)))) return folder
    // Or the project would come under the policy of one above it.
    if (fs.existsSync(path.join(folder, '.capchain'))) assertNotForbidden(path.join(folder, '.capchain', 'policy.yaml'))
    if (path.dirname(folder) === folder) return undefined
  }
}
