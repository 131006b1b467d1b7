import fs from 'node:fs'
import path from 'node:path'
import { attempt } from '../../core/errors.js'
import { type Location, locate, rootNoteOf } from '../../guard/doors.js'
import { readText } from '../../store/files.js'
import { type Diagnosis, diagnose } from './doctor.js'

export interface ProjectDiagnosis extends Diagnosis {
  readonly workspace: string
}

/** Examines each project that has keys under `CAPCHAIN_HOME` and is still where it was. */
export async function diagnoseAll(here: Location): Promise<ProjectDiagnosis[]> {
  const parent = path.dirname(here.state)
  const roots = (attempt(() => fs.readdirSync(parent)) ?? [])
    .flatMap((name) => attempt(() => readText(rootNoteOf({ state: path.join(parent, name) }))) ?? [])
    .filter((root) => fs.existsSync(root))
  const all: ProjectDiagnosis[] = []
  for (const workspace of new Set(roots.sort()))
    all.push({ workspace, ...(await diagnose(locate({ ...here, workspace }))) })
  return all
}
