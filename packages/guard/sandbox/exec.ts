import type { ChildProcess, StdioOptions } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import type { Environment } from '../../accesses/need.js'
import { invalidInput } from '../../core/errors.js'
import { quote } from '../../core/quote.js'
import type { Context } from '../../core/rules/claim.js'
import { SANDBOX_LEVELS, type SandboxLevel } from '../../policy/sandbox.js'
import { REFUSED, startLauncher } from '../../sandbox/run/launcher.js'
import { ticketText } from '../../sandbox/run/ticket.js'
import type { GuardDecision } from '../decide/call.js'
import type { ConfinedCall } from '../decide/confinement.js'
import { decide } from '../decide/decide.js'
import { builtFile } from '../workspace/built.js'
import type { Workspace } from '../workspace/workspace.js'
import { CommandSandbox } from './command-sandbox.js'
import { faultOfLevel } from './levels.js'

/** How `agent.exec` starts a command. */
export interface ExecOptions {
  /** Default: the workspace. */
  readonly cwd?: string | undefined
  /** Default: this process's variables. */
  readonly env?: Environment | undefined
  /** As for `child_process.spawn`. Default: `inherit`. */
  readonly stdio?: StdioOptions | undefined
  /** Default: `full`. With `none`, the line is checked and nothing more. */
  readonly sandbox?: SandboxLevel | undefined
  readonly context?: Context | undefined
}

/** A command that was refused, or has started. */
export interface Execution {
  readonly decision: GuardDecision
  /** Absent if the command was refused. */
  readonly child?: ChildProcess | undefined
  /** The command's exit status, 128 plus a signal's number, or 126 if it was refused. */
  readonly status: Promise<number>
}

/** A first word such as `A=b` or `time` means something else to a shell, unless it is quoted. */
const lineOf = ([program = '', ...args]: readonly string[]): string =>
  [
    /=|^(?:time|coproc|select|function|if|for|case|while|until)$/.test(program)
      ? `'${program.replaceAll("'", `'\\''`)}'`
      : quote(program),
    ...args.map(quote),
  ].join(' ')

/** Decides one command as the shell line that spells it, records that, and starts it in the agent's sandbox. */
export async function exec(
  workspace: Workspace,
  agent: string,
  words: readonly string[],
  options: ExecOptions = {},
): Promise<Execution> {
  const { location } = workspace
  const { env = process.env, stdio = 'inherit', sandbox: level = 'full', context } = options
  if (!Array.isArray(words) || !words[0] || !words.every((word) => typeof word === 'string' && !word.includes('\0')))
    throw invalidInput('A command is a list of words that starts with a program', 'Write it like ["npm", "test"].')
  if (!SANDBOX_LEVELS.includes(level)) throw invalidInput(`The sandbox is one of: ${SANDBOX_LEVELS.join(', ')}`)
  const cwd = path.resolve(location.root, options.cwd ?? '.')
  if (!fs.statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) throw invalidInput(`${cwd} is not a folder`)
  const command = lineOf(words)
  const call = { caller: { agent }, tool: 'Bash', isHostsTool: true, input: { command }, cwd, env, context }
  const fault = await faultOfLevel(workspace, level)
  const confinement = new CommandSandbox(workspace, { command, level, fault, confinesAll: true })
  const start = () => startLauncher(path.dirname(builtFile('capchain.cjs')), words, { cwd, env, stdio })
  // It gets ready while the call is decided, and runs nothing without a ticket.
  let launcher = fault ? undefined : start()
  let ticket = ''
  const onProceed = (): void => {
    ticket = ticketText(confinement.commit())
  }
  try {
    const confined: ConfinedCall = { ...call, confinement, onProceed }
    const decision = await decide(workspace, confined)
    if (!decision.authorized) return { decision, status: Promise.resolve(REFUSED) }
    launcher ??= start()
    launcher.hand(ticket)
    return { decision, child: launcher.child, status: launcher.status }
  } finally {
    launcher?.dismiss()
  }
}
