// The installs that serve every project: a user's, and an organisation's.

import fs from 'node:fs'
import path from 'node:path'
import { userPath } from '../../accesses/files/protected-files.js'
import { invalidInput } from '../../core/errors.js'
import type { Location } from '../../guard/doors.js'
import type { SandboxLevel } from '../../policy/sandbox.js'
import { managedFolder } from '../claude-code/managed.js'
import { withSandbox } from '../claude-code/sandbox-setup.js'
import { levelIn } from '../claude-code/settings.js'
import type { Entries, Scope } from '../common/host.js'
import { HOST_NAMES, HOSTS, type HostName } from '../hosts.js'
import { assertShape, ourHandlers, withOurs } from '../settings/entries.js'
import { readSettings, type SettingsFile, writeSettings } from '../settings/settings-file.js'
import { sharedLine } from './hook-line.js'
import {
  assertSupported,
  type Change,
  deniesByItself,
  entriesFor,
  flagsFor,
  mentionsUs,
  removeFrom,
} from './install.js'
import { writeLaunchers } from './launcher.js'

export type SharedScope = Extract<Scope, 'user' | 'managed'>

export function sharedFileOf({ home }: Location, host: HostName, scope: SharedScope): string {
  if (scope === 'user') return userPath(HOSTS[host].userFile, home, process.env)
  if (host === 'claude-code') return path.join(managedFolder(), 'managed-settings.d', 'capchain.json')
  throw invalidInput('Only the hook for Claude Code can be installed in managed settings')
}

const sharedSettingsOf = (location: Location, host: HostName, scope: SharedScope): SettingsFile =>
  readSettings(sharedFileOf(location, host, scope), HOSTS[host].allowsComments)

export function sharedEntries(
  location: Location,
  host: HostName,
  scope: SharedScope,
  autoDeny: boolean,
  level?: SandboxLevel,
): Entries {
  const { check, command } = sharedLine(location, scope)
  const line = { check, command: [command, ...flagsFor(host, autoDeny)].join(' ') }
  return entriesFor(host, line, level ?? levelIn(sharedSettingsOf(location, host, scope)))
}

export function installShared(
  location: Location,
  host: HostName,
  scope: SharedScope,
  autoDeny = false,
  chosen?: SandboxLevel,
): Change {
  assertSupported(host)
  const settings = sharedSettingsOf(location, host, scope)
  const entries = sharedEntries(location, host, scope, autoDeny || deniesByItself(settings), chosen)
  assertShape(settings, entries)
  const level = host === 'claude-code' ? (chosen ?? levelIn(settings)) : undefined
  const hooked = withOurs(settings, entries, HOSTS[host].required)
  const text = level ? withSandbox(location, settings.file, hooked, level, scope === 'managed') : hooked
  const launchers = scope === 'user' ? writeLaunchers(location.stateHome) : []
  if (text !== settings.text) writeSettings(settings, text)
  // Whatever root's umask, every user's host must be able to read it.
  if (scope === 'managed') fs.chmodSync(settings.file, 0o644)
  return { host, file: settings.file, changed: launchers.length > 0 || text !== settings.text }
}

export const uninstallShared = (location: Location, host: HostName, scope: SharedScope): Change =>
  removeFrom(location, sharedSettingsOf(location, host, scope), host, true)

export const hostsSharing = (location: Location, scope: SharedScope): HostName[] =>
  HOST_NAMES.filter((host) => scope === 'user' || host === 'claude-code').filter(
    (host) =>
      mentionsUs(sharedFileOf(location, host, scope)) &&
      ourHandlers(sharedSettingsOf(location, host, scope).value).length > 0,
  )
