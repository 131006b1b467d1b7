import { exists } from '../../files/disk.js'
import { type Call, type Program, takeOptions, textsOf, useAs } from '../model/call.js'
import { hasHole, isVague, listingIndex, NUMBER, TEXT } from '../model/holes.js'
import { pathOf } from '../model/paths.js'
import { someLines } from './utility.js'

interface Effect {
  readonly role: 'read' | 'create' | 'script'
  readonly word: string
}

/** What a script reads, writes and runs, or nothing if it cannot be followed. */
function effectsOf(script: string): Effect[] | undefined {
  const effects: Effect[] = []
  let at = 0

  function skip(pattern: RegExp): string {
    pattern.lastIndex = at
    const text = pattern.exec(script)?.[0] ?? ''
    at += text.length
    return text
  }

  /** Moves past the next delimiter. In a regular expression, brackets hide one. */
  function delimited(delimiter: string | undefined, isExpression: boolean): boolean {
    while (at < script.length && script[at] !== delimiter) {
      if (isExpression && skip(/\[\^?\]?(?:\[([:.=])[^\n]{0,16}?\1\]|[^\]\n]){0,512}\]/y)) continue
      at += script[at] === '\\' ? 2 : 1
    }
    return at++ < script.length
  }

  function address(): boolean {
    if (script[at] !== '/' && script[at] !== '\\') return skip(/[\d$~+]*/y) !== undefined
    if (script[at] === '\\') at++
    return delimited(script[at++], true) && skip(/[IM]*/y) !== undefined
  }

  const restOfLine = (role: Effect['role']) => effects.push({ role, word: skip(/[^\n]*/y).trimStart() || TEXT })

  for (skip(/[\s;]*/y); at < script.length; skip(/[\s;]*/y)) {
    if (!address() || (skip(/\s*,\s*/y) && !address())) return undefined
    skip(/[\s!]*/y)
    const command = script[at++] ?? ''
    if (command === 's' || command === 'y') {
      const delimiter = script[at++]
      if (!delimited(delimiter, command === 's') || !delimited(delimiter, false)) return undefined
      if (skip(/[gpiImMe\d \t]*/y).includes('e')) effects.push({ role: 'script', word: TEXT })
    } else if (/[aic]/.test(command)) skip(/(?:\\[\s\S]|[^\\\n])*\\?/y)
    else if (command === '#') skip(/[^\n]*/y)
    else if (/[:btTv]/.test(command)) skip(/[ \t]*[^\s;}]*/y)
    else if (/[qQlL]/.test(command)) skip(/[ \d]*/y)
    else if (/[rRwWe]/.test(command)) restOfLine(command === 'e' ? 'script' : /r/i.test(command) ? 'read' : 'create')
    else if (!/[{}=dDgGhHnNpPxzF]/.test(command)) return undefined
  }
  return effects
}

function follow(call: Call, script: string): void {
  const effects = isVague(script) ? undefined : effectsOf(script.replaceAll(NUMBER, '0'))
  if (!effects) call.analysis.found.unknownCode('what this sed script does', 'Write the script out, with no variables.')
  for (const { role, word } of effects ?? []) useAs(call, role, hasHole(script) ? TEXT : word)
}

export const sed: Program = (call) => {
  // BSD's -i takes the next word as its suffix.
  const first = call.args.findIndex((arg) => !arg.startsWith('-'))
  const hasSuffix = /^-[nErs]*[iI]$/.test(call.args[first - 1] ?? '') && /^(?:\.\w+)?$/.test(call.args[first] ?? '-')
  const args = hasSuffix ? call.args.toSpliced(first - 1, 2, `${call.args[first - 1]}${call.args[first]}`) : call.args
  const table = {
    '-e --expression': 'text',
    '-f --file': 'read',
    '-i -I --in-place': 'attached',
    '-l --line-length': 'text',
  } as const
  const given = takeOptions(call, table, {}, ['script'], args)
  const inline = given.has('-e') || given.has('-f') ? given.values('-e') : given.operands.slice(0, 1)
  const files = given.has('-e') || given.has('-f') ? given.operands : given.operands.slice(1)
  for (const script of [inline.join('\n'), ...given.values('-f').flatMap((file) => textsOf(call, file))])
    follow(call, script)
  const suffix = given.values('-i').at(-1)
  // To GNU's, that word and the next may be files.
  const misread = hasSuffix
    ? [call.args[first] ?? '', given.operands[0] ?? ''].filter((word) => word && exists(pathOf(call, word)))
    : []
  for (const file of [...misread, ...files]) {
    useAs(call, suffix === undefined ? 'read' : 'edit', file)
    if (suffix && (/[*/]/.test(suffix) || listingIndex(file) === undefined))
      useAs(call, 'write', /[*/]/.test(suffix) ? TEXT : file + suffix)
  }
  return files.length === 0 && /^[\d,]+[pq]$/.test(inline.join()) ? someLines(call) : undefined
}
