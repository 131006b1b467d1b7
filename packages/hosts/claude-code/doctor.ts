// What keeps Claude Code from running a hook that is installed.

import { isObject } from '../../core/values.js'
import { fail, ok, type Result, warn } from '../common/finding.js'
import { handlersIn, ourHandlers } from '../settings/entries.js'
import type { SettingsFile } from '../settings/settings-file.js'
import type { ClaudeSettings } from './settings.js'
import { BLOCKS_ON_TIME_OUT, claudeVersion, isBefore, SKIPS_UNKNOWN_EVENTS } from './version.js'

const VARIABLES = ['CLAUDE_CODE_SAFE_MODE', 'CLAUDE_CODE_SIMPLE']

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
