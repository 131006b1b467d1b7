// A launcher is a shell script under CAPCHAIN_HOME that holds the paths of one installation of Node and capchain.
// The hosts' settings name only the launcher, so when those paths change there is one file to mend, not one a project.
import fs from 'node:fs'
import path from 'node:path'
import { attempt } from '../../core/errors.js'
import { quote } from '../../core/quote.js'
import { builtFile } from '../../guard/doors.js'
import { perl } from '../../sandbox/backends/backend.js'
import { readText, writeAtomically } from '../../store/files.js'

/** Git Bash takes Windows paths with forward slashes. */
export const shellPath = (file: string): string => quote(file.split(path.sep).join('/'))

/** The folder that nvm, fnm, asdf, mise, Volta or Homebrew gives each version. */
const VERSION_FOLDER = /^(.*\/)v?\d+\.\d+\.\d+[\w.-]*(\/.*)$/s

/** A shell pattern for the same file under any version. */
function inAnyVersion(file: string): string {
  const [, before, after] = VERSION_FOLDER.exec(file) ?? []
  return before && after ? `${quote(before)}*${quote(after)}` : shellPath(file)
}

/** Without it every call starts Node. Git Bash has a Perl, but not the sockets that Node has. */
export const clientInterpreter = (): string | undefined => (process.platform === 'win32' ? undefined : attempt(perl))

const installation = (): string[] => [process.execPath, builtFile('capchain.cjs')]

function launcherText(stateHome: string): string {
  const [node = '', program = ''] = installation()
  const interpreter = shellPath(clientInterpreter() ?? '/usr/bin/perl')
  return `# Written by capchain (version 1) for ${JSON.stringify(installation())}
node=${shellPath(node)} program=${shellPath(program)} perl=${interpreter}
export CAPCHAIN_HOME=${shellPath(stateHome)}

# After an upgrade. The first pair that works writes this file again.
find_installation() {
  set -- "$program"
  for program in ${inAnyVersion(program)}; do set -- "$program" "$@"; done
  for program; do
    for node in "\${program%/lib/node_modules/*}/bin/node" ${inAnyVersion(node)}; do
      [ -f "$program" ] && "$node" "$program" hook mend </dev/null >/dev/null 2>&1 && return
    done
  done
  echo 'capchain: no_hook: Node or capchain has moved. In a terminal, install capchain again if need be, and run: capchain hook mend' >&2
  exit 2
}
[ -x "$node" ] && [ -f "$program" ] || find_installation

# The line that runs this file turns any other failure into status 2, which alone stops a call.
client=\${program%/*}/hook/client.pl
if ${process.platform === 'win32' ? 'false' : '[ -x "$perl" ] && [ -s "$client" ]'}; then
  # With -t, no variable can make Perl load other code.
  PERL_BADLANG=0 exec "$perl" -tX -C0 "$client" "$node" "$program" "$@"
fi
exec "$node" "$program" hook "$@"
`
}

interface Launcher {
  readonly file: string
  readonly isOurs: boolean
  /** Its Node or its capchain is no longer there. */
  readonly isStale: boolean
}

const launcherNumbered = (stateHome: string, number: number): string =>
  path.join(stateHome, 'launchers', `capchain-${number}`)

function launchersIn(stateHome: string): Launcher[] {
  const names = attempt(() => fs.readdirSync(path.join(stateHome, 'launchers'))) ?? []
  const numbers = names.flatMap((name) => /^capchain-(\d+)$/.exec(name)?.[1] ?? []).map(Number)
  return Array.from({ length: Math.min(Math.max(0, ...numbers), 1000) }, (_, index) => {
    const file = launcherNumbered(stateHome, index + 1)
    const text = attempt(() => readText(file)) ?? ''
    const paths = attempt(() => JSON.parse(/^#.*? for (\[.*\])$/m.exec(text)?.[1] ?? '') as string[])
    const isStale = !paths?.every((each) => fs.existsSync(each))
    return { file, isOurs: String(paths) === String(installation()), isStale }
  })
}

/** The launcher that runs this installation, or will after `writeLaunchers`. */
export const launcherFor = (stateHome: string): string => launchersFor(stateHome)[0]

function launchersFor(stateHome: string): [string, ...string[]] {
  const all = launchersIn(stateHome)
  const [first, ...rest] = all.filter(({ isOurs, isStale }) => isOurs || isStale).map(({ file }) => file)
  return [first ?? launcherNumbered(stateHome, all.length + 1), ...rest]
}

/** Also takes over the launchers of installations that are gone. Returns the files that it wrote. */
export function writeLaunchers(stateHome: string): string[] {
  const text = launcherText(stateHome)
  const outdated = launchersFor(stateHome).filter((file) => attempt(() => readText(file)) !== text)
  fs.mkdirSync(path.join(stateHome, 'launchers'), { recursive: true, mode: 0o700 })
  for (const file of outdated) writeAtomically(file, text, 0o600)
  return outdated
}
