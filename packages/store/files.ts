import fs from 'node:fs'
import path from 'node:path'
import { CapchainError, messageOf } from '../core/errors.js'

/** Text as people save it: UTF-8, with or without a byte order mark. */
export const readText = (file: string | number): string => new TextDecoder().decode(fs.readFileSync(file))

export function readJson(file: string, code: string, suggestion: string): unknown {
  const text = readOrExplain(file, code, suggestion)
  try {
    return JSON.parse(text)
  } catch (error) {
    // The parser's own message quotes the text, which may hold a key.
    const position = Number(/position (\d+)/.exec(messageOf(error))?.[1] ?? Number.NaN)
    const line = Number.isNaN(position) ? '' : ` (line ${text.slice(0, position).split('\n').length})`
    throw new CapchainError(code, `${file} is not valid JSON${line}`, suggestion)
  }
}

function readOrExplain(file: string, code: string, suggestion: string): string {
  try {
    return readText(file)
  } catch (error) {
    throw new CapchainError(
      code,
      `Cannot read ${file}: ${messageOf(error).replace(/^\w+: |, \w+( '.*')?$/gs, '')}`,
      suggestion,
    )
  }
}

/** After a crash the file is wholly old or wholly new. A symlink to it, and its mode, are kept. */
export function writeAtomically(file: string, text: string, mode = 0o644): void {
  const exists = fs.existsSync(file)
  const target = exists ? fs.realpathSync(file) : file
  const temporary = `${target}.${process.pid}.tmp`
  fs.mkdirSync(path.dirname(target), { recursive: true })
  try {
    fs.writeFileSync(temporary, text, { mode: exists ? fs.statSync(target).mode : mode, flush: true })
    fs.renameSync(temporary, target)
  } finally {
    fs.rmSync(temporary, { force: true })
  }
}
