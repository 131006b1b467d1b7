import { fieldsOf, isModern, isRequest, META, type Message, metaOf } from './message.js'

export const SESSION_HEADER = 'mcp-session-id'
export const VERSION_HEADER = 'mcp-protocol-version'

const ENCODED = /^=\?base64\?(.*)\?=$/s

export const encodeHeader = (value: string): string =>
  /^[!-~](?:[ -~]*[!-~])?$/.test(value) && !ENCODED.test(value)
    ? value
    : `=?base64?${Buffer.from(value).toString('base64')}?=`

export function decodeHeader(value: string): string {
  const encoded = ENCODED.exec(value)?.[1]
  return encoded === undefined ? value : Buffer.from(encoded, 'base64').toString()
}

/** What a modern request repeats in its headers, not yet encoded. */
export function routingOf(message: Message): [name: string, value: string][] {
  if (!isRequest(message) || !isModern(message)) return []
  const { method, params = {} } = message
  const field = method.startsWith('tasks/') ? 'taskId' : method === 'resources/read' ? 'uri' : 'name'
  return textsOnly([
    [VERSION_HEADER, metaOf(message)[META.version]],
    ['mcp-method', method],
    ['mcp-name', params[field]],
  ])
}

/** The arguments that a tool's schema wants repeated in headers. */
export function mirroredArguments(schema: unknown, input: unknown): [name: string, value: string][] {
  return Object.entries(fieldsOf(fieldsOf(schema).properties)).flatMap(([key, property]) => {
    const header = fieldsOf(property)['x-mcp-header']
    const value = fieldsOf(input)[key]
    const isToken = typeof header === 'string' && /^[\w!#$%&'*+.^`|~-]+$/.test(header)
    if (!isToken) return value === undefined ? [] : mirroredArguments(property, value)
    return textsOnly([[`mcp-param-${header}`, ['number', 'boolean'].includes(typeof value) ? String(value) : value]])
  })
}

const textsOnly = (pairs: [string, unknown][]): [string, string][] =>
  pairs.filter((pair): pair is [string, string] => typeof pair[1] === 'string')
