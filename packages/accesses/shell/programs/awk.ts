import { type Call, type Program, takeOptions, textsOf, useAs } from '../model/call.js'
import { isVague, TEXT } from '../model/holes.js'
import type { Role } from '../model/options.js'

const TOKEN = /\\\n|#[^\n]*|"(?:\\[\s\S]|[^"\\\n])*"|[\w.]+|\|[|&]|&&|>[>=]|<=|\+\+|--|\S|\n/y
const EXPRESSION = /\/(?:\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\\n]){0,256}\]|[^/\\[\n])*\//y
const ENDS_VALUE = /^(?:[\w."]|[)\]$]|\+\+|--|\/.)/
const KEYWORDS = /^(?:print|printf|return|else|do|in|case)$/
const ENDS_STATEMENT = /^[;}\n]?$/

function tokensOf(program: string): string[] | undefined {
  const tokens: string[] = []
  for (let at = 0; at < program.length; ) {
    const previous = tokens.at(-1) ?? ''
    const opensExpression = program[at] === '/' && (!ENDS_VALUE.test(previous) || KEYWORDS.test(previous))
    // Awks differ on whether this slash divides, and a quote or a # after it would then hide different code.
    if (
      program[at] === '/' &&
      /^(?:\)|\+\+|--|length|getline)$/.test(previous) &&
      /^\/[^/\n]*["#][^/\n]*\//.test(program.slice(at, at + 1024)) &&
      /system|getline|[|>]/.test(program)
    )
      return undefined
    const pattern = opensExpression ? EXPRESSION : TOKEN
    pattern.lastIndex = at
    const token = pattern.exec(program)?.[0]
    if (token === '"' || (token === undefined && opensExpression)) return undefined
    const continues = token === '\n' && /^(?:,|&&|\|\||[?:])$/.test(previous)
    if (token && !/^#|^\\\n/.test(token) && !continues) tokens.push(token)
    at += token?.length ?? 1
  }
  return tokens
}

/** The text of a string that stands alone between its neighbours. */
function literal(token: string | undefined, neighbour: string | undefined, alone: RegExp): string {
  return token?.startsWith('"') && !token.includes('\\') && alone.test(neighbour ?? '') ? token.slice(1, -1) : TEXT
}

/** To gawk, `/inet/tcp/0/host/80` is a socket. */
function open(call: Call, role: Role, name: string): void {
  if (/^\/inet[46]?\//.test(name))
    call.analysis.found.unknown('write', 'url', 'what is sent over a raw socket', 'Use curl.')
  else useAs(call, role, name)
}

function follow(call: Call, program: string): void {
  const tokens = isVague(program) ? undefined : tokensOf(program)
  if (!tokens || tokens.some((token) => /^(?:@|ARGV|SYMTAB)$/.test(token))) {
    call.analysis.found.unknownCode('what this awk program does', 'Write the program out, and pass values with -v.')
    return
  }
  let depth = 0
  let printDepth: number | undefined
  let getlineDepth: number | undefined
  for (const [at, token] of tokens.entries()) {
    const target = () => literal(tokens[at + 1], tokens[at + 2], /^[;})\n]?$/)
    if (token === '(' || token === '[') depth++
    else if (token === ')' || token === ']') depth--
    else if (ENDS_STATEMENT.test(token) && depth <= (printDepth ?? depth)) printDepth = getlineDepth = undefined
    else if (/^[\d.]*printf?$/.test(token)) printDepth = depth
    else if (/^[\d.e]*getline$/.test(token)) getlineDepth = depth
    else if (/^[\d.e]*system$/.test(token)) call.script(literal(tokens[at + 2], tokens[at + 3], /^\)$/))
    else if (token === '<' && depth === getlineDepth) open(call, 'read', target())
    else if ((token === '>' && depth === printDepth) || token === '>>') open(call, 'create', target())
    else if (token === '|' || token === '|&') {
      open(
        call,
        'script',
        tokens[at + 1] === 'getline' ? literal(tokens[at - 1], tokens[at - 2], /^[;{(\n]?$/) : target(),
      )
    }
  }
}

export const awk: Program = (call) => {
  const given = takeOptions(
    call,
    {
      '-F --field-separator -v --assign': 'text',
      '-e --source': 'text',
      '-f --file -E --exec': 'read',
      '-i --include -l --load -W': 'text',
      '-o -p -d -D --pretty-print --profile --dump-variables --debug': 'attached',
    },
    { stopsAtOperand: true },
    ['script'],
  )
  const isInline = !given.has('-e') && !given.has('-f')
  const programs = isInline
    ? given.operands.slice(0, 1)
    : [...given.values('-e'), ...given.values('-f').flatMap((file) => textsOf(call, file))]
  if (given.has('-o') || given.values('-i').some((name) => name !== 'inplace')) programs.push(TEXT)
  for (const program of programs) follow(call, program)
  for (const file of given.operands.slice(isInline ? 1 : 0)) {
    if (!/^[A-Za-z_]\w*=/.test(file)) open(call, given.has('-i') ? 'edit' : 'read', file)
  }
}
