import type * as Pg from 'libpg-query'
import type { TableName } from '../common/findings.js'

/** The parser has already folded, unescaped and shortened each identifier as the server would. */
export const stringsOf = (nodes: readonly Pg.Node[] = []): string[] =>
  nodes.flatMap((node) => ('String' in node ? [node.String.sval ?? ''] : []))

/** A third part can only be the current database, so it is dropped. */
export function nameOf(parts: readonly (string | undefined)[]): TableName {
  const table = parts.at(-1) ?? ''
  return { schema: parts.at(-2) ?? (table.startsWith('pg_') ? 'pg_catalog' : undefined), table }
}

export const tableOf = ({ schemaname, relname }: Pg.RangeVar): TableName => nameOf([schemaname, relname])

/** The value of a string constant, cast or not. */
export function literalOf(node: Pg.Node | undefined): string | undefined {
  const value = node && 'TypeCast' in node && isPlainCast(node.TypeCast) ? node.TypeCast.arg : node
  return value && 'A_Const' in value ? value.A_Const.sval?.sval : undefined
}

/** Other casts, such as to `char(4)`, change the text. */
const isPlainCast = ({ typeName }: Pg.TypeCast): boolean =>
  /^(?:text|regclass)$/.test(stringsOf(typeName?.names).join())
