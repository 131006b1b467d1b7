// What a command may not reach or change, whatever its token says.

import path from 'node:path'
import { disk } from '../../accesses/files/observed.js'
import { PROTECTED_NAMES, userPath } from '../../accesses/files/protected-files.js'
import { existingRealPath, isInside, realPathOf, statOf } from '../../accesses/files/real-path.js'
import type { Environment } from '../../accesses/need.js'
import { escapeGlob } from '../../core/glob.js'
import { SKIPPED_FOLDERS } from '../disk/file-index.js'
import { outOfReach } from './fixed-places.js'
import { type Link, permissionAt, type Region } from './plan.js'
import { isUnder, type Project } from './project.js'

/** `excepted` are the folders within those that agents work in. */
export function protectedPatterns(project: Project): { protecting: string[]; excepted: string[] } {
  const listed = project.request.rights.protectedPaths().filter((entry) => path.isAbsolute(entry.path))
  const entries = [
    ...PROTECTED_NAMES.map((entry) => ({ ...entry, path: `/**/${entry.path}` })),
    // A name that is absent is found by no walk.
    ...project.trees
      .slice(1)
      .flatMap((tree) => PROTECTED_NAMES.map((entry) => ({ ...entry, path: `${escapeGlob(tree)}/${entry.path}` }))),
    // The host's folders for each project are many, and the agent reaches its own with the file tools.
    ...listed.flatMap((entry) => {
      const own = [escapeGlob(entry.path)]
      const except = entry.except?.filter((name) => !name.includes('*'))
      // A host that is started in a worktree loads the copies there. Nothing runs a copy of capchain's code.
      return (entry.why.promptable ? project.inEachTree(own) : own).map((pattern) => ({ path: pattern, except }))
    }),
  ]
  return {
    protecting: entries.map((entry) => entry.path),
    excepted: entries.flatMap((entry) => entry.except?.map((name) => `${entry.path}/${name}`) ?? []),
  }
}

/** The host puts what is in these before the model, and follows a symlink there to any file. The file tools make none. */
export const hostMemories = (home: string, env: Environment): string[] => [
  `${escapeGlob(realPathOf(userPath('.claude/projects', home, env)).real)}/*/memory`,
  '/**/.claude/agent-memory*',
]

export function hiddenPlaces(
  project: Project,
  system: readonly string[],
): { paths: string[]; except: string[]; test: (file: string) => boolean } {
  const { folders, env } = project.request
  const listed = outOfReach(folders.home, env)
  const named = listed.temporary.flatMap((folder) => project.survey.entriesOf(folder, listed.names))
  const kept = [...project.trees, folders.home]
  // A folder that holds the project, such as /tmp/vscode-demo, is not the socket that its name suggests.
  const paths = [...listed.paths, ...named]
    .flatMap((file) => existingRealPath(file) ?? [])
    .filter((file) => !kept.some((tree) => isInside(tree, file)) || file === '/run')
  const except = [...listed.except, ...[...kept, ...system].filter((file) => isInside(file, '/run'))]
  const isShown = (file: string, top: string): boolean =>
    except.some((each) => each !== top && isInside(each, top) && isInside(file, each))
  return {
    paths: [folders.stateHome, ...paths],
    except: except.filter((file) => !kept.includes(file)),
    test: (file) =>
      isInside(file, folders.stateHome) || paths.some((top) => isInside(file, top) && !isShown(file, top)),
  }
}

/** Each costs a few dozen looks before and after a command. */
const MOST_WATCHED_FOLDERS = 8

/** The protected names in the folder where a command starts, and in those of the project that its token grants. */
export function namesInWorkFolders(
  project: Project,
  regions: readonly Region[],
  allowance: readonly string[],
): string[] {
  const granted = regions.filter(
    ({ path, isFolder, permission }) => isFolder && permission === 'write' && !allowance.includes(path),
  )
  const folders = [realPathOf(project.request.cwd).real, ...granted.map((region) => region.path)].filter(
    (folder) =>
      isInside(folder, project.tree) &&
      !folder
        .slice(project.tree.length)
        .split('/')
        .some((name) => SKIPPED_FOLDERS.includes(name)),
  )
  const names = PROTECTED_NAMES.map((entry) => entry.path).filter((name) => !name.includes('*'))
  return folders.slice(0, MOST_WATCHED_FOLDERS).flatMap((folder) => names.map((name) => path.join(folder, name)))
}

export function watchedNames(project: Project, files: readonly string[], regions: readonly Region[]): Link[] {
  const isNear = isUnder([
    ...project.trees,
    project.request.folders.home,
    ...(project.repository ? [project.repository.common] : []),
  ])
  const isExposed = (file: string): boolean => isNear(file) && permissionAt(regions, path.dirname(file)) === 'write'
  const realFolders = new Map<string, string>()
  const watched = [...new Set(files)].filter(isExposed).flatMap((given) => {
    const folder = path.dirname(given)
    realFolders.set(folder, realFolders.get(folder) ?? realPathOf(folder).real)
    const file = path.join(realFolders.get(folder) ?? folder, path.basename(given))
    const stats = project.survey.isAbsent(folder) ? undefined : statOf(file)
    if (!isExposed(file) || (stats && !stats.isSymbolicLink())) return []
    return { path: file, target: stats ? disk.readLink(file) : '' }
  })
  // While a folder stays absent, so does all in it.
  const absent = new Set(watched.filter(({ target }) => target === '').map((link) => link.path))
  return watched.filter((link) => !absent.has(path.dirname(link.path)))
}
