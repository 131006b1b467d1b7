// Changes to the text of a policy that leave the rest of it, comments included, as it is.

import { isDeepStrictEqual } from 'node:util'
import { Document, isMap, isNode, isScalar, isSeq, type Pair, visit } from 'yaml'
import { attempt } from '../core/errors.js'
import type { PolicyFile } from './policy.js'
import { isMapping } from './shapes.js'
import { ownTextFor, type Roles, withoutTakenTypes, writtenRoles } from './written-roles.js'
import { readYaml, yamlText } from './yaml-document.js'

export type Data = Record<string, unknown>

/** A file that loads, as plain data. */
export const dataOf = (text: string): Data => readYaml(text).document.toJS()

/** The policy, changed so that these roles come to just this with what it includes. */
export function withRoles(file: PolicyFile, roles: Roles): string {
  const { included, whole } = writtenRoles(file)
  const data = dataOf(file.text)
  const own = [...roles]
    .map(
      ([name, role]) =>
        [name, ownTextFor(role, withoutTakenTypes(included, name, new Map([...whole, ...roles])))] as const,
    )
    .filter(
      ([name, role]) => Object.keys(role).length > 0 || !included.has(name) || Object.hasOwn(data.roles ?? {}, name),
    )
  if (own.length === 0) return file.text
  return withData(file.text, { ...data, roles: { ...(data.roles as Data), ...Object.fromEntries(own) } })
}

/** The text, changed only where it does not already say this. */
export function withData(text: string, data: Data): string {
  const wanted = JSON.parse(JSON.stringify(data))
  const source = yamlText(text)
  const { document } = readYaml(text)
  const newline = source.includes('\r\n') ? '\r\n' : '\n'
  const edits = editsOfMap(source, document.contents, document.toJS(), wanted)
  const spliced = edits
    ?.toReversed()
    .reduce(
      (rest, edit) => rest.slice(0, edit.start) + edit.text.replaceAll('\n', newline) + rest.slice(edit.end),
      source,
    )
  // Splicing fails on JSON, and where what is replaced held an anchor that is used elsewhere.
  return spliced !== undefined && means(spliced, wanted) ? spliced : toYaml(wanted)
}

function means(text: string, data: unknown): boolean {
  const { document, fault } = readYaml(text)
  return !fault && attempt(() => isDeepStrictEqual(document.toJS(), data)) === true
}

interface Edit {
  readonly start: number
  readonly end: number
  readonly text: string
}

/** In the order of the text. There are none for a map that is not written one key to a line. */
function editsOfMap(text: string, map: unknown, old: unknown, wanted: unknown): Edit[] | undefined {
  if (!isMap(map) || map.flow || !isMapping(old) || !isMapping(wanted) || Object.keys(wanted).length === 0)
    return undefined
  const spans = map.items.map((pair) => spanOf(text, pair))
  const last = spans.at(-1) as Span
  const changes = spans.flatMap((span) => {
    if (Object.hasOwn(wanted, span.key)) return editsOfPair(text, span, old[span.key], wanted[span.key])
    return {
      start: span.start - span.indent.length,
      end: Math.min(text.length, text.indexOf('\n', span.end) + 1 || Infinity),
      text: '',
    }
  })
  const added = Object.entries(wanted).filter(([key]) => !Object.hasOwn(old, key))
  if (added.length === 0) return changes
  return [...changes, linesAfter(text, last.end, Object.fromEntries(added), last.indent)]
}

function editsOfPair(text: string, { key, node, start, end, indent }: Span, old: unknown, wanted: unknown): Edit[] {
  if (isDeepStrictEqual(old, wanted)) return []
  if (old === null && typeof wanted === 'object' && text[end - 1] === ':')
    return [linesAfter(text, end, wanted, `${indent}  `)]
  const grows = Array.isArray(old) && Array.isArray(wanted) && isDeepStrictEqual(old, wanted.slice(0, old.length))
  if (grows && isSeq(node) && !node.flow) {
    return [linesAfter(text, end, wanted.slice(old.length), indentAt(text, node.range?.[0] ?? start))]
  }
  return editsOfMap(text, node, old, wanted) ?? [{ start, end, text: indented({ [key]: wanted }, indent) }]
}

function linesAfter(text: string, position: number, data: unknown, indent: string): Edit {
  const end = position + text.slice(position).search(/\r?\n|$/)
  return { start: end, end, text: `\n${indent}${indented(data, indent)}` }
}

const indented = (data: unknown, indent: string): string =>
  toYaml(data, indent.length).trimEnd().replaceAll('\n', `\n${indent}`)
const indentAt = (text: string, position: number): string =>
  ' '.repeat(position - text.lastIndexOf('\n', position - 1) - 1)

interface Span {
  readonly key: string
  readonly node: unknown
  readonly start: number
  readonly end: number
  readonly indent: string
}

function spanOf(text: string, { key, value }: Pair): Span {
  const start = (isNode(key) && key.range?.[0]) || 0
  const end = endOf(value) || start
  const name = isScalar(key) ? String(key.value) : ''
  return {
    key: name,
    node: value,
    start,
    end: start + text.slice(start, end).trimEnd().length,
    indent: indentAt(text, start),
  }
}

/** Without the comments that follow, which the parser counts as part of a block. */
function endOf(node: unknown): number {
  if (isSeq(node) && !node.flow) return endOf(node.items.at(-1))
  if (isMap(node) && !node.flow) return endOf(node.items.at(-1)?.value)
  return (isNode(node) && node.range?.[1]) || 0
}

/** Prettier's. It leaves a list on one line only if it fits. */
const LINE_WIDTH = 80

export function toYaml(data: unknown, indent = 0): string {
  const document = new Document(data, { aliasDuplicateObjects: false })
  visit(document, {
    Pair(_, { key, value }, ancestors) {
      if (!isSeq(value) || !value.items.every(isScalar)) return
      const line = `${key}: [${value.items.map((item) => JSON.stringify(item)).join(', ')}]`
      value.flow = indent + 2 * ancestors.length + line.length <= LINE_WIDTH
    },
  })
  return document.toString({ lineWidth: 0, flowCollectionPadding: false })
}
