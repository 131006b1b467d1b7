import { type AstNode, type Expr, type QualifiedName, withOptions } from 'sqlite3-parser'
import type { Findings, TableName } from '../common/findings.js'
import { type Branch, cteScopes, type IsCte, NO_CTES, walk } from '../common/walk.js'
import { PRAGMAS_ON_A_TABLE, PRAGMAS_THAT_LIST, PRAGMAS_THAT_REPORT, READING_FUNCTIONS } from './builtins.js'

interface Context {
  readonly found: Findings
  readonly isCte: IsCte
  /** Under EXPLAIN, which shows a plan and runs nothing. */
  readonly planOnly: boolean
}

const SCHEMA_TABLE: TableName = { table: 'sqlite_master' }

export function analyse(sql: string, found: Findings): void {
  const result = withOptions({ digitSeparator: '_' }).parse(sql)
  if (result.status === 'ok') walk<Context>(result.root, { found, isCte: NO_CTES, planOnly: false }, visit)
  else found.unparsed('SQLite', `on line ${result.errors[0]?.span.line}`)
}

function visit(tree: object, context: Context): Branch<Context>[] | undefined {
  const node = tree as AstNode
  if (node.type === 'ExplainStmt') return [[node.stmt, { ...context, planOnly: true }]]
  if ('with' in node && node.with) {
    // In SQLite every name of a WITH clause is visible in all of it, with or without RECURSIVE.
    const names = node.with.ctes.map((cte) => fold(cte.tblName.text))
    const isCte = cteScopes(names, context.isCte)(names.length)
    return [[[node.with, { ...node, with: undefined }], { ...context, isCte }]]
  }
  if (node.type?.endsWith('Stmt')) statement(node, context)
  else clause(node, context)
  return undefined
}

function statement(node: AstNode, { found, planOnly }: Context): void {
  const administers = (name: TableName): void => found.table(planOnly ? 'read' : 'admin', name)
  switch (node.type) {
    case 'SelectStmt':
    case 'CommitStmt':
    case 'RollbackStmt':
    case 'SavepointStmt':
    case 'ReleaseStmt':
      break
    case 'BeginStmt':
      if (node.tx && node.tx !== 'Deferred') found.opensForWriting()
      break
    case 'InsertStmt':
    case 'UpdateStmt':
    case 'DeleteStmt': {
      const choosesRows = node.type !== 'InsertStmt' || Boolean('upsert' in node.body && node.body.upsert)
      found.target(nameOf(node.tblName), { planOnly, returns: Boolean(node.returning), choosesRows })
      break
    }
    case 'AlterTableStmt':
      if (node.body.type === 'RenameToAlterTableBody') administers(nameOf({ ...node.tblName, objName: node.body.name }))
      administers(nameOf(node.tblName))
      break
    case 'CreateTableStmt':
    case 'DropTableStmt':
      administers(nameOf(node.tblName))
      break
    case 'CreateViewStmt':
    case 'DropViewStmt':
      administers(nameOf(node.viewName))
      break
    case 'CreateIndexStmt':
      administers(nameOf({ ...node.idxName, objName: node.tblName }))
      break
    case 'PragmaStmt':
      pragma(node.name, node.body && [node.body.value], found)
      break
    case 'AttachStmt':
      if (textOf(node.expr) === ':memory:') found.everyTable('admin')
      else for (const scope of ['read', 'write'] as const) found.file(scope, pathOf(node.expr))
      break
    case 'VacuumStmt':
      found.everyTable('admin')
      if (!node.into) break
      found.everyTable('read')
      found.file('write', pathOf(node.into))
      break
    case 'CreateVirtualTableStmt':
      // Its module may be pointed at any other table.
      found.everyTable('admin')
      found.everyTable('read')
      break
    default:
      found.everyTable('admin')
  }
}

function clause(node: AstNode, context: Context): void {
  const { found } = context
  switch (node.type) {
    case 'TableSelectTable':
      source(node.tblName, undefined, context)
      break
    case 'TableCallSelectTable':
      source(node.tblName, node.args ?? [], context)
      break
    case 'InTableExpr':
      source(node.rhs, node.args, context)
      break
    case 'FunctionCallExpr':
    case 'FunctionCallStarExpr':
      call(fold(node.name.name), 'args' in node ? node.args : undefined, found)
      break
    case 'ForeignKeyClause':
      found.table('admin', { table: fold(node.tblName.text) })
      break
    case 'InsertTriggerCmd':
    case 'UpdateTriggerCmd':
    case 'DeleteTriggerCmd':
      found.changesRows(nameOf(node.tblName))
  }
}

/** What a query takes rows from. With arguments it is a built-in function or a virtual table, such as a text index. */
function source(qualified: QualifiedName, args: readonly Expr[] | undefined, { found, isCte }: Context): void {
  const name = nameOf(qualified)
  if (!qualified.dbName && isCte(fold(qualified.objName.text))) return
  if (args && /^(?:jsonb?_(?:each|tree)|generate_series)$/.test(name.table)) return
  if (name.table === 'fsdir' || name.table === 'zipfile') found.file('read', undefined)
  const pragmaName = /^pragma_(.+)/.exec(name.table)?.[1]
  if (pragmaName === 'optimize') found.everyTable('admin')
  if (pragmaName && PRAGMAS_ON_A_TABLE.has(pragmaName)) describes(name.schema, args?.[0], found)
  // A real table may bear a pragma's name, and then wins.
  found.table('read', name, pragmaName !== undefined && args !== undefined && PRAGMAS_ON_A_TABLE.has(pragmaName))
}

function pragma(qualified: QualifiedName, args: readonly Expr[] | undefined, found: Findings): void {
  const { schema, table: name } = nameOf(qualified)
  if (PRAGMAS_ON_A_TABLE.has(name)) describes(schema, args?.[0], found)
  else if (PRAGMAS_THAT_LIST.has(name) || (!args && PRAGMAS_THAT_REPORT.has(name))) found.table('read', SCHEMA_TABLE)
  else found.everyTable('admin')
}

function describes(schema: string | undefined, argument: Expr | undefined, found: Findings): void {
  const table = argument && textOf(argument)
  found.table('read', table === undefined ? SCHEMA_TABLE : { schema, table: fold(table) })
}

function call(name: string, args: readonly Expr[] | undefined, found: Findings): void {
  if (name === 'load_extension' || name === 'edit') found.program()
  else if (name === 'readfile' || name === 'writefile') {
    found.file(name === 'readfile' ? 'read' : 'write', args?.[0] && pathOf(args[0]))
  } else if (!READING_FUNCTIONS.has(name)) found.unknownFunction(name)
}

/** SQLite ignores the case of ASCII letters only. */
const fold = (name: string): string => name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase())

function nameOf({ dbName, objName }: QualifiedName): TableName {
  const schema = dbName && fold(dbName.text)
  const table = fold(objName.text)
  return { schema: schema === 'main' ? undefined : schema, table: table === 'sqlite_schema' ? 'sqlite_master' : table }
}

const pathOf = (expression: Expr): string | undefined =>
  expression.type === 'StringLiteral' ? expression.value : undefined

const textOf = (expression: Expr): string | undefined =>
  expression.type === 'NameExpr' ? expression.name.text : pathOf(expression)
