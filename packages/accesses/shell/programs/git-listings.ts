// Subcommands that list in one form and change things in another. Each listing counts as one form that can be granted.
import type { Call } from '../model/call.js'
import { hasHole, mayBeFlag, NAME } from '../model/holes.js'
import { type OptionTable, parseOptions } from '../model/options.js'

type Args = readonly string[]

const FILTERS = '--contains --no-contains --merged --no-merged --points-at'
const LISTING: OptionTable = {
  '-l --list': 'flag',
  [FILTERS]: 'text',
  '--sort --format': 'text',
  '-i --ignore-case --color --no-color --column --no-column --omit-empty': 'flag',
}

/** `implying` are the options beside which an operand is a pattern, and no new name. */
const listing =
  (name: string, own: OptionTable, implying: readonly string[]) =>
  (call: Call, args: Args): string | undefined => {
    const { options, operands, has, doubtful, values } = parseOptions(args, { ...LISTING, ...own })
    // As the last word a filter takes no value, so what follows it may be an option.
    const lists =
      !doubtful &&
      options.every(({ isListed }) => isListed) &&
      !values('--contains').some((value) => value.startsWith('-')) &&
      (operands.length === 0 || ['-l', '--contains', ...implying].some(has))
    const start = args.findIndex((arg) => !/^(?:-[alrv]+|--all|--list|--show-current)$/.test(arg))
    if (lists) call.equivalents.push([name, '--list', ...args])
    // A grant of `--list` or `-a` is meant for listing, but a later option can still rename or delete.
    else if (start > 0) call.analysis.found.command(['git', name, ...args.slice(start)])
    return args.join() === '--show-current' ? `${NAME}\n` : undefined
  }

export const branch = listing(
  'branch',
  { '-a --all -r --remotes': 'flag', '-v --verbose -q --quiet --show-current --abbrev --no-abbrev': 'flag' },
  ['-a'],
)
export const tag = listing('tag', { '-n': 'attached' }, ['-n'])

export function remote(call: Call, args: Args): void {
  const [verb = 'show', ...rest] = args.filter((arg, at) => at > 0 || !/^(?:-v+|--verbose)$/.test(arg))
  if (/^(?:show|get-url)$/.test(verb)) call.equivalents.push(['remote', verb, ...rest])
}

export function readsConfig(call: Call, args: Args): void {
  const { options, operands, has, doubtful } = parseOptions(
    args,
    {
      '--get --get-all --get-regexp --get-urlmatch -l --list': 'flag',
      '--global --local --system --worktree --show-origin --show-scope --name-only -z --null --bool --int --path --includes --all':
        'flag',
      '-f --file --type --default': 'text',
    },
    { stopsAtOperand: true },
  )
  const isOneKey = operands.length === 1 && /^\w+\.\S+$/.test(operands[0] as string) && !hasHole(operands[0] as string)
  if (
    !doubtful &&
    options.every(({ isListed }) => isListed) &&
    (has('--get') || isOneKey || operands.join() === 'list')
  )
    call.equivalents.push(['config', 'get', ...args])
}

export function readsReflog(call: Call, args: Args): void {
  if (!args.some((arg) => mayBeFlag(arg) || /^(?:expire|delete|drop|write)$/.test(arg)))
    call.equivalents.push(['reflog', 'show', ...args])
}

export function readsSymbolicRef(call: Call, args: Args): void {
  const names = args.filter((arg) => !/^(?:-q|--quiet|--short)$/.test(arg))
  if (names.length === 1 && /^\w[\w/.-]*$/.test(names[0] as string))
    call.equivalents.push(['rev-parse', '--symbolic-full-name', ...names])
}
