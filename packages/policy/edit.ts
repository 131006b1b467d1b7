import { isDeepStrictEqual } from 'node:util'
import { Document, isMap, isNode, isScalar, isSeq, type Pair, visit } from 'yaml'
import type { RuleInput } from '../core/rules/rule-text.js'
import type { Values } from './policy.js'
import { readYaml, yamlText } from './yaml-document.js'

/** A role as it is written in a policy. */
export interface RoleText {
  description?: string
  match?: string | string[]
  extends?: string | string[]
  delegates?: string | string[]
  ttl?: string | number
  claims?: string[]
  allow?: RuleInput[]
  deny?: RuleInput[]
  attributes?: Values
}

const read = (text: string): Document => readYaml(text).document

/** The roles of a policy that loads, as written. */
export const rolesIn = (text: string): Map<string, RoleText> =>
  new Map(Object.entries<RoleText | null>(read(text).toJS().roles ?? {}).map(([name, role]) => [name, role ?? {}]))

/** The policy with these roles added or replaced. The rest of the text, comments included, stays as it is. */
export function withRoles(text: string, roles: ReadonlyMap<string, RoleText>): string {
  if (roles.size === 0) return text
  const data = read(text).toJS()
  const wanted = JSON.parse(JSON.stringify({ ...data, roles: { ...data.roles, ...Object.fromEntries(roles) } }))
  const spliced = splice(yamlText(text), roles)
  // Splicing fails on JSON, and where a replaced role held an anchor that is used elsewhere.
  return spliced !== undefined && means(spliced, wanted) ? spliced : toYaml(wanted)
}

function means(text: string, data: unknown): boolean {
  const { document, fault } = readYaml(text)
  try {
    return !fault && isDeepStrictEqual(document.toJS(), data)
  } catch {
    return false
  }
}

function splice(text: string, roles: ReadonlyMap<string, RoleText>): string | undefined {
  const map = read(text).get('roles', true)
  if (!isMap(map) || map.flow) return undefined
  const spans = map.items.map((pair) => spanOf(text, pair))
  const last = spans.at(-1)
  if (!last) return undefined
  const newline = text.includes('\r\n') ? '\r\n' : '\n'
  const indent = text.slice(text.lastIndexOf('\n', last.start) + 1, last.start)
  const spell = (name: string, role: RoleText): string =>
    toYaml({ [name]: role })
      .trimEnd()
      .replaceAll('\n', newline + indent)
  const added = [...roles].filter(([name]) => !spans.some((span) => span.name === name))
  const tail = added.map(([name, role]) => newline + newline + indent + spell(name, role)).join('')
  let result = text.slice(0, last.end) + tail + text.slice(last.end)
  for (const { name, start, end } of spans.toReversed()) {
    const role = roles.get(name)
    if (role) result = result.slice(0, start) + spell(name, role) + result.slice(end)
  }
  return result
}

function spanOf(text: string, { key, value }: Pair): { name: string; start: number; end: number } {
  const start = (isNode(key) && key.range?.[0]) || 0
  const end = (isNode(value) && value.range?.[1]) || start
  return { name: isScalar(key) ? String(key.value) : '', start, end: start + text.slice(start, end).trimEnd().length }
}

function toYaml(data: unknown): string {
  const document = new Document(data, { aliasDuplicateObjects: false })
  visit(document, {
    Pair(_, { value }) {
      if (isSeq(value) && value.items.every(isScalar)) value.flow = value.items.join(', ').length <= 90
    },
  })
  return document.toString({ lineWidth: 0, flowCollectionPadding: false })
}
