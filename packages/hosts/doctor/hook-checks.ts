import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { keyringFileOf, type Location } from '../../guard/doors.js'
import { PLUGIN_LINE } from '../claude-code/plugin.js'
import { fail, ok, type Result, warn } from '../common/finding.js'
import { closed } from '../common/host.js'
import { HOST_NAMES, HOSTS, type HostName } from '../hosts.js'
import { deniesByItself, isLauncherCurrent, planFor, settingsOf } from '../install/install.js'
import { sharedEntries } from '../install/shared-install.js'
import { holdsExactly, ourHandlers } from '../settings/entries.js'
import { readSettings } from '../settings/settings-file.js'
import type { Install } from './installs.js'

/** The session of the trial call. */
export const TRIAL_SESSION = 'capchain-doctor'

const REINSTALL = 'Install capchain again.'

const install = (host: string): string => `Run: capchain hook install --host ${host}`

export function checkHook(location: Location, found: Install): Result[] {
  const { host, scope, file } = found
  if (scope === 'project') return checkProjectHook(location, host)
  if (scope === 'plugin')
    return [trial(location, host, closed(PLUGIN_LINE), `of the plugin, which ${file} turns on,`, REINSTALL)]
  const mend = `Run: capchain hook install --${scope === 'user' ? 'global' : 'managed'} --host ${host}`
  const settings = readSettings(file, HOSTS[host].allowsComments)
  const handlers = ourHandlers(settings.value)
  const entries = sharedEntries(location, host, scope, deniesByItself(settings))
  // An organisation may run another copy of capchain than this one.
  const isWhole = Object.keys(entries).every((wanted) => handlers.some(({ event }) => event === wanted))
  const line = handlers.find(({ event }) => event === HOSTS[host].gate)?.line
  if (line === undefined || !(scope === 'user' ? holdsExactly(settings, entries) : isWhole)) {
    const causes = 'it was edited, or Node, capchain or CAPCHAIN_HOME has moved'
    return [fail(`The hook in ${file} is not the one for this set-up: ${causes}`, mend)]
  }
  return [trial(location, host, line, `in ${file}`, mend)]
}

/** Only a line that we would write ourselves is run: a cloned project's settings may hold anything. */
function checkProjectHook(location: Location, host: HostName): Result[] {
  const { file, gate, title } = HOSTS[host]
  const settings = settingsOf(location, host)
  const line = ourHandlers(settings.value).find(({ event }) => event === gate)?.line
  if (line === undefined)
    return [fail(`${file} has no hook before tool calls, so ${title} is not guarded`, install(host))]
  const { entries, portable } = planFor(location, host)
  if (!holdsExactly(settings, entries)) {
    const causes = 'it was edited, or git tracks it, or Node, capchain, CAPCHAIN_HOME or the project has moved'
    return [fail(`The hook in ${file} is not the one for this set-up: ${causes}`, install(host))]
  }
  if (portable && !isLauncherCurrent(location)) {
    return [fail(`The hook in ${file} has no current launcher on this machine`, 'Run: capchain init')]
  }
  return [trial(location, host, line, `in ${file}`, install(host))]
}

/** Reading the keys is refused under any policy, and during a pause too. */
function trial(location: Location, host: HostName, line: string, where: string, mend: string): Result {
  const { gate, sampleRead } = HOSTS[host]
  const { root } = location
  // With its own id, no other hook can be taken to have answered it.
  const call = {
    hook_event_name: gate,
    cwd: root,
    trial: crypto.randomUUID(),
    ...sampleRead(keyringFileOf(location), TRIAL_SESSION),
  }
  const { status, stderr, error } = spawnSync('sh', ['-c', line], {
    cwd: root,
    env: { ...process.env, CLAUDE_PROJECT_DIR: root },
    input: JSON.stringify(call),
    encoding: 'utf8',
    timeout: 30_000,
  })
  if (status !== 2) {
    return fail(`The hook ${where} did not block a forbidden call (${error?.message ?? `status ${status}`})`, mend)
  }
  if (/^capchain: (?:protected|revoked):/m.test(stderr)) {
    return ok(`The hook ${where} blocks: it refused a trial read of the keys with status 2`)
  }
  const [reason, ...advice] = stderr.trim().split('\n')
  return fail(`The hook ${where} refuses every call: ${reason}`, advice.join(' ') || undefined)
}

/** A host whose folder is in the project is probably in use there. */
export function checkUnguarded({ root }: Location, guarded: readonly HostName[]): Result[] {
  const isInUse = (host: HostName): boolean => fs.existsSync(path.join(root, path.dirname(HOSTS[host].file)))
  const open = HOST_NAMES.filter((host) => !guarded.includes(host) && isInUse(host))
  const report = guarded.length > 0 ? warn : fail
  if (open.length > 0 || guarded.length > 0) {
    return open.map((host) =>
      report(`The hook is not installed for ${HOSTS[host].title}, so it is not guarded`, install(host)),
    )
  }
  return [warn('The hook is not installed, so no coding agent is guarded', install(HOST_NAMES.join('|')))]
}

export function checkOwnFile({ host, file }: Install): Result[] {
  const { value } = readSettings(file, HOSTS[host].allowsComments)
  const { switchedOffBy, caveat } = HOSTS[host]
  const off = (switchedOffBy?.(value) ?? []).map((key) =>
    fail(`"${key}" in ${file} switches the hook off`, 'Remove it.'),
  )
  return caveat ? [...off, { status: 'warn', ...caveat }] : off
}
