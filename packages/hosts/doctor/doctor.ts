import { endSession, type Location, Workspace } from '../../guard/doors.js'
import { finishRotation, setUpOnFirstSight } from '../../guard/operator.js'
import { checkOtherLines, checkSwitches, checkVersion } from '../claude-code/doctor.js'
import { checkSandbox } from '../claude-code/sandbox-checks.js'
import { type ClaudeSettings, readClaudeSettings } from '../claude-code/settings.js'
import { examine, type Finding, type Result } from '../common/finding.js'
import { HOSTS, type HostName } from '../hosts.js'
import { checkHook, checkOwnFile, checkUnguarded, TRIAL_SESSION } from './hook-checks.js'
import { type Install, installsFor } from './installs.js'
import { checkResident } from './resident-checks.js'
import {
  checkClock,
  checkKeys,
  checkPause,
  checkPins,
  checkPolicy,
  checkStore,
  checkTrust,
  checkWebhook,
} from './workspace-checks.js'

export interface Diagnosis {
  readonly ok: boolean
  readonly enforcing: boolean
  readonly installs: readonly Install[]
  readonly findings: readonly Finding[]
  /** For each host with a hook, what would switch it off. */
  readonly switches: Partial<Record<HostName, readonly string[]>>
}

/** Examines every part that it can reach, whichever others are broken. */
export async function diagnose(location: Location): Promise<Diagnosis> {
  const claude = readClaudeSettings(location)
  const installs = installsFor(location, claude)
  const hosts = [...new Set(installs.map(({ host }) => host))]
  const all = [
    // Such a hook would do the same at its first call.
    ...(await examine('keys', () => {
      if (installs.some(({ scope }) => scope !== 'project')) setUpOnFirstSight(location)
      return []
    })),
    ...(await examine('policy', () => checkPolicy(location))),
    ...(await examine('keys', () => checkKeys(location))),
    ...(await examine('trust', () => checkTrust(location))),
  ]
  const ofHooks = await examineHooks(location, installs, claude)
  all.push(...(await examine('store', () => examineStore(location))), ...ofHooks)
  // One fault can stop several checks.
  const findings = all.filter(({ message }, index) => all.findIndex((other) => other.message === message) === index)
  const has = (wanted: Finding['status']): boolean => findings.some(({ status }) => status === wanted)
  const switches = Object.fromEntries(hosts.map((host) => [host, HOSTS[host].switches]))
  return { ok: !has('fail'), enforcing: hosts.length > 0 && !has('fail') && !has('off'), installs, findings, switches }
}

async function examineStore(location: Location): Promise<Result[]> {
  const workspace = new Workspace({ ...location, workspace: location.root })
  try {
    const ofStore = checkStore(workspace)
    if (ofStore.some(({ status }) => status === 'fail')) return ofStore
    endSession(workspace, TRIAL_SESSION)
    return [
      ...ofStore,
      ...(await examine('keys', () => {
        finishRotation(workspace)
        return []
      })),
      ...(await examine('clock', () => checkClock(workspace))),
      ...(await examine('symlinks', () => checkPins(workspace))),
      ...(await examine('pause', () => checkPause(workspace))),
      ...(await examine('webhook', () => checkWebhook(workspace))),
    ]
  } finally {
    workspace.close()
  }
}

async function examineHooks(
  location: Location,
  installs: readonly Install[],
  claude: ClaudeSettings,
): Promise<Finding[]> {
  const hosts = installs.map(({ host }) => host)
  const findings = await examine('hook', () => checkUnguarded(location, hosts))
  for (const install of installs) {
    const { host } = install
    const others = (): Result[] =>
      host === 'claude-code' ? [...checkSwitches(claude), ...checkVersion()] : checkOwnFile(install)
    findings.push(...(await examine(host, () => checkHook(location, install))), ...(await examine(host, others)))
  }
  if (installs.length > 0) findings.push(...(await examine('resident', () => checkResident(location))))
  if (hosts.includes('claude-code')) findings.push(...(await examine('sandbox', () => checkSandbox(location))))
  return [...findings, ...(await examine('claude-code', () => checkOtherLines(claude)))]
}
