import { attempt, invalidInput } from './errors.js'

/**
 * Text as people save it: UTF-8, with or without a byte order mark. Anything else is refused, since a name that lost a
 * letter in decoding would match nothing. `name` says in the message what was read.
 */
export function decodeUtf8(bytes: Uint8Array, name: string): string {
  const text = attempt(() => new TextDecoder('utf-8', { fatal: true }).decode(bytes))
  // ASCII that was saved as UTF-16 with no mark is valid UTF-8, with a NUL beside each letter.
  if (text !== undefined && !text.includes('\0')) return text
  const [readable = ''] = new TextDecoder().decode(bytes).split(/[\0\uFFFD]/, 1)
  throw invalidInput(
    `${name}:${readable.split('\n').length}: it is not UTF-8 text`,
    'It may be UTF-16 or in an older encoding. Save it as UTF-8.',
  )
}
