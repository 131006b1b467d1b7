// The program that Claude Code passes every shell line to. It stays in the state folder when the hook is uninstalled or
// the package removed, since a running session goes on calling it.
import fs from 'node:fs'
import path from 'node:path'
import { loadedByShell } from '../../accesses/files/loaded-code.js'
import { existingRealPath } from '../../accesses/files/real-path.js'
import type { Environment } from '../../accesses/need.js'
import { CapchainError } from '../../core/errors.js'
import { quote } from '../../core/quote.js'
import { ticketFolderOf } from './tickets.js'

export const PREFIX_VARIABLE = 'CLAUDE_CODE_SHELL_PREFIX'
/** The prefix that the person had before, which ours calls in turn. */
export const NEXT_PREFIX_VARIABLE = 'CAPCHAIN_NEXT_PREFIX'

const NAME = 'capchain-shell-prefix'

export const prefixFileOf = (stateHome: string): string => path.join(stateHome, NAME)

/** For a settings file that other machines read. It runs a link in the home folder, and without one the hook refuses. */
export const PORTABLE_PREFIX = `/bin/sh -c 'own=$HOME/.claude/${NAME}; [ "-x" "$own" ] && exec "$own" "$0"; exec /bin/sh "-c" "$0"'`

export const prefixLinkOf = (home: string): string => path.join(home, '.claude', NAME)

/** From any state folder. */
export const isOurPrefix = (prefix: unknown): boolean =>
  prefix === PORTABLE_PREFIX || (typeof prefix === 'string' && path.basename(prefix) === NAME)

/** The real path of the prefix that a host with these variables passes its commands to, if it is one of ours. */
export function prefixIn(env: Environment): string | undefined {
  const stated = env[PREFIX_VARIABLE]
  if (!stated || !isOurPrefix(stated)) return undefined
  const real = existingRealPath(stated === PORTABLE_PREFIX ? prefixLinkOf(env.HOME ?? '/') : stated)
  return real && fs.statSync(real).mode & fs.constants.S_IXUSR ? real : undefined
}

export const leadsToPrefix = (stateHome: string, env: Environment): boolean => prefixIn(env) === prefixFileOf(stateHome)

/** A fixed place from which the host's shell loads code is protected. One in the working folder cannot be. */
export function faultOfVariables(env: Environment, home: string): CapchainError | undefined {
  const loaded = loadedByShell(env, home)
  const { variable } = loaded.find(({ file }) => !path.isAbsolute(file)) ?? {}
  if (!variable) return undefined
  const kept = loaded.filter((each) => each.variable === variable && path.isAbsolute(each.file)).map(({ file }) => file)
  const mend = kept.length > 0 ? `export ${variable}=${quote(kept.join(':'))}` : `unset ${variable}`
  return new CapchainError(
    'no_sandbox',
    `${variable} has an empty or relative entry, so Claude Code's shell could load an agent's code with no sandbox`,
    `The person can leave only absolute paths where it is set, and start Claude Code again. In a shell: ${mend}`,
  )
}

/** The prefix tells the hooks that it starts where the tickets are. */
export const TICKETS_VARIABLE = 'CAPCHAIN_TICKETS'

/** Hooks and MCP servers come this way too. Either of two undocumented marks tells a command from those. */
export function prefixText(stateHome: string, perl: string): string {
  const prefix = prefixFileOf(stateHome)
  // With -t, no variable can make Perl load other code.
  const matcher = [perl, '-tX', '-C0', `${prefix}.pl`, 'first', ticketFolderOf(stateHome), prefix].map(quote).join(' ')
  return `#!/bin/sh
# Written by capchain init for this machine (version 1).
if [ "$1" = --next ]; then
  shift
else
  case "\${AI_AGENT-}/$1" in
    claude*_agent/* | *'&& eval '*' && pwd -P >| '*) PERL_BADLANG=0 exec ${matcher} "$1" ;;
  esac
fi
export ${TICKETS_VARIABLE}=${quote(ticketFolderOf(stateHome))}
next=\${${NEXT_PREFIX_VARIABLE}-}
case $next in
  '') exec /bin/sh -c "$1" ;;
  *' -'*) eval "exec \\"\\\${next% -*}\\" -\${next##* -} \\"\\$1\\"" ;;
  *) exec "$next" "$1" ;;
esac
`
}
