import { isObject } from '../../core/values.js'
import type { Line } from '../common/host.js'
import type { SettingsFile } from '../settings/settings-file.js'

/** The plugin holds no code, so that it cannot be of another release than the command that reads the same store. */
export const PLUGIN_LINE: Line = {
  check:
    "command -v capchain >/dev/null || echo 'capchain: no_hook: The plugin needs capchain on the PATH. Install it, or run: claude plugin disable capchain' >&2",
  command: 'capchain hook --scope plugin',
}

/** The file that turns the plugin on, from whichever marketplace. `settings` come highest precedence first. */
export function pluginEnabledIn(settings: readonly SettingsFile[]): string | undefined {
  const choices = settings.flatMap(({ file, value: { enabledPlugins } }) =>
    Object.entries(isObject(enabledPlugins) ? enabledPlugins : {})
      .filter(([id]) => id.startsWith('capchain@'))
      .map(([id, isOn]) => ({ id, isOn, file })),
  )
  return choices.find((choice) => choice.isOn === true && choice === choices.find(({ id }) => id === choice.id))?.file
}
