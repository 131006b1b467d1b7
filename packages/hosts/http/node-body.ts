import type { IncomingMessage } from 'node:http'
import { malformed } from '../../core/errors.js'
import type { HeaderOf } from '../../listener/presented-request.js'

export const headerIn =
  ({ headers }: IncomingMessage): HeaderOf =>
  (name) =>
    headers[name]?.toString()

/**
 * Only the stream knows where a body ends. HTTP/2 needs no header for one, and `complete` means something else there
 * and in requests that an adapter makes up. No public property tells before the last byte is read.
 */
const hasArrived = (request: IncomingMessage): boolean =>
  (request as IncomingMessage & { _readableState: { ended: boolean } })._readableState.ended

const cutShort = (): Error => malformed('The body was cut short')

/** The whole body, or nothing if it is over the limit. Either way, all of it is left in the stream to be read again. */
export async function peekBody(request: IncomingMessage, mostBytes: number): Promise<Uint8Array | undefined> {
  // Node parses the end of a request with no body just after its headers. Such a stream is left untouched.
  await undefined
  if (request.readableDidRead) throw new Error('The guard must come before any body parser')
  if (hasArrived(request) && request.readableLength === 0) return new Uint8Array()
  if (Number(request.headers['content-length']) > mostBytes) return undefined
  if (request.destroyed) throw cutShort()
  return new Promise((resolve, reject) => {
    const parts: Buffer[] = []
    let length = 0
    const onClose = (): void => reject(cutShort())
    const onReadable = (): void => {
      while (request.readableLength > 0) {
        parts.push(request.read())
        length += (parts.at(-1) as Buffer).length
      }
      if (!hasArrived(request) && length <= mostBytes) return
      request.off('readable', onReadable).off('close', onClose)
      // In the same tick as the last read, or the stream would end.
      const body = Buffer.concat(parts)
      request.unshift(body)
      resolve(length > mostBytes ? undefined : body)
    }
    // Or listening would read a tick later, and so end an empty stream before the handler's parser listens.
    request.read(0)
    request.on('readable', onReadable).on('close', onClose)
  })
}
