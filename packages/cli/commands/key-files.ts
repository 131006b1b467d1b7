import fs from 'node:fs'
import { invalidInput, messageOf } from '../../core/errors.js'

const MAX_BYTES = 1024 * 1024

/** As `textOrFile`, but in bytes, since a raw seed is no text. */
export function keyContent(argument: string): Uint8Array | string {
  if (argument === '-') return fs.readFileSync(0)
  if (!fs.existsSync(argument)) return argument
  const stats = fs.statSync(argument)
  if (stats.isDirectory() || stats.size > MAX_BYTES) throw invalidInput(`${argument} is a folder, or over 1 MiB`)
  return fs.readFileSync(argument)
}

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
