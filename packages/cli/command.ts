import type { Command as Parser } from 'commander'
import { attempt } from '../core/errors.js'
import { findWorkspace, type Location, locate, projectAt, Workspace } from '../guard/doors.js'

export interface GlobalOptions {
  readonly workspace?: string
  readonly json?: boolean
}

type CamelCase<Words extends string> = Words extends `${infer First}-${infer Rest}`
  ? `${First}${Capitalize<CamelCase<Rest>>}`
  : Words

/** `--max-uses <n>` is read as `maxUses`, and `--no-open` as `open`. */
type NameOf<Usage extends string> = Usage extends `${infer Flag} ${string}`
  ? NameOf<Flag>
  : CamelCase<Usage extends `--no-${infer Name}` ? Name : Usage extends `--${infer Name}` ? Name : never>

/** What an option or argument gives with no parser. `Otherwise` stands for a value in brackets that was left out. */
type ValueOf<Usage, Otherwise> = Usage extends `${string}...${string}`
  ? string[]
  : Usage extends `${string}>`
    ? string
    : Usage extends `${string}]`
      ? string | Otherwise
      : boolean

type Flag<Usage extends string, Value> = Readonly<Record<NameOf<Usage>, Value>>

interface Settings<Value> {
  readonly parse?: (text: string, earlier: never) => Value
  readonly choices?: readonly (Value & string)[]
  readonly default?: NoInfer<Value>
  readonly required?: true
  readonly conflicts?: string | string[]
}

type AlwaysSet = { readonly required: true } | { readonly default: unknown }
type Done = void | Promise<void>

/** A command of commander's, whose action takes its types from the options and arguments that were declared. */
export class Command<Options extends GlobalOptions = GlobalOptions, Args extends unknown[] = []> {
  readonly parser: Parser

  constructor(parser: Parser) {
    this.parser = parser
  }

  argument<Usage extends string>(usage: Usage, help: string): Command<Options, [...Args, ValueOf<Usage, undefined>]> {
    return new Command(this.parser.argument(usage, help))
  }

  option<Usage extends string, const Value = ValueOf<Usage, true>>(
    usage: Usage,
    help: string,
    settings: Settings<Value> & AlwaysSet,
  ): Command<Options & Flag<Usage, Value>, Args>
  option<Usage extends string, const Value = ValueOf<Usage, true>>(
    usage: Usage,
    help: string,
    settings?: Settings<Value>,
  ): Command<Options & Partial<Flag<Usage, Value>>, Args>
  option(usage: string, help: string, settings: Settings<unknown> = {}): unknown {
    const { parse, choices, required = false, conflicts = [] } = settings
    const option = this.parser.createOption(usage, help).default(settings.default)
    if (parse) option.argParser((text, earlier) => parse(text, earlier as never))
    if (choices) option.choices(choices)
    return new Command(this.parser.addOption(option.makeOptionMandatory(required).conflicts(conflicts)))
  }

  allowUnknownOption(): this {
    this.parser.allowUnknownOption()
    return this
  }

  /** The action gets its own options with those of the commands above, and then its arguments. */
  runs(action: (options: Options, ...args: Args) => Done): this {
    this.parser.action(() => action(this.parser.optsWithGlobals(), ...(this.parser.processedArgs as Args)))
    return this
  }

  runsInWorkspace(action: (workspace: Workspace, options: Options, ...args: Args) => Done): this {
    return this.runs((options, ...args) => withWorkspace(options, (workspace) => action(workspace, options, ...args)))
  }
}

/** The options of the command that a function returns, for the code that its action calls. */
export type OptionsOf<Declare> = Declare extends (command: never) => Command<infer Options, infer _> ? Options : never

/** Adds a command whose help ends in examples. */
export function define<Options extends GlobalOptions, Args extends unknown[]>(
  { parser }: Command<Options, Args>,
  name: string,
  description: string,
  examples: readonly string[],
): Command<Options> {
  const lines = examples.map((example) => `  capchain ${example}`).join('\n')
  return new Command(parser.command(name).description(description).addHelpText('after', `\nExamples:\n${lines}`))
}

export async function withWorkspace<Result>(
  options: GlobalOptions,
  use: (workspace: Workspace) => Result | Promise<Result>,
): Promise<Result> {
  const workspace = openWorkspace(options)
  try {
    return await use(workspace)
  } finally {
    workspace.close()
  }
}

const named = ({ workspace }: GlobalOptions) => ({
  workspace: workspace === undefined ? undefined : (findWorkspace(workspace) ?? workspace),
})

export const openWorkspace = (options: GlobalOptions): Workspace => new Workspace(named(options))
export const locationOf = (options: GlobalOptions): Location => locate(named(options))

/** For the commands that must work when nothing is set up, or `.capchain` is gone. */
export const lenientLocationOf = ({ workspace }: GlobalOptions): Location =>
  (workspace === undefined ? attempt(() => locate()) : undefined) ?? projectAt(workspace ?? process.cwd())
