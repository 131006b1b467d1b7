import { createHash } from 'node:crypto'
import fs from 'node:fs/promises'
import type { IncomingMessage } from 'node:http'
import os from 'node:os'
import path from 'node:path'
import { CapchainError } from '../../core/errors.js'
import { digestOf, formatDigest, statedDigest, wrongDigest } from '../../listener/presented-request.js'
import { headerIn, peekBody } from './node-body.js'

/** A request's body, with the digest that it has or is held to. */
export interface Body {
  readonly digest: string | undefined
  readonly parts: AsyncIterable<Uint8Array>
}

/** A body up to this size is in memory before the request is decided. */
const SHORT_BYTES = 1024 * 1024

/** Failing to send the body on must leave the caller's connection open for a reply. */
export const partsOf = (request: IncomingMessage): AsyncIterable<Uint8Array> =>
  request.iterator({ destroyOnReturn: false })

/** For a request whose digest is signed. A long body must state it, and is checked on its way. */
export async function checkedBody(request: IncomingMessage): Promise<Body> {
  const short = await peekBody(request, SHORT_BYTES)
  if (short) return { digest: digestOf(short), parts: partsOf(request) }
  const digest = statedDigest(headerIn(request))
  if (digest) return { digest, parts: heldTo(digest, partsOf(request)) }
  throw new CapchainError('too_large', `A body of over ${SHORT_BYTES} bytes needs a Content-Digest with its sha-256`)
}

/** The last part waits for the check, so the server never gets the whole of a body that was not signed. */
async function* heldTo(digest: string, parts: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  const hash = createHash('sha256')
  let last: Uint8Array | undefined
  for await (const part of parts) {
    if (last) yield last
    hash.update(part)
    last = part
  }
  if (formatDigest(hash.digest('hex')) !== digest) throw wrongDigest()
  if (last) yield last
}

/** For a request that is to be signed. A long body that states no digest waits in a file until `use` is done. */
export async function withDigestedBody(request: IncomingMessage, use: (body: Body) => Promise<void>): Promise<void> {
  if (statedDigest(headerIn(request))) return use({ digest: statedDigest(headerIn(request)), parts: partsOf(request) })
  const short = await peekBody(request, SHORT_BYTES)
  if (short) return use({ digest: digestOf(short), parts: partsOf(request) })
  const name = path.join(os.tmpdir(), `capchain-body-${crypto.randomUUID()}`)
  const file = await fs.open(name, 'wx+', 0o600)
  try {
    // With no name, nothing is left behind by a crash.
    await fs.rm(name)
    const hash = createHash('sha256')
    for await (const part of partsOf(request)) {
      hash.update(part)
      await file.appendFile(part)
    }
    await use({ digest: formatDigest(hash.digest('hex')), parts: file.createReadStream({ start: 0 }) })
  } finally {
    await file.close()
  }
}
