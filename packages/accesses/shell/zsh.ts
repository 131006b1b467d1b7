// What zsh does with a line that Bash would read otherwise. The line is parsed as Bash, so other syntax is refused.
import type { Command } from 'unbash'
import type { Shell } from './model/analysis.js'
import { isZsh } from './model/analysis.js'

/** Each is another name for the variable in capitals. */
export const TIED = /^(?:path|cdpath|fpath|manpath|mailpath|module_path)$/
/** They hold zsh's own tables and settings, and so decide what a later word runs. */
const STEERING =
  /^(?:options|commands|(?:dis_)?(?:functions|[gs]?aliases)|nameddirs|dirstack|argv|histchars|HISTCHARS|\w+_functions|(?:READ)?NULLCMD|FPATH|MODULE_PATH|TMPPREFIX|PROMPT4|KEYBOARD_HACK|STTY|ARGV0|USERNAME|E?[UG]ID)$/
export const ZSH_INTEGERS =
  /^(?:COLUMNS|LINES|SHLVL|ERRNO|HISTSIZE|SAVEHIST|KEYTIMEOUT|LISTMAX|(?:LOG|MAIL)CHECK|TRY_BLOCK_\w+|ZLE_RPROMPT_INDENT)$/
/** Zsh refuses a value for these, or replaces it unasked. */
export const SET_BY_ZSH =
  /^(?:status|pipestatus|ARGC|TTYIDLE|match|mbegin|mend|MATCH|MBEGIN|MEND|history|builtins|modules|parameters|reswords|signals|func(?:stack|trace)|userdirs|usergroups|job(?:dirs|states|texts)|ZSH_\w+)$/
const HOOKS = /^(?:chpwd|zshexit|zsh_directory_name|TRAP[A-Z\d]+)$/
/** Builtins and reserved words that run code, set variables or change the shell. To Bash they are programs. */
const OWN_COMMANDS =
  /^(?:-|repeat|foreach|noglob|nocorrect|chdir|integer|float|private|functions|unfunction|unhash|disable|r|sched|vared|getln|pushln|zcompile|zformat|zparseopts|zregexparse|zstyle)$/

export function refuseInZsh(shell: Shell, what: string, advice = 'Write it more plainly, or use bash -c.'): void {
  if (isZsh(shell)) shell.analysis.found.unknownCode(`what zsh makes of ${what}`, advice)
}

export function checkVariableName(shell: Shell, name: string): void {
  if (STEERING.test(name)) refuseInZsh(shell, `the variable ${name}`, 'Give it another name.')
}

export function checkFunctionName(shell: Shell, name: string): void {
  if (HOOKS.test(name)) refuseInZsh(shell, 'a function of this name', 'Give it another name.')
}

export function checkCommandName(shell: Shell, [name = '', ...args]: readonly string[]): void {
  // With other options, `print` sets a variable or expands its words again.
  if (OWN_COMMANDS.test(name) || (name === 'print' && args.some((arg) => /^-.*[^-rnl]/.test(arg))))
    refuseInZsh(shell, `\`${name}\``)
}

/** `{cat a}` is a group, and `<1-9>` a glob. */
export function checkCommandSyntax(shell: Shell, { name, args, redirects }: Command): void {
  const closesGroup = ({ text }: { text: string }) => /^[^{]*(?<!\\)\}$/.test(text)
  if (name?.text.startsWith('{') || [...(name ? [name] : []), ...args].some(closesGroup))
    refuseInZsh(shell, 'a lone brace')
  for (const redirect of redirects) {
    if (redirect.type === 'Redirect' && redirect.operator === '<' && /^\d*-\d*$/.test(redirect.target?.text ?? ''))
      refuseInZsh(shell, 'a range in angle brackets')
  }
}

/** Whether the text after `$name` belongs to it: a subscript, a modifier such as `:h`, or more of the name. */
export function continuesParameter(shell: Shell, parameter: string, following: string): boolean {
  const text = following.replaceAll('\\\n', '')
  const isLonger = (parameter === '$#' && /^[\w@*{]/.test(text)) || (/^\$\d$/.test(parameter) && /^\d/.test(text))
  if (/^\[(?![-\d,@*]+\])/.test(text) || (parameter === '$#' && isLonger))
    refuseInZsh(shell, 'the text after a variable', 'Put braces around its name.')
  return (isLonger || /^\[|^:[aAcefFghlPqQrstuwWx&]/.test(text)) && isZsh(shell)
}
