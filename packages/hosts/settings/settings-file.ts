import { isUtf8 } from 'node:buffer'
import fs from 'node:fs'
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser'
import { realPathOf } from '../../accesses/files/real-path.js'
import { CapchainError, messageOf } from '../../core/errors.js'
import { isObject } from '../../core/values.js'
import { writeAtomically } from '../../store/files.js'
import type { Payload } from '../common/payload.js'

const BOM = '\ufeff'
const MAX_BYTES = 4 * 1024 * 1024

/** A host's settings as they are on disk. A missing or blank file reads as `{}`. */
export interface SettingsFile {
  readonly file: string
  readonly bom: string
  readonly text: string
  readonly value: Payload
}

export const badSettings = (message: string): CapchainError =>
  new CapchainError('invalid_settings', message, 'Nothing was changed. Mend the file, and run this again.')

export function readSettings(file: string, allowsComments = false): SettingsFile {
  const content = contentOf(file)
  const bom = content.startsWith(BOM) ? BOM : ''
  const text = content.trim() === '' ? '{}\n' : content.slice(bom.length)
  const errors: ParseError[] = []
  const value: unknown = parse(text, errors, { disallowComments: !allowsComments })
  const [first] = errors
  if (first) {
    const line = text.slice(0, first.offset).split('\n').length
    const cause = printParseErrorCode(first.error).replace(/\B[A-Z]/g, ' $&')
    throw badSettings(`${file} is not valid JSON (line ${line}: ${cause.toLowerCase()})`)
  }
  if (!isObject(value)) throw badSettings(`${file} does not hold a JSON object`)
  return { file, bom, text, value }
}

function contentOf(file: string): string {
  try {
    if (!fs.existsSync(file)) return ''
    if (fs.statSync(file).size > MAX_BYTES) throw new Error('it is over 4 MiB')
    const bytes = fs.readFileSync(file)
    if (!isUtf8(bytes)) throw new Error('it is not UTF-8')
    return bytes.toString()
  } catch (error) {
    throw badSettings(`Cannot read ${file}: ${messageOf(error)}`)
  }
}

/** Writes through a symlink, even a dangling one. */
export function writeSettings({ file, bom }: SettingsFile, text: string): void {
  try {
    writeAtomically(realPathOf(file).real, bom + text)
  } catch (error) {
    throw badSettings(`Cannot write ${file}: ${messageOf(error)}`)
  }
}
