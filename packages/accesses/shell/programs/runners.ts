// Package managers and their kin. Their own grant covers what they run, but a deny on that still holds.
import { type Call, doubtReading, otherProgram, type Program, takeOptions } from '../model/call.js'
import { mentionFiles } from '../model/files.js'
import type { OptionTable } from '../model/options.js'
import { checkCapchainAmong, isCapchain } from './capchain.js'
import { runWithVariables } from './wrappers.js'

const NODE_OPTIONS: OptionTable = {
  '-p --package --filter -F --workspace --registry --cache --loglevel --node-options': 'text',
  '--script-shell --shell': 'script',
  '-c --call': 'script',
  '--prefix -C --dir --cwd': 'folder',
  '--env-file --userconfig': 'mention',
}
const PYTHON_OPTIONS: OptionTable = {
  '--with --from --python -p --extra --group --package --spec --index -n --name': 'text',
  '--directory --cwd': 'folder',
  '--env-file --project --with-requirements': 'mention',
}

/** `@scope/tool-cli@2` runs `tool`. */
const commandsOf = (spec: string): string[] => {
  const name = /^[./]/.test(spec) ? spec : spec.replace(/^npm:|^@[^/]+\/|(?<=.)(?:@|==).*$/g, '')
  return [...new Set([name, name.replace(/-(?:cli|code)$/, '')])]
}

/** The commands that a file inside an installed package may be. */
export function packageCommandsOf(file: string): string[] {
  const name = file.includes('node_modules/') && /.*node_modules\/((?:@[^/]+\/)?[^/.][^/]*)\//s.exec(file)?.[1]
  return name ? commandsOf(name) : []
}

interface Runner {
  readonly options: OptionTable
  /** The subcommands that run a program. Without any, the runner itself does. */
  readonly verbs?: RegExp
  /** Any subcommand but these may be a program too. */
  readonly own?: RegExp
}

function runPackage(call: Call, [spec, ...args]: readonly string[]): void {
  if (spec === undefined) return
  const rest = args[0] === '--' ? args.slice(1) : args
  // Most of them hand the command to a shell.
  if (/[\s;|&]/.test(spec)) {
    call.script([spec, ...rest].join(' '))
    return
  }
  for (const name of commandsOf(spec)) runWithVariables(call, [name, ...rest], new Map(), true)
}

/** An option that we do not know may take the next word, which puts the program one word further on. */
function denyShifted(call: Call, words: readonly string[], verbs: RegExp | undefined): void {
  const before = call.args[call.args.length - words.length - 1] ?? ''
  const [spec, ...args] = words.slice(verbs?.test(words[1] ?? '') ? 2 : 1).filter((word) => word !== '--')
  if (!/^-[^=]*\w$/.test(before) || /^(?:-y|--yes)$/.test(before) || spec === undefined || spec.startsWith('-')) return
  for (const name of commandsOf(spec)) call.analysis.found.command([name, ...args], { denyOnly: true })
}

/** Whether the words before a subcommand only say for which of the project's packages it is, and how loud. */
function picksPackages({ name }: Call, words: readonly string[]): boolean {
  const valued = `--filter|-F|--workspace|--prefix|-C|--dir|--cwd|workspace${name === 'npm' ? '|-w' : ''}`
  const picking = new RegExp(
    `^(?:(?:${valued})[ =]\\S+ |(?:-[rsw]|--(?:recursive|workspaces|silent|if-present|parallel|stream)) )+$`,
  )
  return picking.test(words.map((word) => `${word.replace(/\s/g, '_')} `).join(''))
}

const runner =
  ({ options, verbs, own }: Runner): Program =>
  (call) => {
    const operandsOf = (args: readonly string[]) =>
      takeOptions(call, options, { stopsAtOperand: true, exact: true }, [], args).operands
    // `uv tool run` and `yarn workspace NAME exec` are longer ways to say the same.
    const given = operandsOf(call.args)
    const isLonger = /^(?:workspaces?|tool|recursive)$/.test(given[0] ?? '')
    const all = isLonger ? operandsOf(given.slice(given[0]?.startsWith('workspace') ? 2 : 1)) : given
    if (verbs && picksPackages(call, call.args.slice(0, call.args.length - all.length))) call.equivalents.push(all)
    const [verb = ''] = all
    const words = verbs?.test(verb) ? operandsOf(all.slice(1)) : all
    if (!verbs || verbs.test(verb) || (own && isCapchain(verb))) runPackage(call, words)
    else {
      // `yarn run` runs an installed program as well as a script.
      const program = verb === 'run' && words.length > 1 ? words.slice(1) : words
      if (own && !own.test(verb)) call.analysis.found.command(program, { denyOnly: true })
      if (verb === 'explore') runPackage(call, words.slice(words.indexOf('--') + 1 || 2))
      if (own && verb === 'node') call.run(words, { denyOnly: true })
      // What it is told to look up may be a URL or a repository.
      if (/^(?:view|info|show)$/.test(verb) && words.some((word) => /:|^[^@]*\//.test(word)))
        doubtReading(call, 'an address')
      mentionFiles(call, words)
    }
    if (!verbs || verbs.test(verb) || verbs.test(words[1] ?? '')) denyShifted(call, words, verbs)
    if (call.args.some((arg) => arg.startsWith('--node-options'))) call.export('NODE_OPTIONS')
    checkCapchainAmong(call)
  }

const OWN = /^(?:|add|install|i|remove|rm|update|up|link|patch|test|init|create|publish|pack|list|ls|why|info|env)$/

export const RUNNERS: Record<string, Program> = {
  // `+nightly` only picks the toolchain.
  cargo(call) {
    if (/^\+[\w.-]+$/.test(call.args[0] ?? '')) call.equivalents.push(call.args.slice(1))
    checkCapchainAmong(call)
    return otherProgram(call)
  },
  'npx pnpx bunx corepack': runner({ options: NODE_OPTIONS }),
  npm: runner({ options: { ...NODE_OPTIONS, '-w': 'text' }, verbs: /^(?:exec|exe|x)$/ }),
  'pnpm yarn': runner({ options: NODE_OPTIONS, verbs: /^(?:exec|dlx)$/, own: OWN }),
  uvx: runner({ options: PYTHON_OPTIONS }),
  'uv poetry pipenv pipx pdm hatch conda': runner({ options: PYTHON_OPTIONS, verbs: /^run$/ }),
  'bundle volta': runner({ options: {}, verbs: /^(?:exec|run)$/ }),
  'cross-env dotenv': runner({ options: { '-e': 'mention', '-v': 'text' } }),
}
