// A mount gives a whole folder or one file, and only one that exists. These are the folders that make up for that.
import path from 'node:path'
import { existingRealPath, isInside, realPathOf, statOf } from '../../accesses/files/real-path.js'
import { escapeGlob, globToText } from '../../core/glob.js'
import { isFixed, shapeOf } from '../disk/survey.js'
import { permissionAt, type Region } from './plan.js'
import { hasNoLinks, isUnder, MOST_SINGLE_FILES, type Project, patternsOf } from './project.js'
import { type Adjustments, permissionOf } from './regions.js'

/** The leading folders of granting patterns that match too many files to grant one by one. */
export function roundedOutward(
  project: Project,
  granting: readonly string[],
  matches: Map<string, string[]>,
): string[] {
  return granting.flatMap((pattern) => {
    const { head } = shapeOf(pattern)
    const files = matches.get(pattern) ?? []
    if (files.length <= MOST_SINGLE_FILES || !isUnder(project.trees)(head) || !project.grantsIn('write', [pattern]))
      return []
    matches.set(pattern, [])
    project.round(
      'wider',
      `${escapeGlob(head)}/**`,
      `writable, as over ${MOST_SINGLE_FILES} files match ${globToText(pattern)}`,
    )
    return head
  })
}

/** Making, replacing or removing a single granted file changes its folder, which the token may not grant. */
export function openFolders(project: Project, adjust: Adjustments): string[] {
  const { policy, line, rights } = project.request
  const isWritable = (folder: string): boolean =>
    permissionOf({ path: folder, isFolder: true }, rights, adjust) === 'write'
  const existingAbove = (file: string): string =>
    existingRealPath(path.dirname(file)) ?? existingAbove(path.dirname(file))
  const named = line.writes
    .map((file) => realPathOf(file, false).real)
    .filter((file) => rights.grants('write', `file:${file}`) && !isWritable(file))
    .map(existingAbove)
  const stated =
    policy.createIn.length > 0 && grantsAnyWrite(project) ? project.anchored(policy.createIn).map(globToText) : []
  const folders = [...new Set([...named, ...stated])].filter(
    (folder) =>
      isUnder(project.trees)(folder) &&
      existingRealPath(folder) === folder &&
      !isWritable(folder) &&
      project.survey.entriesOf(folder).length <= MOST_SINGLE_FILES,
  )
  for (const folder of folders)
    project.round('wider', `${escapeGlob(folder)}/*/**`, 'new entries can be made, and symlinks replaced')
  return folders
}

function grantsAnyWrite(project: Project): boolean {
  const { allow, deny } = project.request.rights
  return project.grantsIn('write', [...patternsOf(allow, 'patterns'), ...patternsOf(deny, 'except')])
}

/** A mount needs a folder that exists. Outside the project, one is made only for a line that writes in it. */
export function foldersToMake(
  project: Project,
  granting: readonly string[],
  allowance: readonly string[],
  regions: readonly Region[],
  adjust: Adjustments,
): string[] {
  const { line, rights } = project.request
  const whole = granting
    .filter((pattern) => pattern.endsWith('/**'))
    .map(shapeOf)
    .filter(isFixed)
  const isWanted = (folder: string): boolean =>
    isInside(folder, project.tree) || line.writes.some((file) => isInside(file, folder))
  // A name with an extension is taken for a file, which `create_in` lets a program make.
  const candidates = [
    ...whole.map(({ head }) => head).filter(isWanted),
    ...allowance.filter((file) => path.extname(file) === ''),
  ]
  return [...new Set(candidates)].filter(
    (folder) =>
      !statOf(folder) &&
      hasNoLinks(folder) &&
      permissionAt(regions, folder) !== 'write' &&
      permissionOf({ path: folder, isFolder: true }, rights, adjust) === 'write',
  )
}
