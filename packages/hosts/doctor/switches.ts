import type { Location } from '../../guard/workspace/location.js'
import { isObject } from '../hook/host.js'
import type { HostName } from '../hook/hosts.js'
import { settingsOf } from '../install/install.js'
import { fail, type Result } from './finding.js'

/** What would switch each host's hook off. Most of it cannot be seen from outside the host. */
export const SWITCHES: Readonly<Record<HostName, readonly string[]>> = {
  'claude-code': [
    '"disableAllHooks" in any settings, or "allowManagedHooksOnly" in managed ones',
    'claude --bare or --safe-mode (CLAUDE_CODE_SIMPLE, CLAUDE_CODE_SAFE_MODE)',
    '--setting-sources, or the SDK\'s settingSources, without "local"',
    'an invalid or deleted .claude/settings.local.json, as after git clean -x',
    'declining to trust the folder',
    "a plugin's mod that overrides hooks",
  ],
  codex: [
    'not trusting the project, or the hook in /hooks',
    '"hooks = false" under [features] in config.toml, or "allow_managed_hooks_only"',
  ],
  gemini: ['not trusting the folder', '"hooksConfig" with "enabled": false, or with capchain under "disabled"'],
  cursor: ['not trusting the workspace'],
  copilot: ['not trusting the folder', '"disableAllHooks" in its settings or in the hook\'s file'],
}

/** Those that sit in the hook's own file. */
export function checkOwnFile(location: Location, host: HostName): Result[] {
  const { file, value } = settingsOf(location, host)
  const { enabled, disabled } = isObject(value.hooksConfig) ? value.hooksConfig : ({} as Record<string, unknown>)
  const found = {
    disableAllHooks: value.disableAllHooks === true,
    'hooksConfig.enabled': enabled === false,
    'hooksConfig.disabled': [disabled].flat().includes('capchain'),
  }
  return Object.entries(found).flatMap(([key, isOff]) =>
    isOff ? fail(`"${key}" in ${file} switches the hook off`, 'Remove it.') : [],
  )
}
