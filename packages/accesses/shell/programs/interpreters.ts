import { before } from '../../../core/lists.js'
import { exists } from '../../files/disk.js'
import { type Call, type Program, takeOptions, useAs } from '../model/call.js'
import { mentionFiles, useFile } from '../model/files.js'
import { hasHole, isVague, mayBeFlag, mayBeSeveral, TEXT, WORDS } from '../model/holes.js'
import { type OptionTable, parseOptions } from '../model/options.js'
import { linkTargets, pathOf } from '../model/paths.js'
import { applySettings, leadingSettings } from '../model/settings.js'
import { checkCapchainAmong, isCapchain } from './capchain.js'
import { denyPublishing } from './publishing.js'
import { packageCommandsOf } from './runners.js'

const MOST_LITERALS = 200

export const isStream = (file: string): boolean => /^\/+(?:dev|proc)\//.test(file)

/** A script in a file is a program like any other; one in the line is followed. */
const shell: Program = (call) => {
  const firstWord = before(call.args, (arg) => !arg.startsWith('-')).length
  const args = call.args.filter((arg, at) => at > firstWord || !/^--(?:login|norc|noprofile)$/.test(arg))
  if (args[0] === '--version' || args[0] === '--help') return
  const settings = leadingSettings(args)
  const letters = settings.filter((arg) => /^-\w+$/.test(arg)).join('')
  applySettings(
    call,
    settings.map((arg) => (/^-\w+$/.test(arg) ? arg.replace(/[clsi]/g, 'e') : arg)),
  )
  const operands = args.slice(settings.length).filter((arg, at) => at > 0 || !/^--?$/.test(arg))
  const [first, ...rest] = operands
  if (letters.includes('c')) {
    call.isWrapper = true
    // The first word after the script is its `$0`.
    call.script(first ?? '', { args: mayBeSeveral(rest[0] ?? '') ? rest : rest.slice(1), input: call.input })
  } else if (first === undefined || letters.includes('s') || first === '/dev/stdin') {
    call.isWrapper = true
    call.script(call.input, { args: first === '/dev/stdin' ? rest : operands })
  } else if (isStream(first) || mayBeFlag(first)) call.script(TEXT)
  else {
    runFile(call, operands)
    for (const text of call.analysis.changes.scriptsIn(pathOf(call, first)))
      call.script(text, { file: first, args: rest, input: call.input })
  }
}

function runFile(call: Call, [file = '', ...args]: readonly string[]): void {
  const names = [file, ...(hasHole(file) ? [] : linkTargets(call, file.includes('/') ? file : `./${file}`))]
  if (names.some(isCapchain)) call.run(['capchain', ...args], { denyOnly: true })
  else if (!hasHole(file)) {
    // A deny on a program holds when its file is handed to an interpreter.
    const programs = names.flatMap((name) => [
      name.replace(/^npm:|(?<=.)@[^/]*$|\.[cm]?js$/g, ''),
      ...packageCommandsOf(name),
    ])
    for (const program of programs) call.analysis.found.command([program, ...args], { denyOnly: true })
  }
  useFile(call, 'mention', file)
  mentionFiles(call, args)
}

/** Code in another language is not followed, but a file or a capchain command that it spells out counts. */
function scanCode(call: Call, code: string): void {
  const texts = [...code.matchAll(/["'`]([\w.~/@+ -]{2,256})(?=["'`])/g)].map(([, text]) => text as string)
  const use = /["'][wa]b?["']|write|unlink|remove|rename|rmSync|rmtree/.test(code) ? 'operand' : 'mention'
  const startsPrograms = /system|exec|spawn|subprocess|popen/.test(code)
  for (const text of [...new Set(texts)].slice(0, MOST_LITERALS)) {
    const file = text.replace(/^~(?=\/)/, () => call.analysis.place.home)
    if (/[./]/.test(file) && exists(pathOf(call, file))) useFile(call, use, file)
    if (/capchain\.c?js$/.test(text)) call.run(['capchain', WORDS], { denyOnly: true })
  }
  if (startsPrograms) checkCapchainAmong({ ...call, args: texts.flatMap((text) => text.split(' ')).filter(Boolean) })
}

/** `code` are the options that hold code. `verbs` come before the file, as in `deno run`. */
const interpreter =
  (code: string, options: OptionTable, verbs?: RegExp): Program =>
  (call) => {
    const table: OptionTable = { ...options, [code]: 'text' }
    const parse = (args: readonly string[]) => takeOptions(call, table, { stopsAtOperand: true, exact: true }, [], args)
    let given = parse(call.args)
    if (call.name === 'bun' && given.operands[0] === 'x')
      return void call.run(['bunx', ...given.operands.slice(1)], { denyOnly: true })
    if (call.name === 'bun' && given.operands[0] === 'exec') call.script(given.operands.slice(1).join(' '))
    if (call.name === 'bun' && call.args[0] === '--filter') call.equivalents.push(call.args.slice(2))
    if (verbs?.test(given.operands[0] ?? '')) given = parse(given.operands.slice(1))
    const inline = given.values(code.split(' ')[0] as string)
    for (const text of [...inline, call.input]) scanCode(call, text)
    const [module] = given.values('-m')
    const flags = call.args.slice(0, call.args.length - given.operands.length).filter((arg) => /^--[\w-]+=/.test(arg))
    mentionFiles(call, flags, 'mention')
    if (module !== undefined) call.analysis.found.command([module, ...given.operands], { denyOnly: true })
    if (module !== undefined) denyPublishing({ ...call, name: module, args: given.operands })
    if (inline.length > 0 || module !== undefined)
      mentionFiles(call, given.operands, module === 'json.tool' && given.operands.length === 1 ? 'mention' : 'operand')
    else if (given.operands.length > 0) runFile(call, given.operands)
    checkCapchainAmong(call)
    return undefined
  }

/** `perl -pi -e` and `ruby -pi -e` work like sed. */
const lineEditor: Program = (call) => {
  const table: OptionTable = {
    '-e -E': 'text',
    '-i': 'attached',
    '-n -p -a': 'flag',
    '-M -m -I -F -r -x -C': 'attached',
  }
  const given = parseOptions(call.args, table, { stopsAtOperand: true, exact: true })
  for (const text of [...given.values('-e'), call.input]) scanCode(call, text)
  const files = given.has('-e') ? given.operands : given.operands.slice(1)
  if (!given.has('-e') && given.operands.length > 0) runFile(call, given.operands.slice(0, 1))
  const [suffix] = given.values('-i')
  for (const file of files) {
    if (suffix === undefined && !given.has('-n')) mentionFiles(call, [file])
    else useAs(call, suffix === undefined ? 'read' : 'edit', file)
    if (suffix && !hasHole(file)) useAs(call, 'write', /[*/]/.test(suffix) || isVague(suffix) ? TEXT : file + suffix)
  }
}

const NODE: OptionTable = {
  '-r --require --import --loader --experimental-loader --env-file --config --preload': 'mention',
  '--input-type --conditions -C --filter': 'text',
  '--cwd': 'folder',
}

export const INTERPRETERS: Record<string, Program> = {
  'bash sh zsh dash ksh ash mksh': shell,
  'node nodejs tsx ts-node': interpreter('-e --eval -p --print', NODE),
  'bun deno': interpreter('-e --eval -p --print', NODE, /^run$/),
  'python pypy py': interpreter('-c', { '-m': 'text', '-W -X': 'text' }),
  php: interpreter('-r', { '-d': 'text', '-c -f': 'mention' }),
  'perl ruby': lineEditor,
}
