import { CapchainError } from '../../core/errors.js'
import { printable } from '../../guard/display.js'
import type { Connect } from './connection.js'
import { type Fields, fieldsOf, isRequest, META, type Message, RPC, RpcError } from './message.js'
import { errorReply } from './replies.js'

const ANSWER_MS = 60_000
const MOST_PAGES = 1000
const CLIENT = { name: 'capchain', version: '1' }
const LEGACY = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: CLIENT }
const MODERN = { _meta: { [META.version]: '2026-07-28', [META.client]: CLIENT, [META.capabilities]: {} } }

/** Asks a server of either era for all of its tools, and calls none. */
export async function listTools(connect: Connect): Promise<Fields[]> {
  let lastId = 0
  let waiting: { resolve(response: Message): void; reject(error: Error): void } | undefined
  const server = connect({
    message(message) {
      if (isRequest(message)) server.send(errorReply(message.id, new RpcError(RPC.unknownMethod, 'Not supported')))
      else if (message.id === lastId) waiting?.resolve(message)
    },
    ended: (reason) => waiting?.reject(failed(reason)),
  })
  const ask = (method: string, params: Fields): Promise<Message> =>
    new Promise((resolve, reject) => {
      waiting = { resolve, reject }
      setTimeout(() => reject(failed(`The MCP server did not answer ${method} in a minute`)), ANSWER_MS).unref()
      server.send({ jsonrpc: '2.0', id: ++lastId, method, params })
    })
  try {
    const isLegacy = (await ask('initialize', LEGACY)).result !== undefined
    if (isLegacy) server.send({ jsonrpc: '2.0', method: 'notifications/initialized' })
    const pages: unknown[][] = []
    let cursor: unknown
    do {
      const { result, error } = await ask('tools/list', { ...(isLegacy ? {} : MODERN), cursor })
      if (!Array.isArray(result?.tools)) throw failed(`No list of tools came: ${printable(String(error?.message))}`)
      if (pages.push(result.tools) > MOST_PAGES) throw failed(`The list of tools has over ${MOST_PAGES} pages`)
      cursor = result.nextCursor
    } while (typeof cursor === 'string')
    return pages.flat().map(fieldsOf)
  } finally {
    await server.close()
  }
}

const failed = (reason: string): CapchainError =>
  new CapchainError('server_failed', reason, 'Check that the server runs by itself.')
