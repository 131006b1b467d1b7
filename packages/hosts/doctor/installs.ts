import path from 'node:path'
import { attempt } from '../../core/errors.js'
import type { Location } from '../../guard/doors.js'
import { pluginEnabledIn } from '../claude-code/plugin.js'
import type { ClaudeSettings } from '../claude-code/settings.js'
import type { Scope } from '../common/host.js'
import { HOST_NAMES, HOSTS, type HostName } from '../hosts.js'
import { mentionsUs } from '../install/install.js'
import { sharedFileOf } from '../install/shared-install.js'
import { ourHandlers } from '../settings/entries.js'
import { readSettings } from '../settings/settings-file.js'

/** One place that has the hook for a project. For a plugin, `file` is the settings that turn it on. */
export interface Install {
  readonly host: HostName
  readonly scope: Scope
  readonly file: string
}

export function installsFor(location: Location, claude: ClaudeSettings): Install[] {
  const ofHosts = HOST_NAMES.flatMap((host): Install[] => [
    { host, scope: 'project', file: path.join(location.root, HOSTS[host].file) },
    { host, scope: 'user', file: sharedFileOf(location, host, 'user') },
  ])
  const plugin = pluginEnabledIn(claude.all)
  const managed = claude.managed.filter(({ value }) => ourHandlers(value).length > 0)
  // In the home folder, a host's file for the project is the user's own.
  const isUsersToo = ({ scope, file }: Install): boolean =>
    scope === 'project' && ofHosts.some((other) => other.scope === 'user' && other.file === file)
  return [
    ...ofHosts.filter((install) => !isUsersToo(install) && hasHook(install)),
    ...(plugin === undefined ? [] : [{ host: 'claude-code', scope: 'plugin', file: plugin } as const]),
    ...managed.map(({ file }) => ({ host: 'claude-code', scope: 'managed', file }) as const),
  ]
}

/** A broken file counts if it names us, so that its fault is reported. */
function hasHook({ host, scope, file }: Install): boolean {
  if (!mentionsUs(file)) return false
  const settings = attempt(() => readSettings(file, HOSTS[host].allowsComments))
  return scope === 'project' || !settings || ourHandlers(settings.value).length > 0
}
