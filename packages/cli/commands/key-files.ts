import fs from 'node:fs'
import { invalidInput, messageOf } from '../../core/errors.js'
import { contentOf } from '../arguments.js'

const MAX_BYTES = 1024 * 1024

/** In bytes, since a raw seed is no text. */
export const keyContent = (argument: string): Uint8Array | string => contentOf(argument, MAX_BYTES)

/** Never replaces a file, which may be the only copy of another key. A private key is for its owner's eyes only. */
export function writeKeyFile(file: string, text: string, isPrivate: boolean): void {
  try {
    fs.writeFileSync(file, `${text}\n`, { flag: 'wx', mode: isPrivate ? 0o600 : 0o644, flush: true })
  } catch (error) {
    throw invalidInput(
      `Cannot write ${file}: ${messageOf(error).split(',')[0]}`,
      'Name a new file in a folder that exists.',
    )
  }
}
