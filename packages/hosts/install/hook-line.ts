// The shell lines that a host runs.

import path from 'node:path'
import { quote } from '../../core/quote.js'
import { builtFile } from '../../guard/workspace/built.js'
import type { Location } from '../../guard/workspace/location.js'
import type { Line } from '../common/host.js'
import { LAUNCHER } from '../settings/entries.js'

/** Git Bash takes Windows paths with forward slashes. */
const word = (file: string): string => quote(file.split(path.sep).join('/'))

const orExplain = (test: string, cause: string, mend = 'init'): string =>
  `${test} || echo 'capchain: no_hook: ${cause}. In a terminal in the project, run: capchain ${mend}' >&2`

/** For a file that stays on this machine. A host started from a desktop has neither the terminal's PATH nor its variables. */
export function directLine({ root, stateHome }: Location, start = '', workspace = word(root)): Line {
  const [node, program] = [process.execPath, builtFile('capchain.cjs')].map(word)
  const test = `test -x ${node} && test -f ${program} && test -d ${workspace}`
  return {
    command: `CAPCHAIN_HOME=${word(stateHome)} ${start}${node} ${program} hook --workspace ${workspace}`,
    check: orExplain(test, 'Node, capchain or the project has moved'),
  }
}

/** For every project. A managed line serves every user too, so it names no state folder. */
export function sharedLine({ stateHome }: Location, scope: 'user' | 'managed'): Line {
  const [node, program] = [process.execPath, builtFile('capchain.cjs')].map(word)
  const [start, mend] =
    scope === 'user' ? [`CAPCHAIN_HOME=${word(stateHome)} `, 'init --global'] : ['', 'hook install --managed']
  return {
    command: `${start}${node} ${program} hook --scope ${scope}`,
    check: orExplain(`test -x ${node} && test -f ${program}`, 'Node or capchain has moved', mend),
  }
}

export function launcherText(location: Location): string {
  // The project is the one that holds the launcher, so a copy is not judged by the original's policy.
  const { check, command } = directLine(location, 'exec ', `"\${0%${LAUNCHER}}."`)
  return `# Written by capchain init for this machine (version 1).\n${check}\n${command} "$@"\n`
}

/** The same on every machine. `folder` is the project as a shell word, if the host starts its hooks elsewhere. */
export function portableLine(folder: string | undefined): Line {
  const launcher = folder === undefined ? LAUNCHER : `${folder}/${LAUNCHER}`
  const check = orExplain(`test -f ${launcher}`, 'capchain is not set up in this copy of the project')
  return { command: `sh ${launcher}`, check }
}
