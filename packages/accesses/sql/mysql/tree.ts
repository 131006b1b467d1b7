import type { Findings, TableName } from '../common/findings.js'
import { type Branch, cteScopes, type IsCte, NO_CTES, walk, words } from '../common/walk.js'
import { READING_FUNCTIONS } from './builtins.js'

/** Where needs go, and what the placeholders of the lexer stand for. */
export interface Source {
  readonly found: Findings
  readonly texts: string[]
}

interface Context extends Source {
  readonly isCte: IsCte
  /** Under EXPLAIN without ANALYZE, which shows a plan and runs nothing. */
  readonly planOnly: boolean
  /** Whether the table with this alias, in lower case, has its rows locked or changed. */
  readonly isWritten?: ((alias: string) => boolean) | undefined
}

// The package's own types do not match what it returns. These are the parts that are read here.
type Ident = { value: string; quote_style?: string | null }
type Name = { Identifier: Ident }[]
type Table = { name: Name; alias?: { name: Ident } | null; args?: unknown }
type From = { relation: { Table?: Table }; joins: unknown[] }
type Query = {
  with?: { recursive: boolean; cte_tables: { alias: { name: Ident } }[] } | null
  locks: unknown[]
}
type Change = {
  table?: { TableName?: Name } & Partial<From>
  assignments?: { target: { ColumnName?: Name } }[]
  tables?: Name[]
  from?: { WithFromKeyword?: From[] } | null
  using?: From[] | null
  on?: unknown
  returning?: unknown
}
type Definition = {
  name?: Name
  table_name?: Name
  table?: Name | null
  names?: Name[]
  object_type?: string
  table_names?: { name: Name }[]
}
type Branches = Branch<Context>[] | undefined

/** As a bare name, one of these shows that the parser has lost its place. */
const RESERVED = words('select from join straight_join table into union where for lock update set using on')
const PLAIN_SOURCES = words('Table Derived NestedJoin JsonTable')

export function treeNeeds(statement: object, source: Source, planOnly: boolean): void {
  const context: Context = { ...source, isCte: NO_CTES, planOnly }
  const [type = '', body] = Object.entries(statement)[0] ?? []
  if (!/^(?:Query|Insert|Update|Delete)$/.test(type)) definition(type, body, context)
  walk(statement, context, visit)
}

function visit(node: object, context: Context, key: string): Branches {
  const { found } = context
  if ('locks' in node) return query(node as Query, key === 'Query' ? context : { ...context, isWritten: undefined })
  if (key === 'Insert' && 'table' in node) return insert(node as Change, context)
  if (key === 'Update' && 'table' in node) return update(node as Change, context)
  if (key === 'Delete' && 'from' in node) return remove(node as Change, context)
  if (key === 'Table') source(node as Table, context)
  else if (key === 'Function') call((node as Table).name, context)
  else if (key === 'relation' && !PLAIN_SOURCES.has(Object.keys(node)[0] ?? '')) found.unparsed('MySQL')
  else if (key === 'into' && !intoVariables(node)) found.unparsed('MySQL')
  else if (key === 'ForeignKey') found.table('admin', nameOf((node as { foreign_table: Name }).foreign_table, context))
  else if (key === 'like') found.table('read', nameOf((Object.values(node)[0] as Table).name, context))
  else if (key === 'RenameTable') renamed(node, context)
  else if (key === 'NamedParenthesizedList' && (node as { values: unknown[] }).values.length > 0)
    found.everyTable('admin')
  else if (isReservedName(node)) {
    found.unparsed('MySQL')
  }
  return undefined
}

/** The tree also keeps some tokens, which look like names but have a `keyword`. */
const isReservedName = (node: object): boolean =>
  'quote_style' in node &&
  !node.quote_style &&
  !('keyword' in node) &&
  RESERVED.has((node as Ident).value.toLowerCase())

const intoVariables = (into: object): boolean =>
  (into as { targets?: Partial<Name[0]>[] }).targets?.every((target) => target.Identifier?.value === '@v') === true

/** A common table expression sees those before it, and itself only with RECURSIVE. */
function query({ with: clause, locks, ...rest }: Query, outer: Context): Branches {
  const context = { ...outer, isWritten: undefined }
  const ctes = clause?.cte_tables ?? []
  const scopeOf = cteScopes(
    ctes.map((cte) => textOf(cte.alias.name, outer)),
    outer.isCte,
  )
  const branches = ctes.map((cte, place): Branch<Context> => {
    return [cte, { ...context, isCte: scopeOf(clause?.recursive ? place + 1 : place) }]
  })
  const isWritten = locks.length > 0 ? () => true : outer.isWritten
  return [...branches, [rest, { ...context, isCte: scopeOf(ctes.length), isWritten }]]
}

function source({ name = [], alias, args }: Table, context: Context): void {
  const { found, isCte, isWritten, planOnly } = context
  if (args) found.unparsed('MySQL')
  const table = nameOf(name, context)
  if (table.schema === undefined && isCte(table.table)) return
  if (name.length === 1 && /^dual$/i.test(name[0]?.Identifier.value ?? '')) return
  found.table('read', table)
  if (!planOnly && isWritten?.((alias ? textOf(alias.name, context) : table.table).toLowerCase())) {
    found.table('write', table)
  }
}

function insert({ table, ...rest }: Change, context: Context): Branches {
  target(table?.TableName ?? [], rest, Boolean(rest.on), context)
  return [[rest, context]]
}

function update({ table, ...rest }: Change, context: Context): Branches {
  const only = table && onlyTable([table as From])
  if (only) target(only, rest, true, context)
  // A column without its table may be in any of them.
  const owners = (rest.assignments ?? []).map(({ target }) => target.ColumnName?.at(-2)?.Identifier)
  return [
    [only ? undefined : table, changing(owners, context)],
    [rest, context],
  ]
}

function remove({ from, using, tables = [], ...rest }: Change, context: Context): Branches {
  const listed = from?.WithFromKeyword ?? []
  const only = !using && tables.length === 0 ? onlyTable(listed) : undefined
  if (only) target(only, rest, true, context)
  const names = using ? listed.map((item) => item.relation.Table?.name) : tables
  const owners = names.length > 0 ? names.map((name) => name?.at(-1)?.Identifier) : [undefined]
  return [
    [only ? undefined : (using ?? from), changing(owners, context)],
    [rest, context],
  ]
}

const onlyTable = ([first, ...others]: readonly From[]): Name | undefined =>
  others.length === 0 && first?.joins.length === 0 ? first.relation.Table?.name : undefined

/** The context for the joined tables of a statement that changes those with these aliases. */
function changing(owners: readonly (Ident | undefined)[], context: Context): Context {
  const aliases = new Set(owners.map((owner) => owner && textOf(owner, context).toLowerCase()))
  return { ...context, isWritten: (alias) => aliases.has(undefined) || aliases.has(alias) }
}

function target(name: Name, { returning }: Change, choosesRows: boolean, context: Context): void {
  const { found, planOnly } = context
  found.target(nameOf(name, context), { planOnly, returns: Boolean(returning), choosesRows })
}

/** Whatever has no case here is administration of the server. */
function definition(type: string, body: unknown, context: Context): void {
  const { found } = context
  const { name, table_name, table, names = [], object_type = '', table_names = [] } = (body ?? {}) as Definition
  const administers = (names: readonly (Name | null | undefined)[]): void => {
    for (const each of names) found.table('admin', nameOf(each ?? [], context))
  }
  if (/^(?:Create|Alter)(?:Table|View)$/.test(type)) administers([name])
  else if (type === 'CreateIndex') administers([table_name])
  else if (type === 'Drop' && /^(?:Table|View|Index)$/.test(object_type)) administers(table ? [table] : names)
  else if (type === 'Truncate') for (const each of table_names) found.truncates(nameOf(each.name, context))
  else if (type === 'Set' && setsOnlyUserVariables(body)) return
  else if (type !== 'RenameTable') found.everyTable('admin')
}

function setsOnlyUserVariables(body: unknown): boolean {
  type Assignment = { scope?: unknown; variable?: Name; name?: Name }
  const { SingleAssignment: one, MultipleAssignments: many } = body as {
    SingleAssignment?: Assignment & { values: unknown[] }
    MultipleAssignments?: { assignments: Assignment[] }
  }
  const assignments = one?.values.length === 1 ? [one] : (many?.assignments ?? [{}])
  return assignments.every(
    ({ scope, variable, name }: Assignment) => !scope && (variable ?? name)?.[0]?.Identifier.value === '@v',
  )
}

/** Both RENAME TABLE and ALTER TABLE … RENAME. */
function renamed(node: object, context: Context): void {
  const { old_name, new_name, table_name } = node as {
    old_name?: Name
    new_name?: Name
    table_name?: Record<string, Name>
  }
  for (const name of [old_name, new_name, ...Object.values(table_name ?? {})]) {
    if (name) context.found.table('admin', nameOf(name, context))
  }
}

function call(name: Name, context: Context): void {
  const text = name.map((part) => textOf(part.Identifier, context)).join('.')
  const bare = text.toLowerCase()
  // The file of an unquoted LOAD_FILE was found among the tokens.
  if (bare === 'load_file') {
    if (name[0]?.Identifier.quote_style) context.found.file('read', undefined)
  } else if (!READING_FUNCTIONS.has(bare)) context.found.unknownFunction(text)
}

/** Under ANSI_QUOTES a string in a name's place is that name, so both kinds of placeholder are looked up. */
const textOf = ({ value, quote_style }: Ident, { texts }: Source): string =>
  quote_style ? (texts[Number(value)] ?? '') : value

function nameOf(name: Name, source: Source): TableName {
  if (name.length === 0 || name.length > 2) source.found.unparsed('MySQL')
  const parts = name.map((part) => textOf(part.Identifier, source))
  const schema = parts.at(-2)
  const table = parts.at(-1) ?? ''
  // Other names keep their case, which matters to a server on Linux.
  return schema?.toLowerCase() === 'information_schema'
    ? { schema: 'information_schema', table: table.toLowerCase() }
    : { schema, table }
}
