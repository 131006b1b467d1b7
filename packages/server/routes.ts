import type { HttpBindings } from '@hono/node-server'
import { type Context, Hono } from 'hono'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import type { ZodType } from 'zod'
import { toJwks } from '../core/crypto/trust.js'
import { type Decision, refusalOf } from '../core/decision.js'
import { attempt, CapchainError, malformed } from '../core/errors.js'
import { STATEMENT_CHARACTERS, verifyRevocation } from '../core/format/signed-revocation.js'
import { withPersonEntry } from '../core/mint/person-revocation.js'
import { checkHttp, type Workspace } from '../guard/doors.js'
import { assertHealthy, type Range } from '../guard/operator.js'
import { EXCHANGE } from '../list-client/exchange.js'
import { LIST_PATH } from '../list-client/source.js'
import { readText } from '../listener/body.js'
import type { ServiceStore } from '../store/service-store.js'
import { accept } from './accept.js'
import { AuthorizeBody, openApi, Submission } from './api.js'
import { authorize } from './authorize.js'
import type { Feed } from './feed.js'
import { FORWARD_AUTH_PATH, forwardAuth } from './forward-auth.js'
import { Metrics } from './metrics.js'
import { RateLimit } from './rate.js'
import { exchangeToken } from './token-exchange.js'

export type Log = (event: string, details: object) => void

interface Parts {
  readonly store: ServiceStore
  readonly feed: Feed
  readonly workspace: Workspace
  /** Throws once the workspace's state was reset or restored. */
  readonly assertInPlace: () => void
  readonly log: Log
  readonly rate: number
  readonly quota: number
}

type Env = { Bindings: HttpBindings }
type Call = Context<Env>

const BODY_BYTES = 2 * STATEMENT_CHARACTERS
const STATUSES: Readonly<Record<string, ContentfulStatusCode>> = {
  malformed: 400,
  invalid_input: 400,
  not_found: 404,
  too_large: 413,
  rate_limited: 429,
  quota_spent: 429,
  internal_error: 503,
  invalid_trust: 503,
  missing_key: 503,
}

export function routes({ store, feed, workspace, assertInPlace, log, rate, quota }: Parts): Hono<Env> {
  const app = new Hono<Env>()
  const metrics = new Metrics(feed)
  const limit = new RateLimit(rate)
  const now = (): number => workspace.now()
  const admit = (call: Call): void => {
    limit.admit(call.env.incoming.socket.remoteAddress ?? '', now())
    assertInPlace()
  }
  const report = ({ code, reason, agent, link, rule }: Decision, audience: string): void => {
    if (code === 'internal_error') throw new Error(reason)
    metrics.decisions.inc({ code })
    log('decision', { code, agent, link, rule, audience: audience.slice(0, 256) })
  }
  const description = openApi()

  // This comes before the middleware, as an answer that is ready costs less than counting it would.
  app.get(LIST_PATH, (call) => {
    metrics.lists.inc()
    if (feed.isClosed) assertInPlace()
    return list(call, feed, admit)
  })

  app.use((call, next) => {
    admit(call)
    return next()
  })

  app.post(LIST_PATH, async (call) => {
    const signed = verifyRevocation((await bodyOf(call, Submission)).statement, workspace.trust(), now())
    const statement = withPersonEntry(signed, now())
    const added = await accept(store, statement, quota, now())
    await feed.refresh()
    if (added) metrics.revocations.inc()
    log('revocation', { ...statement.entry, signer: statement.signer, added })
    return call.json({ added })
  })

  app.post('/v1/authorize', async (call) => {
    const question = await bodyOf(call, AuthorizeBody)
    const decision = await authorize(workspace, question, call.req.header('traceparent'))
    report(decision, question.audience)
    // A client that looks only at the status must not take a refusal for a yes.
    return call.json(decision, decision.authorized ? 200 : 403)
  })

  app.post(EXCHANGE.path, async (call) => {
    const text = await readText(call.env.incoming, BODY_BYTES)
    const { status, body, logged } = await exchangeToken(workspace, call.req.header('content-type'), text)
    log('exchange', logged)
    return call.json(body, status, { 'cache-control': 'no-store' })
  })

  app.all(FORWARD_AUTH_PATH, async ({ req }) => {
    const reply = await forwardAuth(
      req.query('origin'),
      (name) => req.header(name),
      async (presentation, request) => {
        const decision = await checkHttp(workspace, {
          caller: { presentation },
          request,
          traceparent: req.header('traceparent'),
        })
        report(decision, new URL(request.url).origin)
        return decision
      },
    )
    return new Response(reply.body, reply)
  })

  app.get('/.well-known/jwks.json', (call) => {
    const keys = new Map(workspace.trust().map((trusted) => [`${trusted.purpose} ${trusted.key}`, trusted]))
    return call.json(toJwks([...keys.values()]), 200, { 'cache-control': 'public, max-age=60' })
  })
  app.get('/healthz', async (call) => {
    await assertHealthy(workspace)
    return call.json({ status: 'ok', sequence: (await store.head()).latest })
  })
  app.get('/metrics', async (call) =>
    call.body(await metrics.registry.metrics(), 200, { 'content-type': metrics.registry.contentType }),
  )
  app.get('/openapi.json', (call) => call.json(description))
  app.all('*', () => {
    throw new CapchainError('not_found', 'There is no such route', 'See /openapi.json')
  })

  app.onError((error, call) => {
    const refusal = refusalOf(error)
    const { code, reason } = refusal
    const status = STATUSES[code] ?? 403
    metrics.refusals.inc({ code })
    if (status === 503) log('error', { code, reason })
    else if (status === 403 || code === 'quota_spent') log('refusal', { code })
    if (code === 'rate_limited') call.header('retry-after', '1')
    // The cause of a fault names files and hosts, so it goes to the log alone.
    return call.json(
      status === 503 ? { ...refusal, reason: 'The service failed', suggestion: 'Try again.' } : refusal,
      status,
    )
  })
  return app
}

function list(call: Call, feed: Feed, admit: (call: Call) => void): Response | Promise<Response> {
  const published = feed.current
  const { log, latest, issued, expires } = published.header
  const query = call.req.query()
  if (!/^\d{1,10}$/.test(query.after ?? '0')) throw malformed('"after" is a sequence number')
  const isDelta = query.after !== undefined
  const range = { after: (query.log ?? log) === log ? Number(query.after ?? 0) : 0, isDelta }
  const watch = query.watch === 'true'
  const etag = `"${log}-${isDelta ? range.after : 'all'}-${latest}-${issued}-${expires}"`
  // A cache may keep the list, but must ask each time whether it has changed.
  const headers = { etag, 'cache-control': 'public, no-cache', 'content-type': 'text/plain' }
  if (!watch && call.env.incoming.headers['if-none-match']?.includes(etag)) {
    return new Response(null, { status: 304, headers })
  }
  const ready = watch ? undefined : published.readyText(range)
  if (ready !== undefined) return new Response(ready, { headers })
  admit(call)
  const live = { 'cache-control': 'no-store', 'content-type': 'text/plain', 'x-accel-buffering': 'no' }
  return stream(feed, range, watch).then((body) => new Response(body, { headers: watch ? live : headers }))
}

/** The first page is made before the status is sent, so that a store which is down gives a 503. */
async function stream(feed: Feed, range: Range, watch: boolean): Promise<ReadableStream<Uint8Array>> {
  // The caller may have heard of a later entry from another replica.
  if (range.after > feed.current.header.latest) await feed.refresh()
  const published = feed.current
  const from = { ...range, after: Math.min(range.after, published.header.latest) }
  await published.page(from)
  const pages = feed.pages(published, from, watch)
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await pages.next()
      if (done) controller.close()
      else controller.enqueue(Buffer.from(value))
    },
  })
}

/** Not Hono's body limit, which builds a Web `Request` that costs more than checking a signature. */
async function bodyOf<Body>(call: Call, schema: ZodType<Body>): Promise<Body> {
  const text = await readText(call.env.incoming, BODY_BYTES)
  if (text === undefined) throw new CapchainError('too_large', `A body is at most ${BODY_BYTES} bytes`)
  const json: unknown = attempt(() => JSON.parse(text))
  if (json === undefined) throw malformed('The body is not JSON')
  const { data, error } = schema.safeParse(json)
  if (!error) return data
  const [issue] = error.issues
  throw malformed(`${issue?.path.join('.') || 'The body'}: ${issue?.message}`.slice(0, 300))
}
