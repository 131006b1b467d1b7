// A record is one line of JSON, the same in the store, an archive and an export. Its hash is over those very bytes.
import { createHash } from 'node:crypto'
import type { Checkpoint } from './audit-entry.js'

export const FIRST_PREVIOUS = '0'.repeat(64)

export const hashOf = (body: string): string => createHash('shake256', { outputLength: 32 }).update(body).digest('hex')

/** `body` is a JSON object, and `value` is JSON. */
export const withField = (body: string, name: 'hash' | 'checkpoint', value: string): string =>
  `${body.slice(0, -1)},"${name}":${value}}`

/** What was hashed: the line without its hash and checkpoint. */
export const bodyOf = (line: string): string => `${line.slice(0, line.lastIndexOf(',"hash":"'))}}`

/** The place that a line claims, read without parsing it all. */
export function sequenceIn(line: string): number | undefined {
  const digits = /^\{"version":\d+,"sequence":(\d+),/.exec(line)?.[1]
  return digits === undefined ? undefined : Number(digits)
}

export function lineOf(body: string, hash: string, checkpoint?: Checkpoint): string {
  const line = withField(body, 'hash', `"${hash}"`)
  return checkpoint ? withField(line, 'checkpoint', JSON.stringify(checkpoint)) : line
}
