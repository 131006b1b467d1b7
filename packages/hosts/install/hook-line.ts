// The shell lines that a host runs.

import type { Location } from '../../guard/doors.js'
import { builtFile } from '../../guard/doors.js'
import type { Line } from '../common/host.js'
import { LAUNCHER } from '../settings/entries.js'
import { launcherFor, shellPath } from './launcher.js'

const orExplain = (test: string, cause: string, mend = 'init'): string =>
  `${test} || echo 'capchain: no_hook: ${cause}. In a terminal in the project, run: capchain ${mend}' >&2`

/** For a file that stays on this machine. A host started from a desktop has neither the terminal's PATH nor its variables. */
export function directLine({ root, stateHome }: Location, workspace = shellPath(root)): Line {
  const launcher = shellPath(launcherFor(stateHome))
  return {
    command: `/bin/sh ${launcher} --workspace ${workspace}`,
    check: orExplain(`test -f ${launcher} && test -d ${workspace}`, 'CAPCHAIN_HOME or the project has moved'),
  }
}

/** For every project. A managed line serves every user too, so it runs nothing that a user could replace. */
export function sharedLine({ stateHome }: Location, scope: 'user' | 'managed'): Line {
  if (scope === 'user') {
    const launcher = shellPath(launcherFor(stateHome))
    const check = orExplain(`test -f ${launcher}`, 'CAPCHAIN_HOME has moved', 'init --global')
    return { command: `/bin/sh ${launcher} --scope user`, check }
  }
  const [node, program] = [process.execPath, builtFile('capchain.cjs')].map(shellPath)
  return {
    command: `${node} ${program} hook --scope managed`,
    check: orExplain(`test -x ${node} && test -f ${program}`, 'Node or capchain has moved', 'hook install --managed'),
  }
}

export function launcherText(location: Location): string {
  // The project is the one that holds this file, so a copy is not judged by the original's policy.
  const { check, command } = directLine(location, `"\${0%${LAUNCHER}}."`)
  return `# Written by capchain init for this machine (version 2).\n${check}\nexec ${command} "$@"\n`
}

/** The same on every machine. `folder` is the project as a shell word, if the host starts its hooks elsewhere. */
export function portableLine(folder: string | undefined): Line {
  const launcher = folder === undefined ? LAUNCHER : `${folder}/${LAUNCHER}`
  const check = orExplain(`test -f ${launcher}`, 'capchain is not set up in this copy of the project')
  return { command: `sh ${launcher}`, check }
}
