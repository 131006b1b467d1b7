import fs from 'node:fs'
import path from 'node:path'
import { realPathOf } from '../accesses/real-path.js'
import { sha256Hex } from '../core/bytes.js'
import { CapchainError } from '../core/errors.js'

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

export const trustFileOf = ({ root }: Location): string => path.join(root, '.capchain', 'trust.json')
export const keyringFileOf = ({ state }: Location): string => path.join(state, 'keys.json')
export const storeFileOf = ({ state }: Location): string => path.join(state, 'store.db')

export function locate(options: LocationOptions = {}): Location {
  const home = options.home ?? process.env[process.platform === 'win32' ? 'USERPROFILE' : 'HOME'] ?? systemHome()
  const folder = options.workspace ?? findWorkspace(process.cwd())
  if (folder === undefined) {
    throw new CapchainError('no_workspace', `No .capchain folder is in or above ${process.cwd()}`, 'Run: capchain init')
  }
  const root = realPathOf(path.resolve(folder)).real
  const stateHome = realPathOf(
    path.resolve(options.stateHome ?? (process.env.CAPCHAIN_HOME || defaultStateHome(home))),
  ).real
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
    if (path.dirname(folder) === folder) return undefined
  }
}

const systemHome = (): string => process.getBuiltinModule('node:os').homedir()

function defaultStateHome(home: string): string {
  const { XDG_STATE_HOME, LOCALAPPDATA } = process.env
  if (process.platform === 'win32') return path.join(LOCALAPPDATA || path.join(home, 'AppData', 'Local'), 'capchain')
  if (process.platform === 'darwin') return path.join(home, 'Library', 'Application Support', 'capchain')
  return path.join(XDG_STATE_HOME || path.join(home, '.local', 'state'), 'capchain')
}
