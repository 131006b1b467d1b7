import { createContext } from 'preact'
import { useContext } from 'preact/hooks'
import { formatDuration } from '../../core/duration.js'
import { attempt, invalidInput } from '../../core/errors.js'
import { printable } from '../../guard/display.js'

/** The workspace's folder, where there is one. */
export const Root = createContext<string | undefined>(undefined)

/** For all text that an agent may have chosen. It also writes the workspace's files as `file:./src/a.ts`. */
export function useShow(): (text: string | undefined) => string {
  const root = useContext(Root)
  return (text = '') => printable(root === undefined ? text : text.replaceAll(`file:${root}/`, 'file:./'))
}

export const number = (value: number): string => value.toLocaleString('en')
export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${number(count)} ${count === 1 ? one : many}`

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' })
const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' })

export const dayAndTime = (time: number): string => `${DAY.format(time)}, ${CLOCK.format(time)}`

export const timeLeft = (expires: number, now: number): string =>
  expires > now ? `${formatDuration(expires - now)} left` : `ended ${formatDuration(now - expires)} ago`

/** An empty field is `undefined`. Any other must hold a JSON object. */
export function objectIn<Value>(text: string, field: string): Value | undefined {
  if (text.trim() === '') return undefined
  const value = attempt(() => JSON.parse(text.trim()))
  if (value?.constructor === Object) return value
  const advice = 'Write it in braces, with names and text in double quotes: {"name": "text"}'
  throw invalidInput(`${field} is not ${value === undefined ? 'JSON' : 'a JSON object'}`, advice)
}

export const joined = (parts: readonly (string | false | undefined)[]): string => parts.filter(Boolean).join(' · ')

export const shortId = (id: string): string => id.slice(0, 12)
