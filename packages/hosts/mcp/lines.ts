import type { Readable } from 'node:stream'
import { MAX_MESSAGE_BYTES } from './message.js'

/** Calls `onLine` for each line that is not blank. A line over the limit is reported once, and never held in memory. */
export function readLines(source: Readable, onLine: (line: string) => void, onTooLong: () => void): void {
  const decoder = new TextDecoder()
  let parts: Buffer[] = []
  let length = 0
  const add = (part: Buffer): void => {
    const wasWithin = length <= MAX_MESSAGE_BYTES
    length += part.length
    if (length <= MAX_MESSAGE_BYTES) parts.push(part)
    else if (wasWithin) {
      parts = []
      onTooLong()
    }
  }
  const finish = (): void => {
    const line = decoder.decode(parts.length === 1 ? parts[0] : Buffer.concat(parts)).trim()
    parts = []
    length = 0
    if (line !== '') onLine(line)
  }
  source.on('end', finish).on('data', (chunk: Buffer) => {
    let start = 0
    for (let end = chunk.indexOf(10); end >= 0; end = chunk.indexOf(10, start)) {
      add(chunk.subarray(start, end))
      finish()
      start = end + 1
    }
    if (start < chunk.length) add(chunk.subarray(start))
  })
}
