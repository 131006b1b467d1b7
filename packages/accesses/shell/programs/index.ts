import type { Program } from '../call.js'
import { tar, unzip, zip } from './archives.js'
import { awk } from './awk.js'
import { capchain } from './capchain.js'
import { cp, install, ln, mv, rsync, scp } from './copiers.js'
import { fd, find } from './find.js'
import { git } from './git.js'
import { ag, grep, rg } from './grep.js'
import { INTERPRETERS } from './interpreters.js'
import { ls, tree } from './listers.js'
import { patch } from './patch.js'
import { PRINTERS } from './printers.js'
import { RUNNERS } from './runners.js'
import { sed } from './sed.js'
import { curl, wget } from './transfers.js'
import { UTILITIES } from './utilities.js'
import { WRAPPERS } from './wrappers.js'

let programs: Map<string, Program> | undefined

/** Everything that is known about programs, by name. A key lists names with spaces between. */
const table = (): Record<string, Program> => ({
  ...UTILITIES,
  ...PRINTERS,
  ...WRAPPERS,
  ...RUNNERS,
  ...INTERPRETERS,
  ...{ capchain, git, curl, wget, patch, ls, tree, rg, ln, mv, cp, install, rsync, scp, zip, unzip },
  'ag ack': ag,
  'awk gawk mawk nawk': awk,
  'fd fdfind': fd,
  'find gfind bfs': find,
  'grep egrep fgrep rgrep ggrep zgrep ugrep': grep,
  'sed gsed': sed,
  'tar gtar bsdtar': tar,
})

export function programNamed(name: string): Program | undefined {
  programs ??= new Map(
    Object.entries(table()).flatMap(([names, program]) => names.split(' ').map((each) => [each, program])),
  )
  return programs.get(name) ?? programs.get(/^(python|perl|ruby|php)[\d.]+$/.exec(name)?.[1] ?? '')
}

/** Whether a known program's first words say what it does, and so belong in a message. */
export const hasSubcommands = (name: string): boolean =>
  name === 'git' || name === 'capchain' || Object.values(RUNNERS).includes(programNamed(name) as Program)
