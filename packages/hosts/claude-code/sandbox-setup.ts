// What the sandbox adds to Claude Code's settings: the shell prefix, the level, and the events that end a ticket.

import fs from 'node:fs'
import path from 'node:path'
import { parse } from 'jsonc-parser'
import type { Environment } from '../../accesses/need.js'
import { attempt } from '../../core/errors.js'
import { isObject } from '../../core/values.js'
import type { Location } from '../../guard/doors.js'
import { builtFile } from '../../guard/doors.js'
import type { SandboxLevel } from '../../policy/sandbox.js'
import { perl } from '../../sandbox/backends/backend.js'
import { writeAtomically } from '../../store/files.js'
import { type Entries, group, type Line, quiet } from '../common/host.js'
import type { Payload } from '../common/payload.js'
import { handlersIn, ourHandlers } from '../settings/entries.js'
import { appendItem, hasItem, isEmptyAt, removeItem, replaceItem } from '../settings/json-text.js'
import { badSettings, type SettingsFile } from '../settings/settings-file.js'
import { claudeCode } from './host.js'
import { LEVEL_VARIABLE } from './level.js'
import { levelIn, readClaudeSettings, variablesIn } from './settings.js'
import {
  isOurPrefix,
  NEXT_PREFIX_VARIABLE,
  PORTABLE_PREFIX,
  PREFIX_VARIABLE,
  prefixFileOf,
  prefixLinkOf,
  prefixText,
  TICKETS_VARIABLE,
} from './shell-prefix.js'
import { ticketFolderOf } from './tickets.js'

/** The level that an install keeps: that of the hook already there, or else the default. */
export const levelToKeep = (settings: SettingsFile): SandboxLevel | undefined =>
  ourHandlers(settings.value).length > 0 ? levelIn(settings) : 'full'

/** The variables that a session in this project would get, if it were started with these. */
export function variablesInEffect(location: Location, env: Environment): Environment {
  const stated = readClaudeSettings(location)
    .all.toReversed()
    .flatMap(({ value }) => Object.entries(variablesIn(value)))
    .filter((entry): entry is [string, string] => typeof entry[1] === 'string')
  return { ...env, ...Object.fromEntries(stated) }
}

/** The line names the level too, so that a hook whose variables were removed refuses, and does not go without. */
export function entriesWithSandbox(line: Line, level: SandboxLevel | undefined): Entries {
  if (level === undefined || level === 'none') return claudeCode.entries(line)
  const own = { ...line, command: `${LEVEL_VARIABLE}=${level} ${line.command}` }
  const entries = claudeCode.entries(own)
  // The prefix takes nearly every ticket, and Node need not start then.
  const ending = group(`set -- "$${TICKETS_VARIABLE}"/*; test -e "$1" || exit 0; ${quiet(own)}`)
  const knowsNewEvents = 'PreSkillShellCommand' in entries
  return { ...entries, Stop: ending, ...(knowsNewEvents && { PostToolBatch: ending, Interrupt: ending }) }
}

function withVariable(text: string, name: string, value: string | undefined): string {
  const at = ['env', name]
  if (hasItem(text, at)) {
    if (value !== undefined) return replaceItem(text, at, value)
    const without = removeItem(text, at)
    return isEmptyAt(without, ['env']) ? removeItem(without, ['env']) : without
  }
  if (value === undefined) return text
  return hasItem(text, ['env'])
    ? appendItem(text, ['env'], value, name)
    : appendItem(text, [], { [name]: value }, 'env')
}

/** The prefix that holds where `file` says nothing, apart from one of ours. */
function prefixBelow(location: Location, file: string): string | undefined {
  const { all } = readClaudeSettings(location)
  // The project's own file comes before the user's, and says nothing about other projects.
  const lower = all.slice(all.findIndex((settings) => settings.file === file) + 1)
  const [variables = {}] = [...lower.map(({ value }) => variablesIn(value)), process.env].filter(
    (each) => each[PREFIX_VARIABLE],
  )
  const prefix = variables[isOurPrefix(variables[PREFIX_VARIABLE]) ? NEXT_PREFIX_VARIABLE : PREFIX_VARIABLE]
  return typeof prefix === 'string' ? prefix : undefined
}

/** The text of a settings file as it was before the sandbox's variables were added. */
export function withoutSandbox(location: Location, file: string, text: string): string {
  const variables = variablesIn(parse(text))
  const withoutLevel = withVariable(text, LEVEL_VARIABLE, undefined)
  if (!isOurPrefix(variables[PREFIX_VARIABLE])) return withoutLevel
  const former = variables[NEXT_PREFIX_VARIABLE]
  const wasHere = typeof former === 'string' && former !== prefixBelow(location, file)
  return withVariable(
    withVariable(withoutLevel, NEXT_PREFIX_VARIABLE, undefined),
    PREFIX_VARIABLE,
    wasHere ? former : undefined,
  )
}

/** The text with the sandbox's variables, once the prefix is in place. With `isShared` it names nothing of this machine. */
export function withSandbox(
  location: Location,
  file: string,
  given: string,
  level: SandboxLevel,
  isShared: boolean,
): string {
  const settings: Payload = parse(given)
  if (settings.env !== undefined && !isObject(settings.env)) throw badSettings(`"env" in ${file} is not an object`)
  if (level === 'none' || !installPrefix(location, isShared))
    return withVariable(withoutSandbox(location, file, given), LEVEL_VARIABLE, level)
  const variables = variablesIn(settings)
  const here = variables[isOurPrefix(variables[PREFIX_VARIABLE]) ? NEXT_PREFIX_VARIABLE : PREFIX_VARIABLE]
  const wanted = {
    [PREFIX_VARIABLE]: isShared ? PORTABLE_PREFIX : prefixFileOf(location.stateHome),
    [NEXT_PREFIX_VARIABLE]: typeof here === 'string' ? here : isShared ? undefined : prefixBelow(location, file),
    [LEVEL_VARIABLE]: level,
  }
  return Object.entries(wanted).reduce((text, [name, value]) => withVariable(text, name, value), given)
}

function prefixFiles({ stateHome }: Location, interpreter: string): [string, string][] {
  const prefix = prefixFileOf(stateHome)
  return [
    [`${prefix}.pl`, fs.readFileSync(builtFile('perl/shell-prefix.pl'), 'utf8')],
    [prefix, prefixText(stateHome, interpreter)],
  ]
}

const holds = ([file, text]: [string, string]): boolean => attempt(() => fs.readFileSync(file, 'utf8')) === text

export const isPrefixCurrent = (location: Location): boolean =>
  prefixFiles(location, perl()).every(holds) && fs.existsSync(ticketFolderOf(location.stateHome))

/** False where there is no Perl to run it. `isLinked` is for settings that hold the portable prefix. */
export function installPrefix(location: Location, isLinked: boolean): boolean {
  const interpreter = attempt(perl)
  if (!interpreter) return false
  fs.mkdirSync(ticketFolderOf(location.stateHome), { recursive: true, mode: 0o700 })
  for (const [file, text] of prefixFiles(location, interpreter)) {
    if (!holds([file, text])) writeAtomically(file, text, 0o700)
    fs.chmodSync(file, 0o700)
  }
  const [link, target] = [prefixLinkOf(location.home), prefixFileOf(location.stateHome)]
  if (isLinked && attempt(() => fs.readlinkSync(link)) !== target) {
    fs.mkdirSync(path.dirname(link), { recursive: true })
    fs.rmSync(link, { force: true })
    fs.symlinkSync(target, link)
  }
  return true
}

/** Whether a hook that is not ours may see a shell call, and so could rewrite it. A plugin may bring one. */
export function hasOtherGates(location: Location): boolean {
  const { all, unreadable } = readClaudeSettings(location)
  const gates = (handlers: readonly { event: string }[]): number =>
    handlers.filter(({ event }) => event === 'PreToolUse').length
  const hasPlugin = ({ enabledPlugins }: Payload): boolean =>
    Object.entries(isObject(enabledPlugins) ? enabledPlugins : {}).some(
      ([id, isOn]) => isOn && !id.startsWith('capchain@'),
    )
  return (
    unreadable.length > 0 ||
    all.some(({ value }) => gates(handlersIn(value)) > gates(ourHandlers(value)) || hasPlugin(value))
  )
}
