// The options of `set`, and of a shell's own command line.
import type { Shell } from './analysis.js'

const HARMLESS_SETTINGS =
  /^(?:[-+][efuxvnECTmbh]*o?|errexit|nounset|pipefail|xtrace|verbose|errtrace|noclobber|noglob|monitor)$/
/** The words that are settings, before the first that is not. */
export function leadingSettings(args: readonly string[]): readonly string[] {
  const isSetting = (arg: string, at: number) =>
    arg !== '--' && (/^-.|^\+/.test(arg) || /^[-+]\w*o$/.test(args[at - 1] ?? ''))
  const end = args.findIndex((arg, at) => !isSetting(arg, at))
  return end < 0 ? args : args.slice(0, end)
}

export function applySettings({ analysis }: Shell, settings: readonly string[]): void {
  for (const setting of settings) {
    if (/^-\w*a|^allexport$/.test(setting)) analysis.modes.add('exports-all')
    if (/^-\w*f|^noglob$/.test(setting)) analysis.modes.add('no-globs')
    const rest = setting.replace(/^([-+]\w*)a|^allexport$/, (_, start = '-') => start)
    if (!HARMLESS_SETTINGS.test(rest)) analysis.found.unknownCode('what later commands mean under this shell option')
  }
}
