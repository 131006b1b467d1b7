import fs from 'node:fs'
import { getRequestListener, type HttpBindings } from '@hono/node-server'
import { type Context, Hono } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { secureHeaders } from 'hono/secure-headers'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import { randomBytes, sha256Hex, toHex } from '../core/bytes.js'
import { refusalOf } from '../core/decision.js'
import { CapchainError, invalidInput, messageOf } from '../core/errors.js'
import { printable } from '../guard/display.js'
import { builtFile, type Workspace } from '../guard/doors.js'
import { listen } from '../listener/listen.js'
import { IntegrityWatch } from './integrity.js'
import { type CallOfQuestion, type Operations, operationsOn } from './operations.js'

interface ConsoleOptions {
  /** 0 takes a free one. */
  readonly port: number
  readonly callOfQuestion: CallOfQuestion
}

interface RunningConsole {
  /** The page, locked. This may go in a command line. */
  readonly origin: string
  /** The page with its secret, which is in the fragment so that no request line or Referer holds it. */
  readonly url: string
  close(): Promise<void>
}

type Env = { Bindings: HttpBindings }

const BODY_BYTES = 1024 * 1024
const FILES = [
  ['/', 'index.html', 'text/html'],
  ['/console.js', 'console.js', 'text/javascript'],
  ['/console.css', 'console.css', 'text/css'],
] as const
const STATUSES: Readonly<Record<string, ContentfulStatusCode>> = {
  locked: 401,
  wrong_origin: 403,
  not_found: 404,
  too_large: 413,
  internal_error: 500,
}
const [NONE, SELF] = [["'none'"], ["'self'"]]
const HEADERS = {
  strictTransportSecurity: false,
  xFrameOptions: 'DENY',
  contentSecurityPolicy: {
    ...{ defaultSrc: NONE, scriptSrc: SELF, styleSrc: SELF, connectSrc: SELF, imgSrc: ['data:'] },
    ...{ baseUri: NONE, formAction: NONE, frameAncestors: NONE },
    ...{ requireTrustedTypesFor: ["'script'"], trustedTypes: NONE },
  },
}

export async function startConsole(workspace: Workspace, options: ConsoleOptions): Promise<RunningConsole> {
  const secret = toHex(randomBytes(32))
  const integrity = new IntegrityWatch(workspace)
  const app = routes(operationsOn(workspace, integrity, options.callOfQuestion), secret)
  // The outbox sends with the real `fetch`, which needs the real Request and Response.
  const handle = getRequestListener(app.fetch, { overrideGlobalObjects: false })
  const { origin, close } = await listen(handle, { port: options.port }, 'Leave out --port to take a free one.')
  return {
    origin,
    url: `${origin}/#secret=${secret}`,
    async close() {
      integrity.close()
      await close(0)
    },
  }
}

function routes(operations: Operations, secret: string): Hono<Env> {
  const app = new Hono<Env>()
  app.use(secureHeaders(HEADERS), (call, next) => {
    call.header('cache-control', 'no-store')
    assertOwnHost(call)
    return next()
  })
  for (const [route, name, type] of FILES) {
    const content = fs.readFileSync(builtFile(`console/${name}`), 'utf8')
    app.get(route, (call) => call.body(content, 200, { 'content-type': `${type}; charset=utf-8` }))
  }
  app.use('/api/*', (call, next) => {
    assertOwnPage(call, secret)
    return next()
  })
  const tooLarge = new CapchainError('too_large', `A request is at most ${BODY_BYTES} bytes`)
  app.use('/api/*', bodyLimit({ maxSize: BODY_BYTES, onError: (call) => refuse(tooLarge, call) }))
  // Reads are posted too, as browsers then always state the Origin.
  for (const [name, run] of Object.entries(operations)) {
    app.post(`/api/${name}`, async (call) => {
      const input = await call.req.json().catch(() => Promise.reject(invalidInput('The request is not JSON')))
      return call.json((await run(input)) as object)
    })
  }
  app.notFound((call) => refuse(new CapchainError('not_found', 'There is no such page'), call))
  return app.onError(refuse)
}

/** A site that points its own name at this machine would otherwise count as the same origin. */
function assertOwnHost({ req, env }: Context<Env>): void {
  const own = ['127.0.0.1', 'localhost'].map((name) => new URL(`http://${name}:${env.incoming.socket.localPort}`).host)
  if (own.includes(req.header('host') ?? '')) return
  throw new CapchainError('wrong_origin', 'The console answers only at the address that it printed')
}

function assertOwnPage({ req }: Context<Env>, secret: string): void {
  // Digests are compared, so the time taken tells nothing of the secret.
  if (sha256Hex(req.header('authorization') ?? '') !== sha256Hex(`Bearer ${secret}`)) {
    throw new CapchainError('locked', 'The secret is missing or wrong', 'Use the link that capchain ui printed.')
  }
  if (req.header('origin') !== `http://${req.header('host')}`) {
    throw new CapchainError('wrong_origin', "Only the console's own page may ask this")
  }
}

function refuse(error: unknown, call: Context): Response {
  const { code, reason, suggestion } = refusalOf(error instanceof CapchainError ? error : unexpected(error))
  return call.json({ code, reason, suggestion }, STATUSES[code] ?? 400)
}

/** The message of a crash would mean nothing on the page, so it goes to the terminal. */
function unexpected(error: unknown): CapchainError {
  console.error(printable(`capchain: ${messageOf(error)}`))
  return new CapchainError('internal_error', 'The console failed at that', 'Its terminal says why.')
}
