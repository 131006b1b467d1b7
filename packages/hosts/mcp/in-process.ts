import type { GuardOptions } from './callers.js'
import { Gate } from './gate.js'
import { clientMessageOf, fieldsOf, type Message } from './message.js'
import { errorReply } from './replies.js'
import type { Transport, Wire } from './transport.js'

/**
 * A server's transport, behind the guard. Connect the server to the result, and not to `transport`.
 *
 * @example
 * ```js
 * const options = { workspace: guard.workspace, name: 'notes', stdio: { agent: 'lead' } }
 * await server.connect(guardTransport(new StdioServerTransport(), options))
 * ```
 */
export function guardTransport<Guarded extends Transport>(transport: Guarded, options: GuardOptions): Guarded {
  const wire = transport as Wire
  const gate = new Gate(options)
  const overrides: Wire = {
    // A listener that was there before is behind the guard too.
    onmessage: wire.onmessage,
    async send(message, sendOptions) {
      const passed = await gate.fromServer(message as Message)
      if (passed) await wire.send(passed, sendOptions)
    },
  }
  async function receive(value: unknown, extra: unknown): Promise<void> {
    let message: Message
    try {
      message = clientMessageOf(value)
    } catch (error) {
      return wire.send(errorReply(fieldsOf(value).id as Message['id'], error))
    }
    const { toClient, toServer } = await gate.fromClient(message)
    if (toServer) overrides.onmessage?.(toServer, extra)
    if (toClient) await wire.send(toClient)
  }
  wire.onmessage = (value, extra) => void receive(value, extra).catch((error) => wire.onerror?.(error))
  // The SDKs read much else from a transport, and more with each version.
  const ownerOf = (key: PropertyKey): object => (Object.hasOwn(overrides, key) ? overrides : transport)
  return new Proxy(transport, {
    get(_, key) {
      const value = Reflect.get(ownerOf(key), key)
      return typeof value === 'function' && key !== 'constructor' ? value.bind(transport) : value
    },
    set: (_, key, value) => Reflect.set(ownerOf(key), key, value),
  })
}
