// What the format takes as a name, a count and a list.
import { LIMITS } from './limits.js'

/** Tried first, since a Unicode class is slow to compile in a short process. */
const PLAIN_ASCII = /^[ -~]*$/

export const isLabelText = (value: unknown): value is string =>
  typeof value === 'string' &&
  value !== '' &&
  value.length <= LIMITS.labelCharacters &&
  (PLAIN_ASCII.test(value) || !/[\p{Cc}\p{Cs}]/u.test(value))

export const isCount = (value: unknown): value is number => typeof value === 'number' && value >>> 0 === value
export const isFilledList = (value: unknown): value is unknown[] => Array.isArray(value) && value.length > 0

export const isObject = (value: unknown): value is Readonly<Record<string, unknown>> =>
  typeof value === 'object' && value !== null && !Array.isArray(value)
