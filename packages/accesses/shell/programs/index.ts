import type { Program } from '../model/call.js'
import { entryFor } from '../model/table.js'
import { tar, unzip, zip } from './archives.js'
import { awk } from './awk.js'
import { capchain } from './capchain.js'
import { cp, install, ln, mv, rsync, scp } from './copiers.js'
import { fd, find } from './find.js'
import { FORGES } from './forges.js'
import { git } from './git.js'
import { ag, grep, rg } from './grep.js'
import { INTERPRETERS } from './interpreters.js'
import { jq, yq } from './jq.js'
import { LAUNCHERS } from './launchers.js'
import { du, ls, tree } from './listers.js'
import { patch } from './patch.js'
import { PRINTERS } from './printers.js'
import { RUNNERS } from './runners.js'
import { sed } from './sed.js'
import { curl, wget } from './transfers.js'
import { UTILITIES } from './utilities.js'
import { WRAPPERS } from './wrappers.js'

/** Everything that is known about programs, by name. A key lists names with spaces between. */
const TABLES: readonly Record<string, Program>[] = [
  UTILITIES,
  PRINTERS,
  WRAPPERS,
  RUNNERS,
  LAUNCHERS,
  FORGES,
  INTERPRETERS,
  { capchain, git, curl, wget, patch, ls, tree, du, yq, rg, ln, mv, cp, install, rsync, scp, zip, unzip },
  {
    'ag ack': ag,
    'awk gawk mawk nawk': awk,
    'fd fdfind': fd,
    'find gfind bfs': find,
    'grep egrep fgrep rgrep ggrep zgrep ugrep ug': grep,
    'jq gojq': jq,
    'sed gsed': sed,
    'tar gtar bsdtar': tar,
  },
]

export function programNamed(name: string): Program | undefined {
  const unversioned = /^(python|perl|ruby|php)[\d.]+$/.exec(name)?.[1] ?? name
  for (const table of TABLES) {
    const program = entryFor(table, unversioned)
    if (program) return program
  }
  return undefined
}

/** Whether a known program's first words say what it does, and so belong in a message. */
export const hasSubcommands = (name: string): boolean =>
  name === 'git' || name === 'capchain' || [RUNNERS, LAUNCHERS, FORGES].some((table) => entryFor(table, name))
