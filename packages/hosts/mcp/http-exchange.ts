import type { ServerResponse } from 'node:http'
import { isResponse, type Message, textOf } from './message.js'

/** Proxies and clients give up on a connection that stays silent. */
const KEEP_ALIVE_MS = 15_000
/** Of what a client has not read yet. */
const MAX_BACKLOG_BYTES = 256 * 1024 * 1024

export function respond(response: ServerResponse, status: number, message: Message): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(textOf(message))
}

/** One HTTP response: plain JSON if the answer comes first and soon, and else a stream of events. */
export class Exchange {
  readonly #response: ServerResponse

  constructor(response: ServerResponse) {
    this.#response = response
    const timer = setInterval(() => this.keepAlive(), KEEP_ALIVE_MS)
    response.on('close', () => clearInterval(timer))
  }

  keepAlive(): void {
    this.#write(': open\n\n')
  }

  /** A response ends the exchange. */
  send(message: Message, status = 200): void {
    if (isResponse(message) && !this.#response.headersSent) respond(this.#response, status, message)
    else this.#write(`event: message\ndata: ${textOf(message)}\n\n`)
    if (isResponse(message)) this.end()
  }

  end(): void {
    if (!this.#response.headersSent) this.keepAlive()
    this.#response.end()
  }

  #write(text: string): void {
    const response = this.#response
    if (response.writableEnded) return
    if (!response.headersSent)
      response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-store' })
    if (response.writableLength > MAX_BACKLOG_BYTES) response.destroy()
    else response.write(text)
  }
}
