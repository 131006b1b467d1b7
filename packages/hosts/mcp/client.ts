import type { Holder } from '../../core/mint/holder.js'
import { isRequest, META, type Message, metaOf, signedPartOf } from './message.js'
import type { Transport, Wire } from './transport.js'

/** Who signs the requests, and for which guard. */
export interface SigningOptions {
  /** A function is asked for each request, so that it can renew a token. */
  readonly holder: Holder | (() => Holder | Promise<Holder>)
  /** The guard's `--audience`, which by default is its `--name`. */
  readonly audience: string
}

/**
 * The request, with a presentation for it in `_meta`. It is accepted once, within a minute.
 *
 * @example
 * ```js
 * const signed = await signRequest({ method: 'tools/list' }, { holder, audience: 'notes' })
 * assert.ok(signed.params._meta)
 * ```
 */
export async function signRequest<Signed extends Pick<Message, 'method' | 'params'>>(
  request: Signed,
  { holder, audience }: SigningOptions,
): Promise<Signed> {
  const signer = typeof holder === 'function' ? await holder() : holder
  const presentation = await signer.present({ audience, request: signedPartOf(request) })
  const _meta = { ...metaOf(request), [META.presentation]: presentation }
  return { ...request, params: { ...request.params, _meta } }
}

/**
 * Makes a client's transport sign every request, and returns it.
 *
 * @example
 * ```js
 * const transport = new StreamableHTTPClientTransport(new URL(url))
 * await client.connect(signCalls(transport, { holder: () => lead.holder(), audience: 'notes' }))
 * ```
 */
export function signCalls<Signing extends Transport>(transport: Signing, options: SigningOptions): Signing {
  const wire = transport as Wire
  const send = wire.send.bind(wire)
  let earlier: Promise<unknown> = Promise.resolve()
  wire.send = async (value, sendOptions) => {
    const message = value as Message
    // Signing takes a moment, in which a cancellation must not overtake its call.
    const ready = earlier.then(() => (isRequest(message) ? signRequest(message, options) : message))
    earlier = ready.catch(() => {})
    return send(await ready, sendOptions)
  }
  return transport
}
