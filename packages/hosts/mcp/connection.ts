import type { Gate } from './gate.js'
import { type Message, type RpcError, serverFailed } from './message.js'

/** A connection to the guarded server. */
export interface Upstream {
  send(message: Message): void
  /** Reads nothing more from the server until the promise settles. */
  holdUntil?(drained: Promise<unknown>): void
  close(): Promise<void>
}

export interface UpstreamEvents {
  message(message: Message): void
  /** The server is gone. */
  ended(reason: string): void
}

export type Connect = (events: UpstreamEvents) => Upstream

/** What each message goes through. */
export type Passage = Pick<Gate, 'fromClient' | 'fromServer' | 'abandon' | 'isWaiting'>

interface Downstream {
  /** Returns a promise when the client is behind with reading. */
  deliver(message: Message): Promise<unknown> | undefined
  ended(error: RpcError): void
}

/** A gate between one client and one server. The server is not started until something is let through to it. */
export class Connection {
  readonly #gate: Passage
  readonly #connect: Connect
  readonly #client: Downstream
  #server: Upstream | undefined
  #failure: RpcError | undefined

  constructor(gate: Passage, connect: Connect, client: Downstream) {
    this.#gate = gate
    this.#connect = connect
    this.#client = client
  }

  get isStarted(): boolean {
    return this.#server !== undefined
  }

  start(): Upstream {
    this.#server ??= this.#connect({
      message: (message) => void this.#gate.fromServer(message).then((passed) => passed && this.#deliver(passed)),
      ended: (reason) => void this.#end(serverFailed(reason)),
    })
    return this.#server
  }

  /** Resolves to whether the message was let through. */
  async receive(message: Message): Promise<boolean> {
    const { toClient, toServer } = await this.#gate.fromClient(message)
    if (toClient) this.#deliver(toClient)
    if (this.#failure) await this.#abandon(this.#failure)
    else if (toServer) this.start().send(toServer)
    return toServer !== undefined
  }

  async close(reason: string): Promise<void> {
    await this.#end(serverFailed(reason))
    await this.#server?.close()
  }

  async #end(failure: RpcError): Promise<void> {
    if (this.#failure) return
    this.#failure = failure
    await this.#abandon(failure)
    this.#client.ended(failure)
  }

  async #abandon(failure: RpcError): Promise<void> {
    for (const reply of await this.#gate.abandon(failure)) this.#deliver(reply)
  }

  #deliver(message: Message): void {
    const drained = this.#client.deliver(message)
    if (drained) this.#server?.holdUntil?.(drained)
  }
}
