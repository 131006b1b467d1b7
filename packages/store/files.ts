import fs from 'node:fs'
import path from 'node:path'
import type { DecisionCode } from '../core/codes.js'
import { CapchainError, invalidInput, messageOf } from '../core/errors.js'
import { parseJson } from '../core/json-limiter.js'
import { decodeUtf8 } from '../core/utf8.js'
import { causeOf, onDisk, remedyFor } from './file-fault.js'

/** Far above any file of keys or settings. */
const MOST_TEXT_BYTES = 4 * 1024 * 1024
const CHUNK_BYTES = 65_536

/** Stops at the limit, since a pipe or a device has no size to ask for. `0` is standard input. */
export function readBytes(file: string | 0, maxBytes: number): Buffer {
  const descriptor = file === 0 ? file : fs.openSync(file, 'r')
  try {
    const chunks: Buffer[] = []
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES)
    for (let bytes = 0; bytes <= maxBytes; ) {
      const length = fs.readSync(descriptor, chunk)
      if (length === 0) return Buffer.concat(chunks)
      chunks.push(Buffer.from(chunk.subarray(0, length)))
      bytes += length
    }
    throw invalidInput(`${file === 0 ? 'Standard input' : file} is over the limit of ${maxBytes} bytes`)
  } finally {
    if (file !== 0) fs.closeSync(descriptor)
  }
}

/** Text as people save it: UTF-8, with or without a byte order mark. */
export const readText = (file: string): string => decodeUtf8(readBytes(file, MOST_TEXT_BYTES), file)

/** `suggestion` is for a file that is missing or damaged. One that is only closed to us gets its own. */
export function readJson(file: string, code: DecisionCode, suggestion: string): unknown {
  const text = readOrExplain(file, code, suggestion)
  try {
    return parseJson(text)
  } catch (error) {
    if (error instanceof CapchainError) throw new CapchainError(code, `${file}: ${error.message}`, suggestion)
    // The parser's own message quotes the text, which may hold a key.
    const position = Number(/position (\d+)/.exec(messageOf(error))?.[1] ?? Number.NaN)
    const line = Number.isNaN(position) ? '' : ` (line ${text.slice(0, position).split('\n').length})`
    throw new CapchainError(code, `${file} is not valid JSON${line}`, suggestion)
  }
}

function readOrExplain(file: string, code: DecisionCode, suggestion: string): string {
  try {
    return readText(file)
  } catch (error) {
    if (error instanceof CapchainError) throw new CapchainError(code, error.message, error.suggestion ?? suggestion)
    throw new CapchainError(code, `Cannot read ${file}: ${causeOf(error)}`, remedyFor(error, file) ?? suggestion)
  }
}

/** After a crash the file is wholly old or wholly new. A symlink to it, and its mode, are kept. */
export function writeAtomically(file: string, text: string, mode = 0o644): void {
  const exists = fs.existsSync(file)
  const target = exists ? fs.realpathSync(file) : file
  const temporary = `${target}.${crypto.randomUUID()}.tmp`
  onDisk('write', target, () => {
    fs.mkdirSync(path.dirname(target), { recursive: true })
    try {
      fs.writeFileSync(temporary, text, { mode: exists ? fs.statSync(target).mode : mode, flush: true })
      fs.renameSync(temporary, target)
    } finally {
      fs.rmSync(temporary, { force: true })
    }
  })
}
