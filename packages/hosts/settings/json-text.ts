// Edits JSON in place. Every byte outside the added or removed item stays, which jsonc-parser's own `modify` does not promise.
import { createScanner, type Node, parseTree } from 'jsonc-parser'

export type JsonPath = readonly (string | number)[]

/** Of two equal keys the last counts, as it does for the hosts. */
function nodeAt(text: string, path: JsonPath): Node | undefined {
  const child = (node: Node | undefined, step: string | number): Node | undefined =>
    typeof step === 'number'
      ? node?.children?.[step]
      : node?.children?.findLast(({ children }) => children?.[0]?.value === step)?.children?.[1]
  return path.reduce(child, parseTree(text))
}

const endOf = ({ offset, length }: Node): number => offset + length

const splice = (text: string, from: number, to: number, insert = ''): string =>
  text.slice(0, from) + insert + text.slice(to)

const indentAt = (text: string, offset: number): string =>
  /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', offset) + 1))?.[0] ?? ''

export const hasItem = (text: string, path: JsonPath): boolean => nodeAt(text, path) !== undefined

export const isEmptyAt = (text: string, path: JsonPath): boolean => {
  const node = nodeAt(text, path)
  return node?.children?.length === 0 && text.slice(node.offset + 1, endOf(node) - 1).trim() === ''
}

/** Adds to the end of the list at `path`, or with `key` to the object there, in the file's own layout. */
export function appendItem(text: string, path: JsonPath, value: unknown, key?: string): string {
  const container = nodeAt(text, path) as Node
  const newline = text.includes('\r\n') ? '\r\n' : '\n'
  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  '
  const outer = newline + indentAt(text, container.offset)
  const json = (key === undefined ? '' : `${JSON.stringify(key)}: `) + JSON.stringify(value, null, unit)
  const item = `\n${json}`.replaceAll('\n', outer + unit)
  const last = container.children?.at(-1)
  if (last) return splice(text, endOf(last), endOf(last), `,${item}`)
  const inside = container.offset + 1
  return isEmptyAt(text, path)
    ? splice(text, inside, endOf(container) - 1, item + outer)
    : splice(text, inside, inside, item)
}

export function replaceItem(text: string, path: JsonPath, value: string): string {
  const node = nodeAt(text, path) as Node
  return node.value === value ? text : splice(text, node.offset, endOf(node), JSON.stringify(value))
}

/** Takes out the item and one comma. Comments beside it stay. */
export function removeItem(text: string, path: JsonPath): string {
  const value = nodeAt(text, path) as Node
  const item = value.parent?.type === 'property' ? value.parent : value
  const container = item.parent as Node
  const siblings = container.children as Node[]
  const previous = siblings[siblings.indexOf(item) - 1]
  const gapStart = previous ? endOf(previous) : container.offset + 1
  const gap = text.slice(gapStart, item.offset)
  const rest = text.slice(endOf(item))
  const isAlone = siblings.length === 1
  const keptGap = previous ? withoutComma(gap) : gap
  const keptRest = previous || isAlone ? rest : withoutComma(rest)
  if (keptGap.trim() !== '') return text.slice(0, gapStart) + keptGap + keptRest
  return text.slice(0, gapStart) + (isAlone ? keptRest.trimStart() : keptRest)
}

/** The text starts with spaces and comments, and then has the comma. */
function withoutComma(text: string): string {
  const scanner = createScanner(text, true)
  scanner.scan()
  return splice(text, scanner.getTokenOffset(), scanner.getTokenOffset() + 1)
}
