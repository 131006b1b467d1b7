// The shell lines that a host runs. Each says how to mend it when the hook cannot start.
import { createRequire } from 'node:module'
import path from 'node:path'
import type { Location } from '../../guard/location.js'
import { quote } from '../../guard/quote.js'

/** Holds this machine's paths for the settings files that get committed. Its folder is ignored by git. */
export const LAUNCHER = '.capchain/local/hook'

/** Git Bash takes Windows paths with forward slashes. */
const word = (file: string): string => quote(file.split(path.sep).join('/'))

function builtFile(): string {
  const manifest = createRequire(import.meta.url).resolve('capchain/package.json')
  return path.join(path.dirname(manifest), 'dist', 'capchain.cjs')
}

const orExplain = (test: string, cause: string): string =>
  `${test} || echo 'capchain: no_hook: ${cause}. In a terminal in the project, run: capchain init' >&2`

/** A host started from a desktop has neither the terminal's PATH nor its CAPCHAIN_HOME, so both are spelled out. */
function directParts({ root, stateHome }: Location): readonly [check: string, variable: string, command: string] {
  const [node, program, workspace] = [process.execPath, builtFile(), root].map(word)
  return [
    orExplain(
      `test -x ${node} && test -f ${program} && test -d ${workspace}`,
      'Node, capchain or the project has moved',
    ),
    `CAPCHAIN_HOME=${word(stateHome)}`,
    `${node} ${program} hook --workspace ${workspace}`,
  ]
}

/** For a file that stays on this machine. */
export function directLine(location: Location): string {
  const [check, variable, command] = directParts(location)
  return `${check}; ${variable} ${command}`
}

export function launcherText(location: Location): string {
  const [check, variable, command] = directParts(location)
  return `# Written by capchain init for this machine, launcher version 1.\n${check}\n${variable} exec ${command} "$@"\n`
}

/** The same on every machine. `enter` leads to the project, if the host starts its hooks elsewhere. */
export function portableLine(enter: string | undefined): string {
  const check = orExplain(`test -f ${LAUNCHER}`, 'capchain is not set up in this copy of the project')
  return [enter, check, `sh ${LAUNCHER}`].filter(Boolean).join('; ')
}

/** Ours from any version or place, or the bare command put in by hand. Someone's longer script around it is theirs. */
export const isOurLine = (line: string): boolean =>
  line.includes(LAUNCHER) ||
  /(?:^|[\s/\\'"])capchain\.cjs['"]? hook(?:\s|$)/.test(line) ||
  /^(?:npx (?:-y |--yes )?)?capchain hook(?: [^;&|]*)?(?:\|\| exit 2)?$/.test(line)
