import type { Readable } from 'node:stream'
import { malformed } from '../../core/errors.js'
import { JsonLimiter } from '../../core/json-limiter.js'

const MAX_BYTES = 64 * 1024 * 1024

/** Reads a host's event up to the end of its JSON, since some hosts leave the stream open. */
export function readInput(stream: Readable): Promise<string> {
  const chunks: Buffer[] = []
  const gauge = new JsonLimiter()
  let bytes = 0
  return new Promise((resolve, reject) => {
    const stop = (): unknown => stream.off('data', add).off('end', finish).pause()
    function finish(): void {
      stop()
      resolve(new TextDecoder().decode(Buffer.concat(chunks.splice(0))))
    }
    function add(chunk: Buffer): void {
      try {
        chunks.push(chunk)
        bytes += chunk.length
        if (bytes > MAX_BYTES) throw malformed("The hook's input is over 64 MiB")
        gauge.add(chunk.toString('latin1'))
        if (gauge.isClosed) finish()
      } catch (error) {
        stop()
        reject(error)
      }
    }
    stream.on('data', add).once('end', finish).once('error', reject)
  })
}
