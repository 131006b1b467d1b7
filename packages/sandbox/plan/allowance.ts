// What a command gets beyond its token, so that ordinary programs run.

import path from 'node:path'
import { disk } from '../../accesses/files/observed.js'
import { isInside } from '../../accesses/files/real-path.js'
import { ignoreFiles } from '../../accesses/search/ignore-files.js'
import { escapeGlob, sampleOfGlob } from '../../core/glob.js'
import { contentIsTracked, isGenuine } from '../disk/git.js'
import { linksOn, shapeOf } from '../disk/survey.js'
import { hasNoLinks, isUnder, type Project } from './project.js'

/** Where the paths of an allowance lead. A symlink in the project may be an agent's work, so it leads nowhere. */
export function targetsOf(project: Project, files: readonly string[]): string[] {
  const isInProject = isUnder(project.trees)
  return files.flatMap((file) => {
    const real = project.survey.placeAt(file)?.path
    return real === undefined || (real !== file && linksOn(file).some((link) => isInProject(link.path))) ? [] : real
  })
}

function writesInProject(project: Project, granting: readonly string[]): boolean {
  const tree = escapeGlob(project.tree)
  return project.grantsIn('write', [`${tree}/*`, ...granting.filter((pattern) => isInside(pattern, tree))])
}

/** Build output is for agents that write something, if only temporary files. A symlink in its place gives nothing. */
export function outputFolders(project: Project, granting: readonly string[]): string[] {
  const { policy } = project.request
  const inTree = (patterns: readonly string[]): string[] => project.anchored(patterns).map((each) => shapeOf(each).head)
  const stated = inTree(policy.write)
  if (project.grantsIn('write', [`${escapeGlob(project.tree)}/*/*`])) return stated.filter(hasNoLinks)
  if (!writesInProject(project, granting) && !project.grantsIn('write', ['/tmp/*'])) return []
  // Not `.git/info/exclude`, which any agent that may commit can write.
  const askIgnoreFiles = ignoreFiles(project.tree, ['.gitignore'])
  const isIgnored = (folder: string): boolean =>
    folder !== project.tree &&
    isInside(folder, project.tree) &&
    (askIgnoreFiles({ path: path.relative(project.tree, folder), name: path.basename(folder), type: 'folder' }) ??
      isIgnored(path.dirname(folder)))
  const outputs = inTree(policy.outputs).filter((folder) => disk.exists(path.dirname(folder)) && isIgnored(folder))
  return [...outputs, ...stated].filter(hasNoLinks)
}

/** The repository of a worktree, or of a project in a subfolder, lies outside what the token names. */
export function gitFolders(project: Project, scope: 'read' | 'write', granting: readonly string[]): string[] {
  const { line } = project.request
  const isNeeded =
    scope === 'write'
      ? line.writesToGit && writesInProject(project, granting)
      : line.runsGit && project.grantsIn('read', [`${escapeGlob(project.tree)}/*/*`])
  return isNeeded && project.repository && isGenuine(project.repository) ? [project.repository.common] : []
}

/** Git takes a masked file for a changed one, and could print a tracked one anyway. */
export function trackedTest(project: Project): (file: string) => boolean {
  const { line, rights } = project.request
  const repository = project.repository
  if (
    !repository ||
    !line.runsGit ||
    !rights.grants('read', `file:${sampleOfGlob(`${escapeGlob(project.tree)}/.git/objects/*`)}`)
  )
    return () => false
  project.round(
    'wider',
    `${escapeGlob(project.tree)}/**`,
    'on a line that runs git, a denied file whose content git tracks is readable',
  )
  const isTracked = contentIsTracked(repository)
  return (file) => isInside(file, project.tree) && isTracked(file)
}
