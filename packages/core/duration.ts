import { invalidInput } from './errors.js'

/** Seconds, or text such as `90s`, `15m`, `1h30m` or `7d`. */
export type Duration = number | string

const UNIT_SECONDS = { d: 86_400, h: 3600, m: 60, s: 1 } as const
const LONGEST_SECONDS = 3650 * UNIT_SECONDS.d

export function parseDuration(duration: Duration): number {
  const seconds = typeof duration === 'number' ? duration : secondsIn(String(duration).trim())
  if (Number.isInteger(seconds) && seconds > 0 && seconds <= LONGEST_SECONDS) return seconds
  throw invalidInput(`"${duration}" is not a duration from 1s to 3650d`, 'Write it like 90s, 15m, 1h30m or 7d.')
}

function secondsIn(text: string): number {
  if (/^\d+$/.test(text)) return Number(text)
  const parts = /^(?:(\d+)d)? ?(?:(\d+)h)? ?(?:(\d+)m)? ?(?:(\d+)s)?$/.exec(text)
  if (!parts) return Number.NaN
  return Object.values(UNIT_SECONDS).reduce((sum, unit, index) => sum + unit * Number(parts[index + 1] ?? 0), 0)
}

/** The two largest units: `1h 5m`, `42s`. */
export function formatDuration(seconds: number): string {
  let rest = Math.max(0, Math.floor(seconds))
  const parts: string[] = []
  for (const [unit, size] of Object.entries(UNIT_SECONDS)) {
    if (rest >= size) parts.push(`${Math.floor(rest / size)}${unit}`)
    rest %= size
  }
  return parts.slice(0, 2).join(' ') || '0s'
}

/** Milliseconds since 1970, as `Date.now` gives. Inject one to test time. */
export type Clock = () => number

export const toSeconds = (milliseconds: number): number => Math.floor(milliseconds / 1000)
export const formatTime = (seconds: number): string => new Date(seconds * 1000).toISOString().replace('.000', '')
