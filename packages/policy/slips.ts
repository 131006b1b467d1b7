// Spellings that are valid rules and match no call. They are habits from the shell, .gitignore or another tool's rules.

import { type CapchainError, invalidInput } from '../core/errors.js'
import { SCOPES } from '../core/rules/rule.js'

interface Slip {
  /** The kinds of resource that it is a slip in. Without a list, all of them. */
  readonly kinds?: readonly string[]
  readonly shape: RegExp
  readonly why: string
  readonly hint: string
}

const ONE_EACH = 'Write each on a line of its own, with a dash, and indent them alike.'
const SCOPE = `(?:${SCOPES.join('|')})`

const SLIPS: readonly Slip[] = [
  // YAML joins a line that is indented too far, or has no dash, to the line before it.
  {
    shape: new RegExp(`[\\s,;]-?${SCOPE}\\s+[a-z]+:\\S|\\s-\\s+[a-z]+:\\S`),
    why: 'it holds two rules',
    hint: ONE_EACH,
  },
  { shape: /[\s,;](?:file(?!:\/\/)|cmd|url|table|tool|agents):\S/, why: 'it holds two resources', hint: ONE_EACH },
  { kinds: ['env', 'tool', 'table', 'agents'], shape: /[,|]/, why: 'it holds a list', hint: ONE_EACH },
  { kinds: ['env', 'tool', 'url'], shape: /\s/, why: 'it holds a space', hint: ONE_EACH },
  {
    kinds: ['file'],
    shape: /,\s|,[.*~]|[,;]$|\|/,
    why: 'it holds a list',
    hint: `${ONE_EACH} For a comma in a name, write *.`,
  },
  { kinds: ['cmd'], shape: /(?:^|\s)\w[\w-]*,(?:\s|$)/, why: 'it holds a list', hint: ONE_EACH },
  {
    shape: /[\u00A0\u00AD\u200B\u2060\uFEFF\uFFFD\u201C\u201D]|\s[\u2013\u2014\u2212]\w/,
    why: 'it holds an invisible or typographic character',
    hint: 'Type it again with plain spaces, quotes and dashes.',
  },
  { shape: /^[!^]/, why: 'a name is no regular expression, and cannot be negated', hint: 'Use * and "except".' },
  { shape: /\{\w+\.\.\w+\}/, why: 'a range in braces is not followed', hint: 'Use *, or list the names: {1,2,3}.' },
  { kinds: ['file', 'tool', 'env', 'table'], shape: /\?/, why: '"?" is no wildcard', hint: 'Use *.' },
  {
    // Not the [id] of a web framework's routes.
    kinds: ['file', 'tool', 'env', 'table'],
    shape: /\[(?:[!^].*|(?:\w-\w)+\w?|\d\d+|(\w)\1)\]|\.\[\w+\]$|\*[^/]*\[.*\]/i,
    why: '[ ] is no wildcard',
    hint: 'Use *, or list the names: {a,b}.',
  },
  {
    kinds: ['file', 'tool', 'env', 'agents'],
    shape: /^["']|["']$/,
    why: 'the quotes would be part of the name',
    hint: 'Leave them out, or quote the whole rule.',
  },
  {
    kinds: ['file'],
    shape: /^(?![A-Za-z]:[\\/]).*\\/,
    why: 'a backslash would be part of the name',
    hint: 'Separate folders with /. A space or a dot needs no escape.',
  },
  {
    kinds: ['file'],
    shape: /^(?:\$[A-Z_]+(?:\/|$)|%\w+%|~\w+\/)|\$\{/,
    why: 'a variable is not filled in',
    hint: 'Write ~/ for the home folder. A relative path starts at the project.',
  },
  { kinds: ['env'], shape: /^\$|=/, why: 'it is not the name of a variable', hint: 'Write it like env:NODE_ENV.' },
  {
    kinds: ['tool'],
    shape: /\(/,
    why: 'it is not the name of a tool',
    hint: 'For a command, write cmd:git push. For a path, write file:src/**.',
  },
  {
    kinds: ['cmd'],
    shape: /(?:^|\s)~|\$[\w{(*@]|`/,
    why: 'the shell fills in ~ and $ before a command is judged',
    hint: 'Remove the rule, or name the command alone, or the files that it must not touch, as in "write file:~/Documents/**".',
  },
  {
    kinds: ['cmd'],
    shape: /[|;&<>]/,
    why: 'it holds an operator of the shell',
    hint: 'Write one rule for each command.',
  },
  {
    kinds: ['cmd'],
    shape: /^(?:\w+=|\*?-|\*[^\s/]+\s|[\w-]+\*\w\w)/,
    why: 'its first word is not a program',
    hint: 'Start with the program, or with * and a space for any program. A * stays within one word.',
  },
]

/** Why this name surely does not match what its writer had in mind, if that is so. */
export function slipIn(kind: string, name: string): CapchainError | undefined {
  // In a command, quotes make any text one plain word.
  const text = kind === 'cmd' ? name.replace(/"[^"]*"|'[^']*'/g, 'x') : name
  const slip = SLIPS.find(({ kinds, shape }) => (kinds?.includes(kind) ?? true) && shape.test(text))
  return slip && invalidInput(`Bad resource "${kind}:${name.slice(0, 200)}": ${slip.why}`, slip.hint)
}
