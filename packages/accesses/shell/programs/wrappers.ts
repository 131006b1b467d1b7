// Programs that run another program.
import { type Call, type Program, takeOptions } from '../model/call.js'
import { mentionFiles, useFile } from '../model/files.js'
import { hasHole, listingIndex, mayBeSeveral, NUMBER, TEXT, WORDS } from '../model/holes.js'
import { listingOf, mayBeEmpty, thin } from '../model/listings.js'
import type { Arguments, OptionTable } from '../model/options.js'
import { isVariableName } from '../model/state.js'

interface Wrapper {
  /** Every option that takes a value. */
  readonly options?: OptionTable
  /** What comes between the options and the command. */
  readonly first?: 'text' | 'write'
  /** It does more than run the command, so it needs a grant of its own. */
  readonly needsGrant?: boolean
  /** It hands the words to a shell. */
  readonly joins?: boolean
}

const takeLeadingOptions = (call: Call, options: OptionTable, args = call.args): Arguments =>
  takeOptions(call, options, { stopsAtOperand: true }, ['script'], args)

/** Takes `NAME=value` words off the front, and runs the rest. */
export function runWithVariables(
  call: Call,
  words: readonly string[],
  environment: Map<string, string>,
  denyOnly = false,
): string | undefined {
  const end = words.findIndex((word) => !word.includes('=') || word.includes(WORDS))
  for (const word of end < 0 ? words : words.slice(0, end)) {
    const [, name = '', value = ''] = /^(.*?)=(.*)$/s.exec(word) ?? []
    if (isVariableName(name)) call.export(name, value)
    else call.analysis.found.unknownCode('which variable is set', 'Use a plain variable name.')
    environment.set(name, value)
  }
  return end < 0 ? undefined : call.run(words.slice(end), { environment, denyOnly })
}

const wrapper =
  ({ options = {}, first, needsGrant, joins }: Wrapper = {}): Program =>
  (call) => {
    const given = takeLeadingOptions(call, options)
    const [leading = '', ...rest] = given.operands
    if (first === 'write') useFile(call, first, leading)
    if (first && mayBeSeveral(leading)) call.run([WORDS])
    const words = first ? rest : given.operands
    call.isWrapper = !needsGrant && words.length > 0
    if (words.length === 0) return undefined
    if (words[0] === '-c' || words[0] === '--command') call.script(words[1] ?? '')
    else if (joins) call.script(words.join(' '))
    else return call.run(words)
    return undefined
  }

/** The inner command may find other values, or none, in these. */
const RESET = (): Map<string, string> => new Map(['HOME', 'TMPDIR'].map((name) => [name, TEXT]))

const env: Program = (call) => {
  const given = takeLeadingOptions(call, {
    '-u --unset': 'text',
    '-C --chdir': 'folder',
    '-S --split-string': 'text',
    '-a --argv0': 'text',
    '-P': 'text',
  })
  if (given.has('-P')) call.analysis.found.variable('PATH')
  const split = given.values('-S').join(' ')
  const words = [...(/^[\w\s./=:,@+-]*$/.test(split) ? split.split(/\s+/).filter(Boolean) : [WORDS]), ...given.operands]
  if (split && words[0]?.startsWith('-')) words.unshift(WORDS)
  const command = words[0] === '-' ? words.slice(1) : words
  call.isWrapper = command.some((word) => !word.includes('='))
  return runWithVariables(call, command, given.options.length > 0 || words[0] === '-' ? RESET() : new Map())
}

const sudo: Program = (call) => {
  const given = takeLeadingOptions(call, {
    '-u --user -g --group -h --host -p --prompt -C --close-from -r --role -t --type -T --command-timeout -U --other-user':
      'text',
    '-D --chdir -R --chroot': 'folder',
    '-e --edit': 'flag',
    '-s --shell -i --login': 'flag',
  })
  if (given.has('-e')) for (const file of given.operands) useFile(call, 'edit', file)
  else if (given.has('-s')) call.script(given.operands.join(' ') || call.input)
  else return runWithVariables(call, given.operands, RESET())
  return undefined
}

/** The items that `xargs` reads, if they can be told. */
function itemsOf({ input }: Call, given: Arguments, byLine: boolean): readonly string[] {
  const line = input.trimEnd()
  const isDelimited = given.has('-d') && given.values('-d').some((value) => !/^(?:\n|\\n|\\0)$/.test(value))
  if (given.has('-a') || isDelimited) return [WORDS]
  if (line === NUMBER || listingIndex(line) !== undefined) return [line]
  if (hasHole(line) || /['"\\]/.test(line) || ['-0', '-d', '-E', '-e', '-L', '-l', '-s'].some(given.has)) return [WORDS]
  return line
    .split(byLine ? /\n/ : /[ \t\n]/)
    .map((item) => item.trimStart())
    .filter(Boolean)
}

const xargs: Program = (call) => {
  const given = takeLeadingOptions(call, {
    '-a --arg-file': 'read',
    '-d --delimiter': 'text',
    '-I -J': 'text',
    '-i --replace': 'attached',
    '-n --max-args': 'text',
    '-e --eof': 'attached',
    '-l --max-lines': 'attached',
    '-0 --null': 'flag',
    '-r --no-run-if-empty': 'flag',
    '-E': 'text',
    '-L': 'text',
    '-s --max-chars': 'text',
    '-P --max-procs -R -S': 'text',
    '--process-slot-var': 'text',
  })
  call.isWrapper = true
  for (const name of given.values('--process-slot-var')) call.export(name)
  const words = given.operands.length > 0 ? given.operands : ['echo']
  const how = { input: TEXT, denyOnly: given.operands.length === 0 }
  const marker = [...given.values('-I'), ...given.values('-i').map((value) => value || '{}')].at(-1)
  const items = itemsOf(call, given, marker !== undefined)
  if (given.has('-E') || given.has('-e')) thin(call, call.input)
  if (!given.has('-0') && !given.has('-d')) call.analysis.split.add(listingOf(call, items[0] ?? ''))
  if (marker !== undefined) {
    const fill = (item: string) => words.map((word) => word.replaceAll(marker, () => item.replace(WORDS, TEXT)))
    for (const item of items.length > 0 ? items : [NUMBER]) call.run(hasHole(marker) ? [WORDS] : fill(item), how)
  }
  // A later -n or -L may cancel -I.
  const lastGrouping = given.options.findLast(({ group }) => /^-[IinLl]$/.test(group))
  if (marker === undefined || !/^-[Ii]$/.test(lastGrouping?.group ?? '')) {
    const size = Math.max(1, Number(given.values('-n').at(-1)) || items.length)
    for (let at = 0; at === 0 || at < items.length; at += size) call.run([...words, ...items.slice(at, at + size)], how)
    // Given nothing, it runs the command all the same, and `grep -r` then searches the folder.
    const [item = ''] = items
    if (hasHole(item) && item !== WORDS && !given.has('-r') && mayBeEmpty(call, item)) call.run(words, how)
  }
}

export const WRAPPERS: Record<string, Program> = {
  env,
  'xargs gxargs': xargs,
  'sudo doas': sudo,
  'timeout gtimeout': wrapper({ options: { '-k --kill-after -s --signal': 'text' }, first: 'text' }),
  time: wrapper({ options: { '-f --format': 'text', '-o --output': 'write' } }),
  nice: wrapper({ options: { '-n --adjustment': 'text' } }),
  ionice: wrapper({ options: { '-c --class -n --classdata': 'text' } }),
  stdbuf: wrapper({ options: { '-i --input -o --output -e --error': 'text' } }),
  caffeinate: wrapper({ options: { '-t -w': 'text' } }),
  'nohup setsid unbuffer chronic busybox command': wrapper(),
  'taskset chrt': wrapper({
    options: { '-T --sched-runtime -P --sched-period -D --sched-deadline': 'text' },
    first: 'text',
  }),
  flock: wrapper({
    options: { '-w --wait --timeout -E --conflict-exit-code': 'text', '-c --command': 'script' },
    first: 'write',
  }),
  watch: wrapper({ options: { '-n --interval -q --equexit': 'text' }, joins: true }),
  'strace ltrace': wrapper({
    options: { '-e -p -s -u -E -P -a -b -I -O -S -U -X': 'text', '-o --output': 'write' },
    needsGrant: true,
  }),
  'xvfb-run': wrapper({ options: { '-s --server-args -n': 'text', '-e -f': 'write' }, needsGrant: true }),
  screen: wrapper({ options: { '-S -c -p -t': 'text' }, needsGrant: true }),
  tmux(call) {
    const [verb = '', ...rest] = takeLeadingOptions(call, { '-L -S -f': 'text', '-c': 'script' }).operands
    // `;` starts another command, and `#(…)` in a format runs one.
    if (/^(?:ls|list-)/.test(verb) && rest.some((word) => /;$|#\(/.test(word) || hasHole(word))) call.script(TEXT)
    if (!/^(?:new|split|run|send|respawn|pipe|if)/.test(verb)) return
    const { operands } = takeLeadingOptions(call, { '-s -t -n -x -y -e -F': 'text', '-c': 'folder' }, rest)
    call.script(operands.map((word) => (/^(?:Enter|C-.)$/.test(word) ? '\n' : word)).join(' '))
  },
  'su runuser script'(call) {
    const given = takeOptions(call, { '-c --command': 'script', '-s --shell -g -u': 'text' })
    mentionFiles(call, given.operands)
    if (!given.has('-c')) call.script(TEXT)
  },
  // These make up command lines by rules of their own, now or later.
  'parallel at batch chroot nsenter unshare pwsh powershell cmd fish csh tcsh'(call) {
    call.analysis.found.unknown('execute', 'cmd', `what ${call.name} runs`, 'Run the commands directly, in Bash.')
    mentionFiles(
      call,
      call.args.flatMap((arg) => arg.split(/\s+/)),
    )
  },
}
