import fs from 'node:fs'
import { malformed } from '../../core/errors.js'
import { JsonLimiter } from '../../core/json-limiter.js'

const MAX_BYTES = 64 * 1024 * 1024

/**
 * Reads standard input up to the end of its JSON, since some hosts leave the stream open. It never blocks: what has
 * not all arrived yet is promised.
 */
export function readInput(): string | Promise<string> {
  const chunks: Buffer[] = []
  const gauge = new JsonLimiter()
  let bytes = 0
  const text = (): string =>
    Buffer.concat(chunks)
      .toString()
      .replace(/^\uFEFF/, '')
  const isWholeWith = (chunk: Buffer): boolean => {
    chunks.push(chunk)
    bytes += chunk.length
    if (bytes > MAX_BYTES) throw malformed("The hook's input is over 64 MiB")
    gauge.add(chunk.toString('latin1'))
    return gauge.isClosed
  }
  const awaitRest = async (): Promise<string> => {
    for await (const chunk of process.stdin) if (isWholeWith(chunk)) break
    return text()
  }
  for (let chunk = waitingChunk(); chunk; chunk = waitingChunk()) if (isWholeWith(chunk)) return text()
  return awaitRest()
}

interface PipeBinding {
  readonly Pipe: new (type: number) => { open(descriptor: number): number }
}

let isNonBlocking: boolean | undefined

/**
 * What the host has written already, which is nearly always all. Setting up `process.stdin` takes a sixth of
 * Node's start-up time, and only Node's own pipe handle can make a plain read return when there is nothing yet.
 */
function waitingChunk(): Buffer | undefined {
  try {
    const { binding } = process as unknown as { binding(name: string): PipeBinding }
    isNonBlocking ??= process.platform !== 'win32' && new (binding('pipe_wrap').Pipe)(0).open(0) === 0
    const chunk = Buffer.allocUnsafe(65_536)
    const length = isNonBlocking ? fs.readSync(0, chunk) : 0
    return length > 0 ? chunk.subarray(0, length) : undefined
  } catch {
    return undefined
  }
}
