// The values in `.env` files that are to be masked in a command's output.
import fs from 'node:fs'
import path from 'node:path'
import { attempt } from '../../core/errors.js'
import type { Rights } from '../plan/plan.js'

export const ENV_FILE_NAMES: readonly string[] = ['.env', '.env.*', '*.env']
export const isEnvFile = (file: string): boolean => /^\.env\.|\.env$/.test(path.basename(file))

export const deniedEnvFiles = (files: readonly string[], rights: Rights): string[] =>
  [...new Set(files)].filter((file) => isEnvFile(file) && rights.forbids('read', `file:${file}`))

const LARGEST_FILE = 1 << 18
const SECRET_NAME = /KEY|SECRET|TOKEN|PASS|PWD|CREDENTIAL|AUTH|SALT|PRIVATE|SIGN/i
const SHORTEST = 6
const SHORTEST_UNNAMED = 8

/** Masking these would garble ordinary output, and hide nothing. */
const COMMON = new Set(
  `localhost password postgres postgresql secret changeme example default development production staging testing enabled
  disabled undefined required optional database public private bearer`.split(/\s+/),
)
const ADDRESS = /^(?:[\d.:]+|[a-z+]+:\/\/(?:localhost|[\d.]+)(?::\d+)?[a-z/_-]*)$/
/** A word or a few, a path, a host or a plain URL. */
const SETTING = /^(?:[a-z]+:\/\/)?[ ./:_-]*(?:[A-Z]?[a-z]{1,15}\d{0,2}(?:[ ./:_@-]+|$)|\d{1,5}(?:[./:-]+|$))+$/

function isSecret(name: string, value: string): boolean {
  if (value.length < SHORTEST || COMMON.has(value.toLowerCase())) return false
  if (SECRET_NAME.test(name)) return !ADDRESS.test(value) || /^\d{8,}$/.test(value)
  return value.length >= SHORTEST_UNNAMED && !ADDRESS.test(value) && !(value.length < 200 && SETTING.test(value))
}

/** Output is masked as it streams, so a value of several lines counts line by line. */
export function secretValuesIn(text: string): string[] {
  const variables = process.getBuiltinModule('node:util').parseEnv(text.replace(/^\uFEFF/, '')) as Record<
    string,
    string
  >
  return Object.entries(variables).flatMap(([name, value]) => {
    const password = /:\/\/[^/:@\s]*:([^/@\s]+)@/.exec(value)?.[1]
    const lines = value.split(/\r?\n/).filter((line) => !line.startsWith('-----') && isSecret(name, line))
    return password !== undefined && isSecret('PASSWORD', password) ? [...lines, password] : lines
  })
}

export function secretValuesOf(files: readonly string[]): string[] {
  const textOf = (file: string): string | undefined => {
    const stats = fs.statSync(file)
    return stats.isFile() && stats.size <= LARGEST_FILE ? fs.readFileSync(file, 'utf8') : undefined
  }
  const values = files.flatMap((file) => secretValuesIn(attempt(() => textOf(file)) ?? ''))
  return [...new Set(values)].filter((value) => !value.includes('\0'))
}
