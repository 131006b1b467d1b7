import { attempt } from '../../core/errors.js'
import { type Location, locate, projectAt } from '../../guard/doors.js'
import type { GlobalOptions } from '../command.js'

/** For the commands that must work when nothing is set up, or `.capchain` is gone. */
export const locationOf = ({ workspace }: GlobalOptions): Location =>
  (workspace === undefined ? attempt(() => locate()) : undefined) ?? projectAt(workspace ?? process.cwd())
