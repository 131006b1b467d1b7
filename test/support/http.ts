// An API on loopback that tells what it was sent, and a client that sends requests exactly as they are written.
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import http from 'node:http'
import { onTestFinished } from 'vitest'
import { proofHeaders } from '../../packages/hosts/http/signed-fetch.js'
import { background } from './service.js'

export const digestOf = (body) => `sha-256=:${createHash('sha256').update(body).digest('base64')}:`

/** Listens until the test ends. `handlerAt` gets the origin, which middleware must be told. */
export async function listening(handlerAt) {
  const server = http.createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const origin = `http://127.0.0.1:${server.address().port}`
  server.on('request', await handlerAt(origin))
  return origin
}

/** `seen` has each request that arrived whole. */
export async function recordingApi(answer = (_, response) => response.end('ok')) {
  const seen = []
  const origin = await listening(() => async (request, response) => {
    const parts = await request.toArray().catch(() => undefined)
    if (!parts) return
    const { method, url, headers } = request
    seen.push({ method, url, headers, body: Buffer.concat(parts) })
    answer(request, response)
  })
  return { origin, seen }
}

/** The status, and the code if the guard refused. */
export const send = (origin, path, { body, ...options } = {}) =>
  new Promise((resolve, reject) => {
    const onResponse = async (response) => resolve(summary(response.statusCode, (await response.toArray()).join('')))
    http
      .request(origin, { path, agent: false, ...options }, onResponse)
      .on('error', reject)
      .end(body)
  })

const summary = (status, text) => [status, /"authorized":false,"code":"(\w+)"/.exec(text)?.[1]].join(' ').trim()
export const outcomeOf = async (response) => summary(response.status, await response.text())

export const signed = (holder, method, url, body) =>
  proofHeaders(holder, { method, url, digest: body && digestOf(body) })

export async function httpCommand(folders, args, extraEnv = {}) {
  const running = await background({ ...folders, env: { ...folders.env, ...extraEnv } }, [
    'http',
    '--listen',
    '0',
    ...args,
  ])
  const { url, reason } = JSON.parse(running.line)
  if (!url) throw new Error(reason)
  return { ...running, url }
}
