// Package managers and their kin. Their own grant covers what they run, but a deny on that still holds.
import { type Call, type Program, takeOptions } from '../call.js'
import { mentionFiles } from '../files.js'
import type { OptionTable } from '../options.js'
import { checkCapchainAmong, isCapchain, refuseRemoval } from './capchain.js'
import { runWithVariables } from './wrappers.js'

const NODE_OPTIONS: OptionTable = {
  '-p --package --filter -F --workspace --registry --cache --loglevel --node-options': 'text',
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
  for (const name of commandsOf(spec)) runWithVariables(call, [name, ...rest], new Map(), true)
}

const runner =
  ({ options, verbs, own }: Runner): Program =>
  (call) => {
    const operandsOf = (args: readonly string[]) =>
      takeOptions(call, options, { stopsAtOperand: true, exact: true }, [], args).operands
    let words = operandsOf(call.args)
    const [verb = ''] = words
    if (verbs && /^(?:uninstall|remove|rm|un|r|unlink)$/.test(verb) && words.some(isCapchain)) refuseRemoval(call)
    if (!verbs || verbs.test(verb)) {
      while (verbs?.test(words[0] ?? '')) words = operandsOf(words.slice(1))
      runPackage(call, words)
    } else {
      if (own && !own.test(verb)) call.analysis.found.command(words, { denyOnly: true })
      if (own && isCapchain(verb)) runPackage(call, words)
      mentionFiles(call, words)
    }
    // An option that we do not know may have taken a value, which would hide the program one word further on.
    const start = call.args.length - words.length
    if (
      /^-[^=]*$/.test(call.args[start - 1] ?? '') &&
      call.args[start - 1] !== '--' &&
      words.length > 1 &&
      !words[1]?.startsWith('-')
    ) {
      const next = words.slice(verbs?.test(words[1] ?? '') ? 2 : 1).filter((word) => word !== '--')
      for (const name of commandsOf(next[0] ?? ''))
        call.analysis.found.command([name, ...next.slice(1)], { denyOnly: true })
    }
    checkCapchainAmong(call)
    return undefined
  }

const OWN = /^(?:|add|install|i|remove|rm|update|up|link|patch|test|init|create|publish|pack|list|ls|why|info|env)$/

export const RUNNERS: Record<string, Program> = {
  'npx pnpx bunx corepack': runner({ options: NODE_OPTIONS }),
  npm: runner({ options: { ...NODE_OPTIONS, '-w': 'text' }, verbs: /^(?:exec|exe|x)$/ }),
  'pnpm yarn': runner({ options: NODE_OPTIONS, verbs: /^(?:exec|dlx)$/, own: OWN }),
  uvx: runner({ options: PYTHON_OPTIONS }),
  'uv poetry pipenv pipx pdm hatch conda': runner({ options: PYTHON_OPTIONS, verbs: /^(?:run|tool)$/ }),
  'bundle volta': runner({ options: {}, verbs: /^(?:exec|run)$/ }),
  'cross-env dotenv': runner({ options: { '-e': 'mention', '-v': 'text' } }),
}
