import { formatTime, parseDuration } from '../../core/duration.js'
import { pause } from '../../guard/operator.js'
import { type Command, define } from '../command.js'
import { print } from '../output.js'

export function register(program: Command): void {
  define(program, 'pause', 'let refused calls through for a time, on the record', [
    'pause 15m --reason "mending the policy"',
    'pause off',
  ])
    .argument('<duration>', 'at most 24h, or "off" to enforce again now')
    .option('--reason <text>', 'for the audit log')
    .runsInWorkspace((workspace, options, duration) => {
      const seconds = /^(?:off|0s?)$/.test(duration) ? 0 : parseDuration(duration)
      const until = formatTime(pause(workspace, seconds, options.reason))
      const paused = `Paused until ${until}. Revocations and protected files still hold. To end it early: capchain pause off`
      print(options, { paused: seconds > 0, until }, () => [seconds > 0 ? paused : 'Enforcing.'])
    })
}
