import { oncePer } from '../../core/once-per.js'
import { foldFileName } from '../../core/rules/case-folding.js'
import type { Scope } from '../../core/rules/rule.js'
import type { Environment } from '../need.js'
import {
  type Folders,
  KEYS,
  PROTECTED_NAMES,
  type Protected,
  type ProtectedPath,
  protectedPaths,
} from './protected-files.js'
import { fileName, isInside } from './real-path.js'

const folded = oncePer((paths: readonly ProtectedPath[]) =>
  paths.map((entry) => ({ ...entry, path: foldFileName(fileName(entry.path)) })),
)

/** Tells which files are protected. Names are compared in lower case, as some disks do. */
export class Protection {
  readonly #keys: string
  readonly #list: () => readonly ProtectedPath[]
  #paths: readonly ProtectedPath[] | undefined

  /** `sideFolder` is where the host keeps this session's side files. */
  constructor(folders: Folders, env: Environment, sideFolder: string | undefined) {
    this.#keys = foldFileName(fileName(folders.stateHome))
    this.#list = () => protectedPaths(folders, env, sideFolder)
  }

  /** As they were on disk when this was first asked. */
  get paths(): readonly ProtectedPath[] {
    this.#paths ??= this.#list()
    return this.#paths
  }

  /** Reads no disk after the first call, so a walk can ask about every file. */
  of(scope: Scope, name: string): Protected | undefined {
    const lower = foldFileName(name)
    if (isInside(lower, this.#keys)) return KEYS
    if (scope === 'read' || scope === 'execute') return undefined
    const byPath = folded(this.paths).find(
      ({ path, except }) => isInside(lower, path) && !isExcepted(lower.slice(path.length + 1).split('/'), except),
    )?.why
    const byName = lower.includes('/.') ? protectedName(lower) : undefined
    return byName?.promptable === false ? byName : (byPath ?? byName)
  }
}

/** Packages often ship their authors' host folders, which no host loads and `rm -r node_modules` must not trip over. */
function protectedName(file: string): Protected | undefined {
  const names = file.replace(/\/node_modules\/(?!.*\.capchain).*/s, '').split('/')
  const tails = names.flatMap((name, index) => (name.startsWith('.') ? [names.slice(index)] : []))
  return PROTECTED_NAMES.find(({ path, except }) =>
    tails.some(
      (tail) => path.startsWith(tail[0] ?? '') && startsWith(tail, path) && !isExcepted(tail.slice(1), except),
    ),
  )?.why
}

const startsWith = (names: readonly string[], pattern: string): boolean =>
  pattern.split('/').every((part, index) => part === names[index] || (part === '*' && Boolean(names[index])))

const isExcepted = (names: readonly string[], except: readonly string[] = []): boolean =>
  except.some((pattern) => startsWith(names, pattern))
