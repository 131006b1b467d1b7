import type { HereDoc, Redirect, Redirection } from 'unbash'
import { isZsh, type Shell } from './model/analysis.js'
import { noteText, reach, useFile } from './model/files.js'
import { hasHole, NUMBER, TEXT } from './model/holes.js'
import { substitute } from './script.js'
import { assign } from './variables.js'
import { expandQuoted, expandText, expandWord } from './words.js'
import { refuseInZsh } from './zsh.js'

interface Streams {
  /** What the command reads, if a redirect says. */
  input?: string
  /** Whether that is text in the line, which comes as if through a pipe. */
  isPiped?: boolean
  /** Whether what it prints is sent elsewhere, or mixed with its errors. */
  diverted: boolean
  /** Whether a redirect may fail, and so keep the command from running. */
  mayFail: boolean
  /** Records the files written, once it is known what the command prints. */
  finish(printed: string): void
}

function hereDocument(shell: Shell, { body, delimiter, operator }: HereDoc): string {
  const raw = operator === '<<-' ? body.text.replace(/^\t+/gm, '') : body.text
  if (delimiter?.quoted) return raw
  if (!body.parts) return raw.replace(/\\([$`\\])|\\\n/g, '$1')
  const text = expandQuoted(shell, body.parts)
  return operator === '<<-' ? text.replace(/^\t+/gm, '') : text
}

function descriptorOf(shell: Shell, { descriptor, operator }: Redirection): number {
  if (descriptor?.type === 'FileDescriptor') return descriptor.value
  if (!descriptor) return operator.startsWith('<') ? 0 : 1
  assign(shell, descriptor.name, [NUMBER])
  return -1
}

function openSocket({ analysis }: Shell): void {
  analysis.found.unknown('write', 'url', 'what is sent over a raw socket', 'Use curl.')
}

export function applyRedirects(shell: Shell, redirects: readonly Redirection[]): Streams {
  const { modes } = shell.analysis
  const outputs: { opener: Shell; target: string; operator: string; descriptor: number }[] = []
  const streams: Streams = {
    diverted: false,
    mayFail: false,
    finish(printed) {
      for (const { opener, target, operator, descriptor } of outputs) {
        const isWhole = operator === '>' && descriptor === 1 && outputs.length === 1
        reach(opener, { need: 'path', scope: 'write' }, target, isWhole ? printed : TEXT)
        if (!isWhole && descriptor === 1) noteText(opener, target, printed, operator.endsWith('>>'))
      }
    },
  }

  function open({ operator }: Redirect, descriptor: number, target: string): void {
    const duplicates = operator.endsWith('&') && /^(?:\d+-?|-)$/.test(target.replaceAll(NUMBER, '9'))
    const isOutput = descriptor === 1 || descriptor === 2
    if (isOutput && (duplicates ? !/^[12]$/.test(target) : operator === '<')) modes.add('rewired-output')
    if (descriptor > 9 || descriptor < 0) modes.add('rewired-output')
    const mayJoinOutput = duplicates ? target !== '2' : operator !== '<' && /\/(?:stdout|fd\/\d+)$/.test(target)
    streams.diverted ||= descriptor === 1 || mayJoinOutput
    streams.mayFail ||= duplicates ? !/^[12]$/.test(target) || modes.has('rewired-output') : target !== '/dev/null'
    if (duplicates) return
    // Bash expands the word after `>&` a second time.
    if (operator === '>&' && (hasHole(target) || /[$`*?[~{(\\'"]/.test(target))) {
      shell.analysis.found.unknownCode('what the word after >& expands to', 'Use &> instead.')
    }
    if (/^\/dev\/(?:tcp|udp)\//.test(target)) openSocket(shell)
    else if (operator.startsWith('<')) useFile(shell, operator === '<>' ? 'edit' : 'read', target)
    else outputs.push({ opener: { ...shell }, target, operator, descriptor })
  }

  for (const redirect of redirects) {
    const descriptor = descriptorOf(shell, redirect)
    if (descriptor > 9) refuseInZsh(shell, 'a descriptor above 9')
    if (redirect.type === 'Redirect' && redirect.operator.includes('>') && redirect.target?.text.startsWith('!'))
      refuseInZsh(shell, '>!', 'Use > or >| instead.')
    let text = TEXT
    if (redirect.type === 'HereDoc') text = hereDocument(shell, redirect)
    else if (redirect.target && redirect.type === 'HereString') text = `${expandText(shell, redirect.target)}\n`
    else if (redirect.target && redirect.type === 'Redirect') {
      const [part, ...others] = redirect.target.parts ?? []
      if (redirect.operator === '<' && part?.type === 'ProcessSubstitution' && others.length === 0) {
        text = substitute(shell, part.script)
      } else {
        const targets = expandWord(shell, redirect.target)
        streams.mayFail ||= targets.length !== 1
        for (const target of targets) open(redirect, descriptor, target)
        // A POSIX shell does not expand a glob here.
        if (redirect.target.parts?.some(({ type }) => type === 'Glob'))
          open(redirect, descriptor, redirect.target.value)
      }
    }
    if (descriptor !== 0) continue
    // Zsh reads each input in turn.
    streams.input = streams.input !== undefined && isZsh(shell) ? TEXT : text
    streams.isPiped = redirect.type !== 'Redirect'
  }
  return streams
}
