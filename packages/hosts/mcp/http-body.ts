import type { IncomingMessage } from 'node:http'
import { MAX_MESSAGE_BYTES, tooLarge } from './message.js'

/** Stops at the limit, and leaves the connection open for a reply. */
export async function readBody(source: IncomingMessage): Promise<string> {
  if (Number(source.headers['content-length']) > MAX_MESSAGE_BYTES) throw tooLarge()
  const parts: Buffer[] = []
  let length = 0
  for await (const part of source.iterator({ destroyOnReturn: false })) {
    length += part.length
    if (length > MAX_MESSAGE_BYTES) throw tooLarge()
    parts.push(part)
  }
  return new TextDecoder().decode(Buffer.concat(parts))
}
