// The program that Claude Code passes every shell line to. It stays in the state folder when the hook is uninstalled or
// the package removed, since a running session goes on calling it.
import path from 'node:path'
import { quote } from '../../core/quote.js'
import { ticketFolderOf } from './tickets.js'

export const PREFIX_VARIABLE = 'CLAUDE_CODE_SHELL_PREFIX'
/** The prefix that the person had before, which ours calls in turn. */
export const NEXT_PREFIX_VARIABLE = 'CAPCHAIN_NEXT_PREFIX'

const NAME = 'capchain-shell-prefix'

export const prefixFileOf = (stateHome: string): string => path.join(stateHome, NAME)

/** From any state folder. */
export const isOurPrefix = (prefix: unknown): boolean => typeof prefix === 'string' && path.basename(prefix) === NAME

/** Hooks and MCP servers come this way too. Either of two undocumented marks tells a command from those. */
export function prefixText(stateHome: string, perl: string): string {
  const prefix = prefixFileOf(stateHome)
  const matcher = [perl, `${prefix}.pl`, 'first', ticketFolderOf(stateHome), prefix].map(quote).join(' ')
  return `#!/bin/sh
# Written by capchain init for this machine (version 1).
if [ "$1" = --next ]; then
  shift
else
  case "\${AI_AGENT-}/$1" in
    claude*_agent/* | *'&& eval '*' && pwd -P >| '*) PERL_BADLANG=0 exec ${matcher} "$1" ;;
  esac
fi
next=\${${NEXT_PREFIX_VARIABLE}-}
case $next in
  '') exec /bin/sh -c "$1" ;;
  *' -'*) eval "exec \\"\\\${next% -*}\\" -\${next##* -} \\"\\$1\\"" ;;
  *) exec "$next" "$1" ;;
esac
`
}
