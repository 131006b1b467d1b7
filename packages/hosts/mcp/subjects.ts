import querystring from 'node:querystring'
import { fileURLToPath } from 'node:url'
import type { Need, ResourceNeed } from '../../accesses/need.js'
import { attempt } from '../../core/errors.js'
import { foldJsonKey } from '../../core/rules/case-folding.js'
import type { Call } from '../../guard/doors.js'
import { fullNameOf, hostSpelling } from '../../policy/tools.js'
import { type Fields, isPlain, type Request, RPC, RpcError } from './message.js'

/** What a request does, in the guard's terms. */
type Subject = Pick<Call, 'tool' | 'server' | 'input' | 'needs'>

/** What rules call a server that was given no name. */
export const UNNAMED_SERVER = 'server'

export const prefixedName = (server: string, tool: string): string => fullNameOf({ server, tool: '' }) + tool

export function toolSubject(server: string | undefined, name: string, given: Fields): Subject {
  const input = withoutTwins(given)
  const full = prefixedName(server ?? UNNAMED_SERVER, name)
  // With no name for their server, rules may name its tools as it does itself.
  const tool = server === undefined && !name.startsWith('mcp__') ? name : full
  const respelled: ResourceNeed = {
    need: 'resource',
    scope: 'execute',
    resource: `tool:${hostSpelling(full)}`,
    aliases: [`tool:${hostSpelling(name)}`],
    attributes: input,
    denyOnly: true,
  }
  return { tool, server: server ?? UNNAMED_SERVER, input, needs: hostSpelling(name) === name ? [] : [respelled] }
}

const reading = (server: string | undefined, name: string): ResourceNeed => ({
  need: 'resource',
  scope: 'read',
  resource: `mcp:${server ?? UNNAMED_SERVER}/${name}`,
})

export const promptNeeds = (server: string | undefined, name: string, attributes?: Fields): Need[] => [
  { ...reading(server, `prompts/${name}`), attributes },
]

export const templateNeeds = (server: string | undefined, template: string): Need[] => [
  reading(server, `resources/${template}`),
]

/** A server may take a URI as it is, or tidy it, or decode it first. Each reading must be allowed. */
export function mcpResourceNeeds(server: string | undefined, uri: string): Need[] {
  const url = attempt(() => new URL(uri))
  const decoded = querystring.unescape(uri)
  const climbs = /(?:^|[/\\:])\.\.(?:[/\\]|$)/.test(decoded)
  const tidied = [url?.href ?? uri, ...(climbs ? [tidy(decoded.replaceAll('\\', '/'))] : [])]
  const named = (name: string): ResourceNeed => reading(server, `resources/${name}`)
  const aliases = [decoded, tidy(decoded), tidy(decoded.replace(/[?#].*/s, ''))].map((name) => named(name).resource)
  const needs = [...new Set([uri, ...tidied])].map((name) => ({ ...named(name), aliases }))
  const isUntidy = climbs && tidied.some((name) => /(?:^|[/:])\.\.(?:\/|$)/.test(name))
  // `..` leads elsewhere after a symlink, and in a query or a fragment for a server that only cuts off `file://`.
  const files = url?.protocol === 'file:' ? [fileNeed(url), ...(climbs ? [unknownRead('file')] : [])] : []
  return [...needs, ...(isUntidy ? [unknownRead('mcp')] : []), ...files]
}

const tidy = (uri: string): string => attempt(() => new URL(uri).href) ?? uri

function fileNeed(url: URL): Need {
  const path = attempt(() => fileURLToPath(url))
  return path === undefined ? unknownRead('file') : { need: 'path', scope: 'read', path }
}

const unknownRead = (kind: string): Need => ({
  need: 'unknown',
  scope: 'read',
  kind,
  what: 'where this URI leads',
  advice: 'Give the URI as the server lists it.',
})

/** For a method that reaches the server's data, what the request does. */
export const SUBJECTS = new Map<string, (server: string | undefined, params: Fields) => Subject>([
  ['tools/call', (server, params) => toolSubject(server, textIn(params, 'name'), objectIn(params, 'arguments'))],
  ['prompts/get', promptSubject],
  ...['resources/read', 'resources/subscribe', 'resources/unsubscribe'].map(
    (method) => [method, resourceSubject] as const,
  ),
  ['completion/complete', completionSubject],
  ['subscriptions/listen', listenSubject],
])

function promptSubject(server: string | undefined, params: Fields): Subject {
  return { needs: promptNeeds(server, textIn(params, 'name'), withoutTwins(objectIn(params, 'arguments'))) }
}

function resourceSubject(server: string | undefined, params: Fields): Subject {
  return { needs: mcpResourceNeeds(server, textIn(params, 'uri')) }
}

/** Completions give away names, so they need the right to what is being completed. */
function completionSubject(server: string | undefined, params: Fields): Subject {
  const ref = objectIn(params, 'ref')
  const type = textIn(ref, 'type')
  if (type === 'ref/prompt') return { needs: promptNeeds(server, textIn(ref, 'name')) }
  if (type === 'ref/resource') return { needs: templateNeeds(server, textIn(ref, 'uri')) }
  throw invalidParams('"ref" is neither a prompt nor a resource')
}

const FILTERS = ['toolsListChanged', 'promptsListChanged', 'resourcesListChanged', 'resourceSubscriptions', 'taskIds']

function listenSubject(server: string | undefined, params: Fields): Subject {
  const filter = objectIn(params, 'notifications')
  if (Object.keys(filter).some((key) => !FILTERS.includes(key))) {
    throw invalidParams(`The guard knows only these notifications: ${FILTERS.join(', ')}`)
  }
  return { needs: textsIn(filter, 'resourceSubscriptions').flatMap((uri) => mcpResourceNeeds(server, uri)) }
}

export const TASK_METHODS = new Set(['tasks/get', 'tasks/result', 'tasks/update', 'tasks/cancel'])

/** The tasks that a request is about. */
export function tasksOf({ method, params = {} }: Request): string[] {
  if (method === 'subscriptions/listen') return textsIn(objectIn(params, 'notifications'), 'taskIds')
  return TASK_METHODS.has(method) ? [textIn(params, 'taskId')] : []
}

const MOST_ITEMS = 1000

const invalidParams = (reason: string): RpcError => new RpcError(RPC.invalidParams, reason)

/** The arguments as rules see them. One that is given in two cases has no value, which meets no `where`. */
function withoutTwins(input: Fields): Fields {
  const counts = new Map<string, number>()
  const folded = Object.keys(input).map(foldJsonKey)
  for (const key of folded) counts.set(key, (counts.get(key) ?? 0) + 1)
  if (counts.size === folded.length) return input
  return Object.fromEntries(
    Object.entries(input).map(([key, value]) => [key, counts.get(foldJsonKey(key)) === 1 ? value : undefined]),
  )
}

/** Go's JSON reader matches keys in any case, so it could act on `Name` after we checked `name`. */
function valueIn(fields: Fields, name: string): unknown {
  if (
    Object.keys(fields).some(
      (key) => key !== name && key.length === name.length && foldJsonKey(key) === foldJsonKey(name),
    )
  ) {
    throw invalidParams(`"${name}" is given in another case`)
  }
  return fields[name]
}

function textIn(fields: Fields, name: string): string {
  const value = valueIn(fields, name)
  if (typeof value === 'string' && value !== '') return value
  throw invalidParams(`"${name}" must be text`)
}

function objectIn(fields: Fields, name: string): Fields {
  const value = valueIn(fields, name) ?? {}
  if (isPlain(value)) return value
  throw invalidParams(`"${name}" must be an object`)
}

function textsIn(fields: Fields, name: string): string[] {
  const value = valueIn(fields, name) ?? []
  if (Array.isArray(value) && value.length <= MOST_ITEMS && value.every((item) => typeof item === 'string'))
    return value
  throw invalidParams(`"${name}" must be a list of at most ${MOST_ITEMS} texts`)
}
