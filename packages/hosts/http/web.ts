import type { HttpCaller } from '../../listener/caller.js'
import { admitting, type MiddlewareOptions } from './middleware.js'

/**
 * Checks Web requests. The function gives the caller, or the `Response` that refuses it. The body stays readable.
 *
 * @example
 * const admit = guardRequests({ guard, origin: 'https://api.example.com' })
 * const caller = await admit(request)
 * return caller instanceof Response ? caller : Response.json({ hello: caller.agent })
 */
export function guardRequests(options: MiddlewareOptions): (request: Request) => Promise<HttpCaller | Response> {
  const admit = admitting(options)
  return async (request) => {
    const { method, url, headers } = request
    const target = url.replace(/^\w+:\/\/[^/]*/, '')
    const outcome = await admit({
      method,
      target,
      header: (name) => headers.get(name),
      body: (most) => copyOfBody(request, most),
    })
    return 'status' in outcome ? new Response(outcome.body, outcome) : outcome
  }
}

interface HonoContext {
  readonly req: { readonly raw: Request }
  set(key: 'caller', value: HttpCaller): void
}

/**
 * Middleware for Hono. A handler finds the caller in `c.get('caller')`.
 *
 * @example
 * app.use(honoGuard({ guard, origin: 'https://api.example.com' }))
 */
export function honoGuard(
  options: MiddlewareOptions,
): (c: HonoContext, next: () => Promise<void>) => Promise<Response | undefined> {
  const admit = guardRequests(options)
  return async (context, next) => {
    const outcome = await admit(context.req.raw)
    if ('status' in outcome) return outcome
    context.set('caller', outcome)
    await next()
    return undefined
  }
}

async function copyOfBody(request: Request, mostBytes: number): Promise<Uint8Array | undefined> {
  const reader = request.body && request.clone().body?.getReader()
  if (!reader) return new Uint8Array()
  const parts: Uint8Array[] = []
  for (let length = 0; ; ) {
    const { done, value } = await reader.read()
    if (done) break
    length += value.length
    if (length > mostBytes) return undefined
    parts.push(value)
  }
  return parts.length === 1 ? parts[0] : new Uint8Array(await new Blob(parts).arrayBuffer())
}
