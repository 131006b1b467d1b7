import type { Passage } from './connection.js'
import { isRequest, isResponse, keyOf, type Message, type RpcError } from './message.js'
import { errorReply } from './replies.js'

/** Stands in place of a gate where the server is another guard, which decides, records and charges each call. */
export class Relay implements Passage {
  readonly #pending = new Map<string, Message['id']>()

  get isWaiting(): boolean {
    return this.#pending.size > 0
  }

  async fromClient(message: Message): Promise<{ toServer: Message }> {
    if (isRequest(message)) this.#pending.set(keyOf(message.id), message.id)
    if (message.method === 'notifications/cancelled') this.#pending.delete(keyOf(message.params?.requestId))
    return { toServer: message }
  }

  async fromServer(message: Message): Promise<Message> {
    if (isResponse(message)) this.#pending.delete(keyOf(message.id))
    return message
  }

  async abandon(error: RpcError): Promise<Message[]> {
    const replies = [...this.#pending.values()].map((id) => errorReply(id, error))
    this.#pending.clear()
    return replies
  }
}
