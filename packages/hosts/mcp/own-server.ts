import { messageOf } from '../../core/errors.js'
import type { Address } from '../../listener/addressing.js'
import type { GuardOptions } from './callers.js'
import type { Connect } from './connection.js'
import { type HttpGuard, serveHttp } from './http.js'
import { type Message, textOf } from './message.js'
import type { Wire } from './transport.js'

/** What both official SDKs can connect a server to. */
export interface ServerTransport {
  start(): Promise<void>
  send(message: unknown): Promise<void>
  close(): Promise<void>
}

/**
 * Serves this process's server over guarded Streamable HTTP. `attach` connects a new one for each session.
 *
 * @example
 * ```js
 * const attach = (transport) => newServer().connect(transport)
 * const { url, close } = await serveGuarded(attach, { workspace: guard.workspace, name: 'notes', port: 0 })
 * ```
 */
export function serveGuarded(
  attach: (transport: ServerTransport) => unknown,
  options: Omit<GuardOptions, 'stdio'> & Address & { readonly name: string },
): Promise<HttpGuard> {
  return serveHttp(options, ownServer(attach), options)
}

const ownServer =
  (attach: (transport: ServerTransport) => unknown): Connect =>
  (events) => {
    let start = (): void => {}
    const started = new Promise<void>((resolve) => {
      start = resolve
    })
    const fail = (error: unknown): void => events.ended(`The MCP server failed: ${messageOf(error)}`)
    let isClosed = false
    const transport: ServerTransport & Wire & { onclose?(): void } = {
      start: async () => start(),
      send: async (message) => events.message(message as Message),
      async close() {
        if (isClosed) return
        isClosed = true
        events.ended('The MCP server closed the connection')
        transport.onclose?.()
      },
    }
    Promise.resolve(transport).then(attach).catch(fail)
    return {
      // As the server would have read it from a wire.
      send: (message) => void started.then(() => transport.onmessage?.(JSON.parse(textOf(message)))).catch(fail),
      close: transport.close,
    }
  }
