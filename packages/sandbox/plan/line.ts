// What the parser saw on a command line, as far as its sandbox depends on that.
import type { Need } from '../../accesses/need.js'
import { cmd } from '../../core/rules/kinds/cmd.js'
import type { SandboxPolicy } from '../../policy/sandbox.js'

export interface Line {
  /** The resource of each command that needs a grant, such as `cmd:git add .`. */
  readonly commands: readonly string[]
  /** Those that another program is asked to start, as by `uv run`, and those that only wrap another. */
  readonly indirect: readonly string[]
  /** The paths that it plainly writes. */
  readonly writes: readonly string[]
  /** Nothing on it is unknown, and it sets no variable. */
  readonly isPlain: boolean
}

export const NO_LINE: Line = { commands: [], indirect: [], writes: [], isPlain: false }

export function lineOf(needs: readonly Need[]): Line {
  const resources = needs.filter((need) => need.need === 'resource')
  const partlyKnown = needs.flatMap((need) => (need.need === 'unknown' && need.partly) || [])
  const commands = [...resources, ...partlyKnown].filter(({ resource }) => resource.startsWith('cmd:'))
  return {
    commands: commands.filter(({ denyOnly }) => !denyOnly).map(({ resource }) => resource),
    indirect: commands.filter(({ denyOnly }) => denyOnly).map(({ resource }) => resource),
    writes: needs.flatMap((need) => {
      const isNamed = (need.need === 'path' && !need.protectedOnly) || need.need === 'tree'
      return isNamed && need.scope === 'write' && !need.denyOnly ? need.path : []
    }),
    isPlain:
      !needs.some(({ need }) => need === 'unknown') && !resources.some(({ resource }) => resource.startsWith('env:')),
  }
}

const GIT = /^cmd:(?:\S*\/)?git(?: |$)/
const GIT_WRITING =
  / (?:add|am|apply|bisect|branch|checkout|cherry-pick|commit|fetch|gc|merge|mv|notes|pull|push|rebase|reset|restore|revert|rm|stash|switch|tag|update-index|update-ref|worktree)(?: |$)/

export const runsGit = ({ commands }: Line): boolean => commands.some((command) => GIT.test(command))
export const writesToGit = ({ commands }: Line): boolean =>
  commands.some((command) => GIT.test(command) && GIT_WRITING.test(command))

/** All that a plan knows of a line, so that lines which agree in it can share one. */
export interface LineTraits {
  readonly runsGit: boolean
  readonly writesToGit: boolean
  readonly writes: readonly string[]
  /** The files that are tied to all of its commands. */
  readonly credentials: readonly string[]
}

export function traitsOf(line: Line, policy: SandboxPolicy): LineTraits {
  const isAmong = (patterns: readonly string[]) => (command: string) =>
    patterns.some((pattern) => cmd.matcher(pattern, 'narrow')(command.slice('cmd:'.length)))
  const tied = line.isPlain && line.commands.length > 0 ? policy.credentials : []
  const credentials = tied.flatMap(({ files, commands }) => (line.commands.every(isAmong(commands)) ? files : []))
  return { runsGit: runsGit(line), writesToGit: writesToGit(line), writes: line.writes, credentials }
}

const INTERPRETER = /^cmd:(?:\S*\/)?(?:node|nodejs|tsx|ts-node|bun|deno|python|pypy|ruby|perl|php)[\d.]*(?= |$)/
/** An option that holds code, before any script's name. */
const CODE_OPTION =
  /^(?: -(?!m)\S+(?: [^-\s./]+)?)*? (?:-[a-zA-Z]{0,3}[ceEp]|--eval|--print|-r(?= ")|eval)(?:[ =]|$)| "--(?:eval|print)=/
/** With no script, or `-` for one, the code comes on standard input. */
const NO_SCRIPT = /^(?: -(?![vVh]\b|-version|-help|-test|-run|m)\S+)*(?: -(?: .*)?| \/dev\/stdin.*)?$/s

/** Code written into the line itself, as in `node -e`, `python -c` or a here-document. */
export function hasInlineCode({ commands, indirect }: Line): boolean {
  const argumentsIn = (some: readonly string[]): string[] =>
    some.filter((command) => INTERPRETER.test(command)).map((command) => command.replace(INTERPRETER, ''))
  return (
    argumentsIn([...commands, ...indirect]).some((args) => CODE_OPTION.test(args)) ||
    argumentsIn(commands).some((args) => NO_SCRIPT.test(args))
  )
}
