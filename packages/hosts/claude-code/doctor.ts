// What keeps Claude Code from running a hook that is installed.

import fs from 'node:fs'
import path from 'node:path'
import { userPath } from '../../accesses/files/protected-files.js'
import { messageOf } from '../../core/errors.js'
import type { Location } from '../../guard/doors.js'
import { fail, ok, type Result, warn } from '../common/finding.js'
import { isObject } from '../common/payload.js'
import { handlersIn, ourHandlers } from '../settings/entries.js'
import { readSettings, type SettingsFile } from '../settings/settings-file.js'
import { claudeCode } from './host.js'
import { managedFolder } from './managed.js'
import { BLOCKS_ON_TIME_OUT, claudeVersion, isBefore, SKIPS_UNKNOWN_EVENTS } from './version.js'

const VARIABLES = ['CLAUDE_CODE_SAFE_MODE', 'CLAUDE_CODE_SIMPLE']

/** Highest precedence first. */
export interface ClaudeSettings {
  readonly managed: readonly SettingsFile[]
  readonly all: readonly SettingsFile[]
  readonly unreadable: readonly Result[]
}

export function readClaudeSettings({ root, home }: Location, folder = managedFolder()): ClaudeSettings {
  const unreadable: Result[] = []
  const read = (file: string): SettingsFile[] => {
    try {
      return [readSettings(file)]
    } catch (error) {
      unreadable.push(warn(messageOf(error), 'Mend it: Claude Code skips the whole file.'))
      return []
    }
  }
  const parts = path.join(folder, 'managed-settings.d')
  const partNames = fs.existsSync(parts) ? fs.readdirSync(parts).filter((name) => name.endsWith('.json')) : []
  const managedFiles = [
    path.join(folder, 'managed-settings.json'),
    ...partNames.sort().map((name) => path.join(parts, name)),
  ]
  const managed = managedFiles.reverse().flatMap(read)
  const others = new Set([
    path.join(root, claudeCode.file),
    path.join(root, '.claude/settings.json'),
    userPath(claudeCode.userFile, home, process.env),
  ])
  return { managed, all: [...managed, ...[...others].flatMap(read)], unreadable }
}

export function checkSwitches({ managed, all, unreadable }: ClaudeSettings): Result[] {
  // Only managed settings can switch a managed hook off.
  const isManaged = managed.some(({ value }) => ourHandlers(value).length > 0)
  const switchedOn = (key: string, files: readonly SettingsFile[]): Result[] => {
    const decisive = files.find(({ value }) => value[key] !== undefined)
    if (decisive?.value[key] !== true) return []
    return [fail(`"${key}" in ${decisive.file} switches the hook off`, 'Remove it, or ask whoever manages that file.')]
  }
  const environments = [
    { file: 'this environment', env: process.env },
    ...all.map(({ file, value }) => ({ file, env: isObject(value.env) ? value.env : {} })),
  ]
  const variables = environments.flatMap(({ file, env }) =>
    VARIABLES.filter((name) => /^(?:1|true|yes|on)$/i.test(String(env[name]).trim())).map((name) =>
      fail(`${name} is set in ${file}, which switches the hook off`, 'Unset it.'),
    ),
  )
  const inEffect = [
    ...switchedOn('disableAllHooks', isManaged ? managed : all),
    ...switchedOn('allowManagedHooksOnly', isManaged ? [] : managed),
    ...variables,
  ]
  return [
    ...unreadable,
    ...(inEffect.length > 0 ? inEffect : [ok('No settings file or variable switches the hook off')]),
  ]
}

export function checkOtherLines({ all }: ClaudeSettings): Result[] {
  const unset = /\$\{?(AGENT_ID|TOOL_NAME|PERMISSION_REQUEST|TOOL_INPUT\w*|CLAUDE_TOOL_NAME)\b/g
  const blind = all.flatMap(({ file, value }) =>
    handlersIn(value).flatMap(({ event, line }) => {
      const names = [...new Set([...line.matchAll(unset)].map(([, name]) => `$${name}`))]
      const message = `A ${event} hook in ${file} relies on ${names.join(' and ')}, which no host sets, so it checks nothing`
      return names.length > 0 ? warn(message, "Remove it. capchain's hook reads the call from standard input.") : []
    }),
  )
  const isProjects = ({ line }: { line: string }): boolean => !line.includes(' --scope ')
  const withOurs = all.filter(({ value }) => ourHandlers(value).some(isProjects)).map(({ file }) => file)
  const twice = warn(
    `The hook is in ${withOurs.join(' and ')}, so each call counts twice`,
    'Keep the one in settings.local.json.',
  )
  return withOurs.length > 1 ? [...blind, twice] : blind
}

export function checkVersion(): Result[] {
  const version = claudeVersion()
  if (version === undefined)
    return [ok(`No claude is on the PATH; the hook is set up for ${SKIPS_UNKNOWN_EVENTS} and later`)]
  if (!isBefore(version, BLOCKS_ON_TIME_OUT))
    return [ok(`Claude Code ${version} blocks a call on any failure of the hook`)]
  return [warn(`Claude Code ${version} lets a call through if the hook hangs for two minutes`, 'Run: claude update')]
}
