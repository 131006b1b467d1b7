import type { IncomingMessage } from 'node:http'

/** A body as text, or nothing if it is over the limit. It then stops reading, and leaves the connection open for a reply. */
export function readText(source: IncomingMessage, mostBytes: number): Promise<string | undefined> {
  if (Number(source.headers['content-length']) > mostBytes) return Promise.resolve(undefined)
  return new Promise((resolve, reject) => {
    const parts: Buffer[] = []
    let length = 0
    const onData = (part: Buffer): void => {
      length += part.length
      parts.push(part)
      if (length <= mostBytes) return
      source.off('data', onData).pause()
      resolve(undefined)
    }
    source.on('data', onData).on('error', reject)
    source.on('end', () => resolve(new TextDecoder().decode(Buffer.concat(parts))))
    if (source.destroyed) reject(source.errored ?? new Error('The connection was closed'))
  })
}
