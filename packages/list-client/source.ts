import fs from 'node:fs'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import type { DecisionCode } from '../core/codes.js'
import { CapchainError, invalidInput, malformed, messageOf } from '../core/errors.js'
import { withoutQuery } from '../core/format/list-cursor.js'
import { PAGE_CHARACTERS } from '../core/format/revocation-list.js'
import { LIMITS } from '../core/limits.js'
import { parseUrl } from '../core/rules/kinds/url-name.js'
import { secureUrl } from '../core/secure-url.js'

export const LIST_PATH = '/v1/revocations'
/** The service sends an empty line this often to those who watch it. */
export const HEARTBEAT_MS = 15_000
const SILENCE_MS = 10_000
const SEND_MS = 5000
const ANSWER_CHARACTERS = 2 * LIMITS.tokenCharacters

/** An absolute path, or the URL of a list. A URL that ends in `/` is a service's. */
export function sourceOf(text: string): string {
  if (!/^[a-z][\w+.-]*:\/\//i.test(text)) return path.resolve(text)
  const url = parseUrl(text)
  if (url?.protocol === 'file:') return fileURLToPath(url)
  if (!url || !['http:', 'https:'].includes(url.protocol)) throw invalidInput('A source is a file or an https:// URL')
  secureUrl(text)
  return url.pathname.endsWith('/') ? new URL(`.${LIST_PATH}`, url).href : url.href
}

const isUrl = (source: string): boolean => /^https?:/.test(source)

/** A service, unlike a file or a static host, serves deltas and takes revocations. */
export const isService = (source: string): boolean => isUrl(source) && source.endsWith(LIST_PATH)

export interface Reading {
  /** With `after`, asks a service for a delta. */
  readonly from?: { readonly log?: string; readonly after?: number } | undefined
  /** Asks a service to go on sending. */
  readonly watch?: boolean | undefined
  readonly signal?: AbortSignal | undefined
}

/** The lines that are not empty, as they arrive, so that a long list is never in memory at once. */
export async function* linesOf(source: string, { from = {}, watch, signal }: Reading): AsyncGenerator<string> {
  const stop = new AbortController()
  const abort = (): void => stop.abort(new Error('it did not answer in time'))
  const silence = setTimeout(abort, watch ? 3 * HEARTBEAT_MS : SILENCE_MS)
  signal?.addEventListener('abort', abort)
  try {
    signal?.throwIfAborted()
    const query = new URLSearchParams(
      Object.entries(from).map(([name, value]): [string, string] => [name, String(value)]),
    )
    if (watch) query.set('watch', 'true')
    const url = isService(source) ? `${source}?${query}` : source
    const chunks = isUrl(source) ? await download(url, stop.signal) : fs.createReadStream(source)
    for await (const line of split(chunks, PAGE_CHARACTERS, () => silence.refresh())) yield line
  } catch (error) {
    throw error instanceof CapchainError ? error : unreachable(source, error)
  } finally {
    clearTimeout(silence)
    signal?.removeEventListener('abort', abort)
  }
}

/** Returns once the service has the statement for good. Throws its refusal, or `unreachable`. */
export async function send(source: string, statement: string): Promise<void> {
  const { status, answer } = await post(source, { statement }).catch((error) => {
    throw unreachable(source, error)
  })
  if (status === 200 && typeof answer?.added === 'boolean') return
  const { code, reason, suggestion } = answer ?? {}
  if (status >= 500 || code === 'rate_limited' || typeof code !== 'string') {
    throw unreachable(source, `it answered ${status}`)
  }
  throw new CapchainError(
    code as DecisionCode,
    `The service refused it: ${reason}`,
    suggestion ? String(suggestion) : undefined,
  )
}

/** Sends a form, or else JSON. */
export async function post(url: string, body: unknown): Promise<{ status: number; answer?: Record<string, unknown> }> {
  const response = await fetch(url, {
    method: 'POST',
    ...(body instanceof URLSearchParams
      ? { body }
      : { headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }),
    redirect: 'manual',
    signal: AbortSignal.timeout(SEND_MS),
  })
  const { status } = response
  if (!response.body || !response.headers.get('content-type')?.includes('json')) {
    await response.body?.cancel()
    return { status }
  }
  for await (const line of split(response.body, ANSWER_CHARACTERS)) return { status, answer: JSON.parse(line) }
  return { status }
}

/** A redirect is not followed, as it could lead to plain HTTP. */
async function download(url: string, signal: AbortSignal): Promise<AsyncIterable<Uint8Array>> {
  const { status, body } = await fetch(url, { redirect: 'manual', signal })
  if (status === 200 && body) return body
  await body?.cancel()
  throw new Error(`it answered ${status}`)
}

async function* split(
  chunks: AsyncIterable<Uint8Array>,
  longest: number,
  onChunk?: () => void,
): AsyncGenerator<string> {
  const decoder = new TextDecoder()
  let rest = ''
  for await (const chunk of chunks) {
    const lines = decoder.decode(chunk, { stream: true }).split('\n')
    lines[0] = rest + lines[0]
    if (lines[0].length > longest) throw malformed(`A line is over ${longest} characters`)
    rest = lines.pop() as string
    for (const line of lines) if (line.trim() !== '') yield line.trim()
    onChunk?.()
  }
  if (rest.trim() !== '') yield rest.trim()
}

export function unreachable(source: string, error: unknown): CapchainError {
  const cause = messageOf((error as Error).cause ?? error) || 'no connection'
  const suggestion = isUrl(source) ? 'Check the URL, and that the service runs.' : 'Check the path.'
  return new CapchainError('unreachable', `Cannot reach ${withoutQuery(source)}: ${cause}`, suggestion)
}

export const isUnreachable = (error: unknown): boolean => error instanceof CapchainError && error.code === 'unreachable'
