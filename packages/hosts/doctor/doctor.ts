import { finishRotation } from '../../guard/keys/keys.js'
import { endSession } from '../../guard/lifecycle/session-events.js'
import type { Location } from '../../guard/workspace/location.js'
import { Workspace } from '../../guard/workspace/workspace.js'
import { checkOtherLines, checkSwitches, checkVersion, readClaudeSettings } from '../claude-code/doctor.js'
import { examine, type Finding, type Result } from '../common/finding.js'
import { HOST_NAMES, HOSTS, type HostName } from '../hosts.js'
import { mentionsUs } from '../install/install.js'
import { checkHook, checkOwnFile, checkUnguarded, TRIAL_SESSION } from './hook-checks.js'
import {
  checkClock,
  checkKeys,
  checkPause,
  checkPins,
  checkPolicy,
  checkStore,
  checkTrust,
} from './workspace-checks.js'

export interface Diagnosis {
  readonly ok: boolean
  readonly enforcing: boolean
  readonly findings: readonly Finding[]
  /** For each host with a hook, what would switch it off. */
  readonly switches: Partial<Record<HostName, readonly string[]>>
}

/** Examines every part that it can reach, whichever others are broken. */
export async function diagnose(location: Location): Promise<Diagnosis> {
  const hosts = HOST_NAMES.filter((host) => mentionsUs(location, host))
  const all = [
    ...(await examine('policy', () => checkPolicy(location))),
    ...(await examine('keys', () => checkKeys(location))),
    ...(await examine('trust', () => checkTrust(location))),
  ]
  const ofHooks = await examineHooks(location, hosts)
  all.push(...(await examine('store', () => examineStore(location))), ...ofHooks)
  // One fault can stop several checks.
  const findings = all.filter(({ message }, index) => all.findIndex((other) => other.message === message) === index)
  const has = (wanted: Finding['status']): boolean => findings.some(({ status }) => status === wanted)
  const switches = Object.fromEntries(hosts.map((host) => [host, HOSTS[host].switches]))
  return { ok: !has('fail'), enforcing: hosts.length > 0 && !has('fail') && !has('off'), findings, switches }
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
    ]
  } finally {
    workspace.close()
  }
}

async function examineHooks(location: Location, hosts: readonly HostName[]): Promise<Finding[]> {
  const claude = readClaudeSettings(location)
  const findings = await examine('hook', () => checkUnguarded(location, hosts))
  for (const host of hosts) {
    findings.push(...(await examine(host, () => checkHook(location, host))))
    const others = (): Result[] =>
      host === 'claude-code' ? [...checkSwitches(claude), ...checkVersion()] : checkOwnFile(location, host)
    findings.push(...(await examine(host, others)))
  }
  return [...findings, ...(await examine('claude-code', () => checkOtherLines(claude)))]
}
