import type { IncomingMessage } from 'node:http'
import { malformed } from '../../core/errors.js'
import type { HeaderOf } from '../../listener/presented-request.js'

export const headerIn =
  ({ headers }: IncomingMessage): HeaderOf =>
  (name) =>
    headers[name]?.toString()

export const hasBody = ({ headers }: IncomingMessage): boolean =>
  headers['transfer-encoding'] !== undefined || Number(headers['content-length']) > 0

/** The whole body, or nothing if it is over the limit. Either way, all of it is left in the stream to be read again. */
export function peekBody(request: IncomingMessage, mostBytes: number): Promise<Uint8Array | undefined> {
  if (!hasBody(request)) return Promise.resolve(new Uint8Array())
  if (request.readableDidRead) return Promise.reject(new Error('The guard must come before any body parser'))
  if (request.complete && request.readableLength === 0) return Promise.resolve(new Uint8Array())
  if (Number(request.headers['content-length']) > mostBytes) return Promise.resolve(undefined)
  return new Promise((resolve, reject) => {
    const parts: Buffer[] = []
    let length = 0
    const onClose = (): void => reject(malformed('The body was cut short'))
    const onReadable = (): void => {
      while (request.readableLength > 0) {
        parts.push(request.read())
        length += (parts.at(-1) as Buffer).length
      }
      if (!request.complete && length <= mostBytes) return
      request.off('readable', onReadable).off('close', onClose)
      // In the same tick as the last read, or the stream would end.
      const body = Buffer.concat(parts)
      request.unshift(body)
      resolve(length > mostBytes ? undefined : body)
    }
    request.on('readable', onReadable).on('close', onClose)
  })
}
