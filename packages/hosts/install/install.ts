import fs from 'node:fs'
import path from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { parse as parseJsonc } from 'jsonc-parser'
import { nativePath } from '../../accesses/files/real-path.js'
import { copiesOf } from '../../accesses/files/worktrees.js'
import { invalidInput } from '../../core/errors.js'
import type { Location } from '../../guard/doors.js'
import type { SandboxLevel } from '../../policy/sandbox.js'
import { readText, writeAtomically } from '../../store/files.js'
import {
  entriesWithSandbox,
  installPrefix,
  levelToKeep,
  withoutSandbox,
  withSandbox,
} from '../claude-code/sandbox-setup.js'
import type { Entries, Line } from '../common/host.js'
import { HOST_NAMES, HOSTS, type HostName } from '../hosts.js'
import { assertShape, LAUNCHER, ourHandlers, withOurs, withoutOurs } from '../settings/entries.js'
import { readSettings, type SettingsFile, writeSettings } from '../settings/settings-file.js'
import { ignore, staysOnThisMachine, stopIgnoring } from './git.js'
import { directLine, launcherText, portableLine } from './hook-line.js'
import { writeLaunchers } from './launcher.js'

export interface Change {
  readonly host: HostName
  readonly file: string
  readonly changed: boolean
}

export interface Installed extends Change {
  /** The file holds no path of this machine, and may be committed. */
  readonly portable: boolean
}

export const settingsOf = (location: Location, host: HostName): SettingsFile =>
  readSettings(inProject(location, host), HOSTS[host].allowsComments)

/** `--auto-deny`, once chosen, is kept. */
export const deniesByItself = ({ value }: SettingsFile): boolean =>
  ourHandlers(value).some(({ line }) => line.includes(' --auto-deny'))

export const flagsFor = (host: HostName, autoDeny: boolean): string[] => [
  ...(HOSTS[host].isShared ? [] : ['--host', host]),
  ...(autoDeny ? ['--auto-deny'] : []),
]

/** Only Claude Code has a way to confine a command that leaves the person's own rules in force. */
export const entriesFor = (host: HostName, line: Line, level: SandboxLevel | undefined): Entries =>
  host === 'claude-code' ? entriesWithSandbox(line, level) : HOSTS[host].entries(line)

export function assertSupported(host: HostName): void {
  if (process.platform !== 'win32' || host === 'claude-code') return
  const reason = `On Windows ${HOSTS[host].title} runs hooks with PowerShell, which cannot run this one`
  throw invalidInput(reason, 'Use it under WSL.')
}

/** The entries that belong in the host's file. */
export function planFor(
  location: Location,
  host: HostName,
  autoDeny = false,
  level?: SandboxLevel,
): { entries: Entries; portable: boolean } {
  const setup = HOSTS[host]
  const portable = !setup.isPersonal || !staysOnThisMachine(location.root, setup.file)
  const { check, command } = portable ? portableLine(setup.folder) : directLine(location)
  const flags = flagsFor(host, autoDeny || deniesByItself(settingsOf(location, host)))
  const line = { check, command: [command, ...flags].join(' ') }
  return { entries: entriesFor(host, line, level ?? levelToKeep(settingsOf(location, host))), portable }
}

/** Without `chosen`, the sandbox stays as it was installed. */
export function installHook(location: Location, host: HostName, autoDeny?: boolean, chosen?: SandboxLevel): Installed {
  const { file, isPersonal, required } = HOSTS[host]
  assertSupported(host)
  const settings = settingsOf(location, host)
  // Whatever can be wrong with the settings or the host shows here, before anything is written.
  assertShape(settings, planFor(location, host).entries)
  if (isPersonal) ignore(location.root, file)
  const { entries, portable } = planFor(location, host, autoDeny, chosen)
  const level = host === 'claude-code' ? (chosen ?? levelToKeep(settings)) : undefined
  const hooked = withOurs(settings, entries, required)
  const text = level ? withSandbox(location, settings.file, hooked, level, portable) : hooked
  // A running host reloads its settings at once, so the launcher must be there first.
  const launcherChanged = portable ? writeLauncher(location) : writeLaunchers(location.stateHome).length > 0
  if (text !== settings.text) writeSettings(settings, text)
  return { host, file: settings.file, changed: launcherChanged || text !== settings.text, portable }
}

/** Makes the hooks that are already in the project's settings work here, and changes no committed file. */
export function refreshHooks(location: Location): Installed[] {
  return hostsWithHook(location).flatMap((host) => {
    const { file, value } = settingsOf(location, host)
    if (!planFor(location, host).portable) return installHook(location, host)
    if (host === 'claude-code' && (levelToKeep(settingsOf(location, host)) ?? 'none') !== 'none')
      installPrefix(location, true)
    const usesLauncher = ourHandlers(value).some(({ line }) => line.includes(LAUNCHER))
    return usesLauncher ? { host, file, changed: writeLauncher(location), portable: true } : []
  })
}

/** With `mayDelete`, a file that held nothing else goes too. */
export function removeFrom(location: Location, settings: SettingsFile, host: HostName, mayDelete: boolean): Change {
  const { file } = settings
  const text = withoutSandbox(location, file, withoutOurs(settings))
  if (text === settings.text) return { host, file, changed: false }
  const wasOnlyOurs = isDeepStrictEqual(parseJsonc(text), { ...HOSTS[host].required }) && !text.includes('/')
  if (wasOnlyOurs && mayDelete && !fs.lstatSync(file).isSymbolicLink()) fs.rmSync(file)
  else writeSettings(settings, text)
  return { host, file, changed: true }
}

export function uninstallHook(location: Location, host: HostName): Change {
  const { file, isPersonal } = HOSTS[host]
  const change = removeFrom(
    location,
    settingsOf(location, host),
    host,
    !isPersonal || staysOnThisMachine(location.root, file),
  )
  if (!change.changed) return change
  if (isPersonal) stopIgnoring(location.root, file)
  if (!HOST_NAMES.some((other) => mentionsUs(inProject(location, other)))) {
    fs.rmSync(path.join(location.root, path.dirname(LAUNCHER)), { recursive: true, force: true })
  }
  return change
}

/** A broken file of a host that we never touched is none of our business. */
export const hostsWithHook = (location: Location): HostName[] =>
  HOST_NAMES.filter(
    (host) => mentionsUs(inProject(location, host)) && ourHandlers(settingsOf(location, host).value).length > 0,
  )

export const mentionsUs = (file: string): boolean => textOrNothing(file).includes('capchain')

const inProject = ({ root }: Location, host: HostName): string => path.join(root, HOSTS[host].file)

/** Each git worktree has the committed settings, and so needs a launcher of its own. */
const staleLaunchers = (location: Location): string[] =>
  [location.root, ...copiesOf(location.root).map(nativePath)]
    .filter((root, index) => index === 0 || fs.existsSync(path.join(root, '.capchain')))
    .map((root) => path.join(root, LAUNCHER))
    .filter((launcher) => textOrNothing(launcher) !== launcherText(location))

export const isLauncherCurrent = (location: Location): boolean => staleLaunchers(location).length === 0

const textOrNothing = (file: string): string =>
  fs.existsSync(file) && fs.statSync(file).isFile() ? readText(file) : ''

function writeLauncher(location: Location): boolean {
  const written = writeLaunchers(location.stateHome)
  const stale = staleLaunchers(location)
  for (const launcher of stale) {
    const files = { [path.join(path.dirname(launcher), '.gitignore')]: '*\n', [launcher]: launcherText(location) }
    for (const [file, text] of Object.entries(files)) {
      // A cloned project may bring a symlink of this name.
      fs.rmSync(file, { force: true })
      writeAtomically(file, text)
    }
  }
  return written.length + stale.length > 0
}
