import type * as Pg from 'libpg-query'
import type { Findings } from '../common/findings.js'
import { words } from '../common/walk.js'
import { nameOf, stringsOf, tableOf } from './names.js'

/** They change only the tables that they name. */
const ON_NAMED_TABLES = words(`
  CreateStmt CreateTableAsStmt ViewStmt IndexStmt AlterTableStmt CreateSeqStmt AlterSeqStmt RefreshMatViewStmt
  RenameStmt AlterObjectSchemaStmt VacuumStmt ClusterStmt ReindexStmt CreatePolicyStmt AlterPolicyStmt`)
/** They need only what the query in them needs. A cursor was judged when it was declared. */
const FREE = words('DeclareCursorStmt FetchStmt ClosePortalStmt PrepareStmt DeallocateStmt')
const STORED_CODE = words('DoStmt CallStmt ExecuteStmt')
const TABLE_LIKE = /^OBJECT_(?:TABLE|VIEW|MATVIEW|FOREIGN_TABLE|SEQUENCE)$/
const ACCESS_SHARE_LOCK = 1

/**
 * Judges a statement that is no query and changes no rows. Gives what the tables named inside it need,
 * or nothing if they are dealt with. Whatever has no case here is administration of the server.
 */
export function utilityNeeds(node: Pg.Node, found: Findings): 'read' | 'admin' | undefined {
  const [[type, body]] = Object.entries(node) as [[string, object]]
  if (FREE.has(type)) return 'read'
  if (STORED_CODE.has(type)) found.storedCode()
  else if ('CopyStmt' in node) return copy(node.CopyStmt, found)
  else if ('TransactionStmt' in node) transaction(node.TransactionStmt, found)
  else if ('VariableShowStmt' in node) found.table('read', nameOf(['pg_settings']))
  else if ('LockStmt' in node) return node.LockStmt.mode === ACCESS_SHARE_LOCK ? 'read' : lock(node.LockStmt, found)
  else if ('VariableSetStmt' in node && node.VariableSetStmt.name === 'TRANSACTION')
    modes(node.VariableSetStmt.args, found)
  else if ('TruncateStmt' in node) return truncate(node.TruncateStmt, found)
  else if ('DropStmt' in node) drop(node.DropStmt, found)
  else if ('CommentStmt' in node) comment(node.CommentStmt, found)
  else if (ON_NAMED_TABLES.has(type) && namesTable(body)) return alter(node, found)
  else found.everyTable('admin')
  return 'read'
}

const namesTable = (body: object): boolean =>
  ['relation', 'rels', 'into', 'view', 'sequence', 'table'].some((key) => key in body)

const relationsOf = (nodes: readonly Pg.Node[] = []): Pg.RangeVar[] =>
  nodes.flatMap((node) => ('RangeVar' in node ? [node.RangeVar] : []))

const partsOf = (node: Pg.Node | undefined): string[] => stringsOf(node && 'List' in node ? node.List.items : [])

/** A table's new name needs what its old one does. */
function alter(node: Pg.Node, found: Findings): 'admin' {
  if ('RenameStmt' in node && TABLE_LIKE.test(node.RenameStmt.renameType ?? '')) {
    found.table('admin', nameOf([node.RenameStmt.relation?.schemaname, node.RenameStmt.newname]))
  } else if ('AlterObjectSchemaStmt' in node) {
    found.table('admin', nameOf([node.AlterObjectSchemaStmt.newschema, node.AlterObjectSchemaStmt.relation?.relname]))
  } else if ('AlterTableStmt' in node) {
    const commands = node.AlterTableStmt.cmds ?? []
    if (commands.some((command) => 'AlterTableCmd' in command && cascades(command.AlterTableCmd)))
      found.everyTable('admin')
  }
  return 'admin'
}

/** CASCADE reaches tables that the statement does not name. */
const cascades = ({ behavior }: { behavior?: Pg.DropBehavior }): boolean => behavior === 'DROP_CASCADE'

function drop(statement: Pg.DropStmt, found: Findings): void {
  const onTables = TABLE_LIKE.test(statement.removeType ?? '')
  if (onTables) for (const object of statement.objects ?? []) found.table('admin', nameOf(partsOf(object)))
  if (!onTables || cascades(statement)) found.everyTable('admin')
}

function truncate(statement: Pg.TruncateStmt, found: Findings): undefined {
  for (const relation of relationsOf(statement.relations)) found.truncates(tableOf(relation))
  if (cascades(statement)) for (const scope of ['admin', 'write'] as const) found.everyTable(scope)
}

function comment({ objtype = 'OBJECT_DATABASE', object }: Pg.CommentStmt, found: Findings): void {
  if (objtype === 'OBJECT_COLUMN') found.table('admin', nameOf(partsOf(object).slice(0, -1)))
  else if (TABLE_LIKE.test(objtype)) found.table('admin', nameOf(partsOf(object)))
  else found.everyTable('admin')
}

function lock({ relations }: Pg.LockStmt, found: Findings): undefined {
  for (const relation of relationsOf(relations)) found.table('write', tableOf(relation))
}

function copy(
  { relation, is_from, is_program, filename, whereClause }: Pg.CopyStmt,
  found: Findings,
): 'read' | undefined {
  if (is_program) found.program()
  else if (filename !== undefined) found.file(is_from ? 'read' : 'write', filename)
  if (!is_from || !relation) return 'read'
  found.table('write', tableOf(relation))
  return whereClause ? 'read' : undefined
}

function transaction({ kind = 'TRANS_STMT_PREPARE', options }: Pg.TransactionStmt, found: Findings): void {
  if (kind.includes('PREPARE')) found.everyTable('admin')
  modes(options, found)
}

/** READ WRITE would undo a server's read-only default. */
function modes(options: readonly Pg.Node[] | undefined, found: Findings): void {
  for (const option of options ?? []) {
    const { defname, arg } = 'DefElem' in option ? option.DefElem : {}
    if (defname === 'transaction_read_only' && arg && 'A_Const' in arg && !arg.A_Const.ival?.ival)
      found.opensForWriting()
  }
}
