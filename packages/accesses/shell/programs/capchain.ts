// Agents may look at their rights, but never change them.
import type { Call, Program } from '../model/call.js'
import { mentionFiles } from '../model/files.js'
import { hasHole, WORDS } from '../model/holes.js'

const READ_ONLY =
  /^(?:|help(?: .*)?|tree(?: .*)?|(?:token (?:inspect|verify)|claims (?:check|list)|policy (?:check|test|show)|requests list)(?: .*)?|(?:allow|audit show) auth:[\d:]+)$/s
const COMMANDS =
  /^(?:init|accept|allow|demo|doctor|ui|token|revoke|claims|hook|pause|requests|audit|policy|key|mcp|http|serve|revocations|exec|sandbox|report)$/

/** Its command, its package, or a file of its code. */
export const isCapchain = (word: string): boolean =>
  word.toLowerCase().includes('capchain') &&
  /(?:^|[/\\:])capchain(?:@[^/]*|\.(?:[cm]?js|cmd|exe|ps1)|[/\\]dist[/\\].*)?$|node_modules[/\\]capchain[/\\]/.test(
    word.toLowerCase(),
  )

function withoutGlobalOptions(args: readonly string[]): string[] {
  return args.filter(
    (arg, at) =>
      arg.includes(WORDS) ||
      !(
        /^--(?:json|workspace(?:=.*)?)$/s.test(arg) ||
        (args[at - 1] === '--workspace' && args[at - 2] !== '--workspace')
      ),
  )
}

function isReadOnly(args: readonly string[]): boolean {
  const words = withoutGlobalOptions(args)
  const commands = words.slice(0, -1)
  // After any other option, `--help` could be that option's value. The hook reads its arguments by itself.
  const asksForHelp =
    /^(?:--help|-h|--version|-V)$/.test(args.at(-1) ?? '') &&
    words.length === args.length &&
    commands.length <= (words.at(-1)?.includes('h') ? 2 : 0) &&
    commands.every((word) => /^[a-z]+$/.test(word) && word !== 'hook')
  return asksForHelp || READ_ONLY.test(words.map((word) => word.replaceAll(' ', '_') || '_').join(' '))
}

export const capchain: Program = (call) => {
  mentionFiles(call, call.args, 'mention')
  if (isReadOnly(call.args)) return
  const [command = ''] = withoutGlobalOptions(call.args)
  call.analysis.found.add({
    need: 'protected',
    reason: `Agents may not run ${COMMANDS.test(command) && !hasHole(command) ? `this \`capchain ${command}\`` : 'this capchain'} command`,
    advice:
      'Ask the person to run it. Agents may run help, tree, token inspect|verify, claims check|list, policy check|test|show, requests list, and allow KEY with no option.',
  })
}

/** Any program may be a launcher that we do not know, so `… capchain token mint` is refused wherever it stands. */
export function checkCapchainAmong(call: Call): void {
  const [verb = '', ...packages] = call.args.filter((arg) => !arg.startsWith('-') && arg !== 'global')
  if (/^(?:uninstall|remove|rm|un|r|unlink)$/.test(verb) && packages.includes('capchain')) {
    call.analysis.found.add({
      need: 'protected',
      reason: 'Agents may not uninstall capchain',
      advice: 'Ask the person to do it.',
    })
  }
  const words = call.args.flatMap((arg) => (isCapchain(arg.split(' ')[0] as string) ? arg.split(' ') : [arg]))
  const at = words.findIndex(
    (word, index) =>
      isCapchain(word) &&
      COMMANDS.test(withoutGlobalOptions(words.slice(index + 1, index + 8)).find((each) => each !== '--') ?? ''),
  )
  if (at >= 0) capchain({ ...call, args: words.slice(at + 1).filter((word) => word !== '--') })
}
