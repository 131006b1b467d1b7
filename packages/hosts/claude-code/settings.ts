// Reads Claude Code's settings, and the sandbox level that they were installed with.

import fs from 'node:fs'
import path from 'node:path'
import { userPath } from '../../accesses/files/protected-files.js'
import { messageOf } from '../../core/errors.js'
import { isObject } from '../../core/values.js'
import type { Location } from '../../guard/doors.js'
import type { SandboxLevel } from '../../policy/sandbox.js'
import { type Result, warn } from '../common/finding.js'
import type { Payload } from '../common/payload.js'
import { ourHandlers } from '../settings/entries.js'
import { readSettings, type SettingsFile } from '../settings/settings-file.js'
import { LEVEL_VARIABLE, levelNamed } from './level.js'
import { managedFolder } from './managed.js'
import { LOCAL_SETTINGS, USER_SETTINGS } from './settings-names.js'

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
    path.join(root, LOCAL_SETTINGS),
    path.join(root, '.claude/settings.json'),
    userPath(USER_SETTINGS, home, process.env),
  ])
  return { managed, all: [...managed, ...[...others].flatMap(read)], unreadable }
}

export const variablesIn = ({ env }: Payload): Payload => (isObject(env) ? env : {})

/** The level that one settings file was installed with. Nothing, if it has no hook or an older one. */
export function levelIn({ value }: SettingsFile): SandboxLevel | undefined {
  const inLine = ourHandlers(value).map(({ line }) => new RegExp(`${LEVEL_VARIABLE}=(\\w+) `).exec(line)?.[1])
  return inLine.length > 0 ? levelNamed(inLine.find(Boolean) ?? variablesIn(value)[LEVEL_VARIABLE]) : undefined
}

export const installedLevel = (location: Location): SandboxLevel | undefined =>
  readClaudeSettings(location).all.map(levelIn).find(Boolean)
