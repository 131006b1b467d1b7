import fs from 'node:fs'
import { CapchainError, invalidInput } from '../core/errors.js'
import { parseJson } from '../core/json-limiter.js'
import { LIMITS } from '../core/limits.js'
import { type Context, joinContexts } from '../core/rules/claim.js'
import type { Value } from '../core/rules/condition.js'
import { splitResource } from '../core/rules/rule-text.js'
import { decodeUtf8 } from '../core/utf8.js'
import { onDisk } from '../store/file-fault.js'
import { readBytes } from '../store/files.js'

/** For an option that may be repeated. */
export const collect = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value]

export function count(text: string): number {
  if (/^\d{1,9}$/.test(text)) return Number(text)
  throw invalidInput(`"${text}" is not a whole number`)
}

export const TOKEN_HELP = 'the text, a file, or - for standard input'

/** The text itself, or the bytes of the file that it names, or of standard input for `-`. */
export function contentOf(argument: string, maxBytes: number): Uint8Array | string {
  if (argument === '-') return readBytes(0, maxBytes)
  if (!fs.existsSync(argument)) return argument
  const stats = fs.statSync(argument)
  if (stats.isDirectory() || stats.size > maxBytes)
    throw invalidInput(`${argument} is a folder, or over ${maxBytes} bytes`)
  return onDisk('read', argument, () => readBytes(argument, maxBytes))
}

export function textOrFile(argument: string, maxBytes = 4 * LIMITS.tokenCharacters): string {
  const content = contentOf(argument, maxBytes)
  return typeof content === 'string' ? content : decodeUtf8(content, argument === '-' ? 'Standard input' : argument)
}

/** JSON given as `textOrFile` takes it. */
export function jsonArgument(argument: string, flag: string): unknown {
  const text = textOrFile(argument, 64 * 1024 * 1024)
  try {
    return parseJson(text)
  } catch (error) {
    if (error instanceof CapchainError) throw error
    throw invalidInput(`${flag} is not JSON, nor a file of it`, 'Put single quotes around it.')
  }
}

export function contextOf(pairs: readonly string[] | undefined): Context | undefined {
  const contextOfPair = (pair: string): Context => {
    const [key, value] = splitResource(pair)
    if (key === '' || value === '') throw invalidInput(`--context takes key:value, not "${pair}"`)
    return { [key]: value }
  }
  return pairs && joinContexts(...pairs.map(contextOfPair))
}

/** `true`, `false` and numbers are themselves. Anything else is text. */
export function attributesOf(pairs: readonly string[] | undefined): Record<string, Value> | undefined {
  const entryOf = (pair: string): [string, Value] => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? []
    if (name === undefined || value === undefined) throw invalidInput(`--attr takes name=value, not "${pair}"`)
    return [name, /^(?:true|false|-?(?:0|[1-9]\d{0,14})(?:\.\d+)?)$/.test(value) ? JSON.parse(value) : value]
  }
  return pairs && Object.fromEntries(pairs.map(entryOf))
}
