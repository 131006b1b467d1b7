import { CommanderError, Command as Parser } from 'commander'
import { setBackend } from '../core/crypto/ed25519.js'
import { refusalOf } from '../core/decision.js'
import { CapchainError, invalidInput } from '../core/errors.js'
import { nodeBackend } from '../core/platform/node.js'
import { explain, HOOK_HINT } from '../hosts/common/reply.js'
import { causeOf, remedyFor, withRemedy } from '../store/file-fault.js'
import { Command } from './command.js'

/** The build fills it in. */
declare const VERSION: string

type Loader = () => Promise<{ register(program: Command): void }>

/** Each command loads only its own code. */
const COMMANDS = new Map<string, Loader>([
  ['init', () => import('./commands/init.js')],
  ['demo', () => import('./commands/demo.js')],
  ['accept', () => import('./commands/accept.js')],
  ['doctor', () => import('./commands/doctor.js')],
  ['tree', () => import('./commands/tree.js')],
  ['report', () => import('./commands/report.js')],
  ['ui', () => import('./commands/ui.js')],
  ['token', () => import('./commands/token.js')],
  ['revoke', () => import('./commands/revoke.js')],
  ['claims', () => import('./commands/claims.js')],
  ['requests', () => import('./commands/requests.js')],
  ['allow', () => import('./commands/allow.js')],
  ['policy', () => import('./commands/policy.js')],
  ['audit', () => import('./commands/audit.js')],
  ['key', () => import('./commands/key.js')],
  ['hook', () => import('./commands/hook.js')],
  ['pause', () => import('./commands/pause.js')],
  ['exec', () => import('./commands/exec.js')],
  ['sandbox', () => import('./commands/sandbox.js')],
  ['mcp', () => import('./commands/mcp.js')],
  ['http', () => import('./commands/http.js')],
  ['serve', () => import('./commands/serve.js')],
  ['revocations', () => import('./commands/revocations.js')],
])

const EXAMPLES = `
Examples:
  capchain init --host claude-code      guard Claude Code in this project
  capchain tree                         see who holds what
  capchain revoke --agent coder-1       cut off an agent and all below it`

/** Every failure exits with 2, as hosts let any other status through. */
export async function runProgram(args: readonly string[]): Promise<void> {
  // Loading libsodium pays off only in commands that stay running, and those choose it.
  setBackend(nodeBackend)
  process.stdout.on('error', loseOutput)
  process.exitCode = 0
  const program = new Parser('capchain')
    .description('Narrow, expiring, revocable rights for AI agents, checked offline on every tool call.')
    .option('--workspace <dir>', 'the project (default: found upward from here)')
    .option('--json', 'print JSON')
    .version(VERSION)
    .addHelpText('after', EXAMPLES)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .exitOverride()
  try {
    for (const load of loadersFor(program, args)) (await load()).register(new Command(program))
    await program.parseAsync(args, { from: 'user' })
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return
    process.exitCode = 2
    if (error instanceof CommanderError && error.code === 'commander.help') return
    const refusal = refusalOf(error instanceof CommanderError ? usageError(error, args) : withRemedy(error))
    if (args.includes('--json')) console.log(JSON.stringify(refusal))
    console.error(explain(refusal))
  }
}

/** Help and mistakes need every command. */
function loadersFor(program: Parser, args: readonly string[]): Iterable<Loader> {
  // With no command added yet, this reads only the global options, and ends the run on `--version`.
  const named = COMMANDS.get(args[0] as string) ?? COMMANDS.get(program.parseOptions([...args]).operands[0] as string)
  return named ? [named] : COMMANDS.values()
}

/** A reader such as `head` may close the pipe early. Any other loss, as to a full disk, must not pass for success. */
function loseOutput(error: NodeJS.ErrnoException): never {
  if (error.code === 'EPIPE') process.exit()
  const lost = new CapchainError('internal_error', `Cannot write the output: ${causeOf(error)}`, remedyFor(error, '.'))
  console.error(explain(refusalOf(lost)))
  process.exit(2)
}

function usageError({ message }: CommanderError, args: readonly string[]): Error {
  const words = args
    .slice(0, 2)
    .filter((word, index) => COMMANDS.has(args[0] as string) && (index === 0 || /^[a-z]+$/.test(word)))
  const help = `See: capchain ${[...words, '--help'].join(' ')}`
  const inHook = args[0] === 'claims' && ['check', 'evaluate'].includes(args[1] as string) ? `. ${HOOK_HINT}` : ''
  return invalidInput(message.replace(/^error: /, '').replaceAll('\n', ' '), help + inHook)
}
