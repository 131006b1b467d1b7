// Whether Claude Code's commands are confined as the person chose.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { quote } from '../../core/quote.js'
import { isObject } from '../../core/values.js'
import type { Location } from '../../guard/doors.js'
import { testLevel } from '../../guard/operator.js'
import type { SandboxLevel } from '../../policy/sandbox.js'
import { fail, ok, type Result, warn } from '../common/finding.js'
import { isPrefixCurrent, variablesInEffect } from './sandbox-setup.js'
import { installedLevel, readClaudeSettings } from './settings.js'
import { faultOfVariables, leadsToPrefix, PREFIX_VARIABLE, prefixFileOf } from './shell-prefix.js'

const install = (level: SandboxLevel): string => `Run: capchain init --host claude-code --sandbox ${level}`

/** Throws if the level fails its self-test. */
export async function checkSandbox(location: Location): Promise<Result[]> {
  const level = installedLevel(location) ?? 'none'
  if (level === 'none')
    return [warn('The sandbox level is none: lines are checked, but not what their programs do', install('full'))]
  await testLevel(location, level)
  const faults = [...checkPrefix(location, level), ...checkHostsOwn(location, level)]
  const seen = `The sandbox level is ${level}: in a self-test a granted write passed, another failed, and a secret stayed unread`
  const partial = warn('At the partial level, hosts, sockets and detached processes are not held', install('full'))
  return faults.length > 0 ? faults : [ok(seen), ...(level === 'partial' ? [partial] : [])]
}

function checkPrefix(location: Location, level: SandboxLevel): Result[] {
  const prefix = prefixFileOf(location.stateHome)
  if (!isPrefixCurrent(location)) return [fail(`The shell prefix ${prefix} is missing or out of date`, install(level))]
  const variables = variablesInEffect(location, process.env)
  if (!leadsToPrefix(location.stateHome, { ...variables, HOME: location.home }))
    return [fail(`${PREFIX_VARIABLE} does not lead to ${prefix}, so sub-agents' commands are refused`, install(level))]
  const fault = faultOfVariables(variables, location.home)
  if (fault) return [fail(fault.message, fault.suggestion ?? install(level))]
  // No ticket waits for a host with this number, so the line runs as the person's own would.
  const env = { PATH: process.env.PATH, HOME: location.home, CLAUDE_PID: '0' }
  const cwdFile = path.join(location.state, 'doctor-cwd')
  const line = `true && eval true && pwd -P >| ${quote(cwdFile)}`
  const { status, stderr, error } = spawnSync(prefix, [line], { env, encoding: 'utf8' })
  fs.rmSync(cwdFile, { force: true })
  return status === 0 ? [] : [fail(`The shell prefix does not run: ${error?.message ?? stderr.trim()}`, install(level))]
}

function checkHostsOwn(location: Location, level: SandboxLevel): Result[] {
  const deciding = readClaudeSettings(location).all.find(
    ({ value }) => isObject(value.sandbox) && 'enabled' in value.sandbox,
  )
  if (level !== 'full' || !isObject(deciding?.value.sandbox) || deciding.value.sandbox.enabled !== true) return []
  const message = `${deciding.file} turns on Claude Code's own sandbox, inside which the full level cannot start`
  return [fail(message, `Turn that off, or keep both with less. ${install('partial')}`)]
}
