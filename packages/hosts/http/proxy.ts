import type { IncomingMessage, ServerResponse } from 'node:http'
import { attempt, invalidInput, malformed } from '../../core/errors.js'
import type { HttpRequest } from '../../core/format/http-request.js'
import type { Context } from '../../core/rules/claim.js'
import { checkHttp, type HttpCall, type Workspace } from '../../guard/doors.js'
import { assertHealthy, holdersOf } from '../../guard/operator.js'
import { type Address, assertAddressed, isLoopback } from '../../listener/addressing.js'
import { callerHeaders, callerOf, presenterOf } from '../../listener/caller.js'
import { type Listener, listen } from '../../listener/listen.js'
import {
  errorReply,
  hasPresentation,
  presentationIn,
  refusalReply,
  requestAt,
} from '../../listener/presented-request.js'
import { forward } from './forward.js'
import { sendReply } from './node.js'
import { headerIn } from './node-body.js'
import { type Body, checkedBody, partsOf, withDigestedBody } from './proxy-body.js'
import { proofHeaders } from './signed-fetch.js'

export interface ProxyOptions {
  readonly workspace: Workspace
  /** Each request's path goes after this one's. */
  readonly upstream: URL
  /** Added to each allowed request. */
  readonly headers: Readonly<Record<string, string>>
  /** The origin that callers use. By default the listener's own. */
  readonly audience?: string | undefined
  readonly context?: Context | undefined
  /** Who calls when a request has no presentation. */
  readonly agent?: string | undefined
  /** The upstream is another guard: sign for `agent`, and leave the decision to it. */
  readonly sign?: boolean | undefined
}

/** `/healthz` may be the API's own. */
const HEALTH_PATH = '/.capchain/healthz'
const UPLOAD_MS = 3_600_000
const REMEDY = 'Check --listen, and any --tls-cert and --tls-key.'

/** Puts an unmodified HTTP server behind the guard. */
export async function serveProxy(options: ProxyOptions, address: Address): Promise<Listener> {
  if (options.agent !== undefined && !isLoopback(address)) {
    throw invalidInput('--agent listens on loopback only: anyone who reached the port would be that agent')
  }
  const handle = (request: IncomingMessage, response: ServerResponse): void =>
    void new Exchange(options, options.audience ?? listener.origin, request, response).run(address)
  const listener = await listen(handle, { ...address, requestMs: UPLOAD_MS }, REMEDY)
  return listener
}

/** One request, from the caller to the server and back. */
class Exchange {
  readonly #options: ProxyOptions
  readonly #origin: string
  readonly #base: string
  readonly #request: IncomingMessage
  readonly #response: ServerResponse

  constructor(options: ProxyOptions, origin: string, request: IncomingMessage, response: ServerResponse) {
    this.#options = options
    this.#origin = origin
    this.#base = options.upstream.href.replace(/\/$/, '')
    this.#request = request
    this.#response = response
  }

  async run(address: Address): Promise<void> {
    const { workspace, agent, sign } = this.#options
    const { method = '', url = '', headers } = this.#request
    try {
      if (url === HEALTH_PATH) {
        await assertHealthy(workspace)
        this.#response.writeHead(200, { 'content-type': 'application/json' }).end('{"status":"ok"}')
        return
      }
      if (method === 'TRACE') throw malformed('TRACE is refused, as it would echo the headers that the guard adds')
      const header = headerIn(this.#request)
      const request = requestAt(this.#origin, method, url, header)
      if (agent === undefined || (hasPresentation(header) && !sign)) return await this.#forPresenter(request)
      assertAddressed(headers, address)
      await (sign ? this.#signOnward(request, agent) : this.#forAgent(request, agent))
    } catch (error) {
      if (this.#response.headersSent) this.#response.destroy()
      else sendReply(this.#response, errorReply(error))
    }
  }

  async #forPresenter(request: HttpRequest): Promise<void> {
    const presentation = presentationIn(headerIn(this.#request))
    const { digest, parts } = await checkedBody(this.#request)
    if (!(await this.#isAllowed({ presentation }, { ...request, digest }))) return
    await this.#forward(request, parts, callerHeaders(presenterOf(presentation)))
  }

  async #forAgent(request: HttpRequest, agent: string): Promise<void> {
    if (!(await this.#isAllowed({ agent }, request))) return
    const [{ chain }] = await holdersOf(this.#options.workspace, agent)
    await this.#forward(request, partsOf(this.#request), callerHeaders(callerOf(chain)))
  }

  #signOnward(request: HttpRequest, agent: string): Promise<void> {
    return withDigestedBody(this.#request, async ({ digest, parts }) => {
      const [holder] = await holdersOf(this.#options.workspace, agent)
      const onward = { ...request, url: this.#upstreamOf(request), digest }
      await this.#forward(request, parts, await proofHeaders(holder, onward))
    })
  }

  /** A refusal is sent. */
  async #isAllowed(caller: HttpCall['caller'], request: HttpRequest): Promise<boolean> {
    const { workspace, context } = this.#options
    const [upstream, traceparent] = [this.#upstreamOf(request), headerIn(this.#request)('traceparent') ?? undefined]
    const decision = await checkHttp(workspace, { caller, request, upstream, context, traceparent })
    if (!decision.authorized) sendReply(this.#response, refusalReply(decision))
    return decision.authorized
  }

  #forward(request: HttpRequest, body: Body['parts'], own: Record<string, string>): Promise<void> {
    const url = this.#upstreamOf(request)
    const relocate = (location: string): string => {
      const href = attempt(() => new URL(location, url).href) ?? location
      return href.startsWith(`${this.#base}/`) ? this.#origin + href.slice(this.#base.length) : href
    }
    return forward(this.#request, this.#response, {
      url,
      body,
      headers: { ...this.#options.headers, ...own },
      relocate,
    })
  }

  #upstreamOf({ url }: HttpRequest): string {
    const { pathname, search } = new URL(url)
    return this.#base + pathname + search
  }
}
