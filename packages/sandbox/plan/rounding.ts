// Says where a plan cannot keep to the patterns of the rules.
import { isInside, statOf } from '../../accesses/files/real-path.js'
import { type Rule, SCOPE_BITS } from '../../core/rules/rule.js'
import { SKIPPED_FOLDERS } from '../disk/file-index.js'
import { isFixed, shapeOf } from '../disk/survey.js'
import { permissionAt, type Region } from './plan.js'
import { type Project, patternsOf } from './project.js'

export function noteRounding(
  project: Project,
  granting: readonly string[],
  denying: readonly string[],
  regions: readonly Region[],
): void {
  const skipped = SKIPPED_FOLDERS.join(', ')
  for (const pattern of new Set(granting)) {
    if (!isFixed(shapeOf(pattern))) project.round('narrower', pattern, 'programs get the matches that exist now')
  }
  const writeOnly = (rules: readonly Rule[], scopes: number): string[] =>
    patternsOf(
      rules.filter((rule) => (rule.scopes & (SCOPE_BITS.read | SCOPE_BITS.write)) === scopes),
      'patterns',
    )
  const { allow, deny } = project.request.rights
  for (const pattern of new Set(writeOnly(deny, SCOPE_BITS.read)))
    project.round('narrower', pattern, 'what a deny says it may not read, it cannot write either')
  for (const pattern of new Set(
    patternsOf(
      allow.filter(({ scopes }) => scopes & SCOPE_BITS.write),
      'patterns',
    ),
  ))
    if (!project.grantsIn('read', [pattern]) || patternsOf(allow, 'except').length > 0)
      project.round('wider', pattern, 'what it may write but not read is readable, unless a deny says otherwise')
  for (const pattern of new Set(denying)) {
    const shape = shapeOf(pattern)
    if (isInside(shape.head, '/proc')) continue
    if (shape.anywhere)
      project.round(
        'wider',
        pattern,
        `held for the present files in the project, but not in ${skipped}, and at the top of the folders around it`,
      )
    else if (!isFixed(shape)) project.round('wider', pattern, 'held for the matches that exist now')
    else if (permissionAt(regions, shape.head) === 'write' && !statOf(shape.head))
      project.round('wider', pattern, 'it does not exist, and can be made')
  }
}
