import { styleText } from 'node:util'
import type { Decision } from '../core/decision.js'
import { printable } from '../guard/display.js'
import type { Workspace } from '../guard/doors.js'
import { labelOf } from '../guard/operator.js'
import { explain } from '../hosts/common/reply.js'
import type { GlobalOptions } from './command.js'

type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan'

/** Makes text safe for a terminal, and colours it only on one. */
export function paint(style: Style, text: string): string {
  const coloured = process.stdout.isTTY && process.stdout.hasColors()
  return coloured ? styleText(style, printable(text)) : printable(text)
}

/** Prints the value for `--json`, and else the lines. Pass agents' text in those through `printable` or `paint`. */
export function print({ json }: GlobalOptions, value: unknown, lines: () => readonly string[]): void {
  const text = json ? JSON.stringify(value, null, 2) : lines().join('\n')
  if (text !== '') process.stdout.write(`${text}\n`)
}

/** As `print`, for lines with no colour: it makes each of them safe for a terminal. */
export function printPlain(options: GlobalOptions, value: unknown, lines: () => readonly string[]): void {
  print(options, value, () => lines().map(printable))
}

/** Exits with 0 for yes and 2 for no. The reason for a no goes to standard error, where hosts look for it. */
export function printDecision(options: GlobalOptions, decision: Decision, yes: () => readonly string[]): void {
  print(options, decision, () => (decision.authorized ? yes() : []))
  if (decision.authorized) return
  console.error(explain(decision))
  process.exitCode = 2
}

/** Columns as wide as their widest cell. Cells are made printable. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const safe = rows.map((row) => row.map(printable))
  const widths =
    safe[0]?.map((_, column) => safe.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0)) ?? []
  return safe.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  )
}

/** A node's first line gets its branch, and any further lines stand under that. */
export function drawTree<Node extends { readonly children: readonly Node[] }>(
  nodes: readonly Node[],
  linesOf: (node: Node) => readonly string[],
): string[] {
  return nodes.flatMap((node, index) => {
    const [branch, stem] = index === nodes.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  ']
    const [first, ...more] = linesOf(node)
    const under = more.map((line) => (node.children.length > 0 ? '│  ' : '   ') + line)
    return [branch + first, ...[...under, ...drawTree(node.children, linesOf)].map((line) => stem + line)]
  })
}

/** The agents as people know them, in the same order. */
export const labelsIn = ({ store }: Workspace, ids: readonly string[]): string[] =>
  ids.map((id) => labelOf(store.agents.get(id) ?? { id }))

export const shortId = (id: string): string => id.slice(0, 12)

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`
