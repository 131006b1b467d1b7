import type * as Pg from 'libpg-query'
import { hasSqlDetails, parse } from 'libpg-query'
import type { Findings } from '../common/findings.js'
import { type Branch, cteScopes, type IsCte, NO_CTES, walk } from '../common/walk.js'
import { callNeeds, fieldNeeds } from './functions.js'
import { nameOf, stringsOf, tableOf } from './names.js'
import { utilityNeeds } from './utility.js'

interface Context {
  readonly found: Findings
  readonly isCte: IsCte
  /** What a table that is named here needs. */
  readonly scope: 'read' | 'admin'
  /** Under EXPLAIN without ANALYZE, which shows a plan and runs nothing. */
  readonly planOnly: boolean
  /** Whether FOR UPDATE or FOR SHARE locks the rows of the table with this alias. */
  readonly isLocked?: ((alias: string) => boolean) | undefined
}

type Branches = Branch<Context>[] | undefined
type Change = Pg.InsertStmt & Pg.UpdateStmt & Pg.DeleteStmt & Pg.MergeStmt

const CHANGES = ['InsertStmt', 'UpdateStmt', 'DeleteStmt', 'MergeStmt']

export async function analyse(sql: string, found: Findings): Promise<void> {
  let tree: Pg.ParseResult
  try {
    tree = await parse(sql)
  } catch (error) {
    if (!hasSqlDetails(error)) throw error
    found.unparsed('PostgreSQL', `near character ${(error.sqlDetails?.cursorPosition ?? 0) + 1}`)
    return
  }
  walk<Context>(tree.stmts, { found, isCte: NO_CTES, scope: 'read', planOnly: false }, visit)
}

/** A node is under the name of its type, except where its parent's field can only hold one type. */
function visit(node: object, context: Context, key: string): Branches {
  const { found } = context
  if ('relname' in node) source(node as Pg.RangeVar, context)
  else if (key === 'SelectStmt' || key === 'larg' || key === 'rarg') {
    // The sides of a join have the same keys as those of a union, but are wrapped in their types.
    return 'op' in node ? select(node as Pg.SelectStmt, context) : undefined
  } else if (CHANGES.includes(key)) return change(node as Change, key, context)
  else if (key === 'ExplainStmt') return explain(node as Pg.ExplainStmt, context)
  else if (key.endsWith('Stmt') && /^[A-Z]/.test(key)) {
    const scope = utilityNeeds({ [key]: node } as Pg.Node, found)
    return scope ? [[node, { ...context, scope }]] : []
  } else if (key === 'FuncCall') callNeeds(node as Pg.FuncCall, found)
  else if (key === 'ColumnRef') fieldNeeds(stringsOf((node as Pg.ColumnRef).fields).slice(1), found)
  else if (key === 'A_Indirection') fieldNeeds(stringsOf((node as Pg.A_Indirection).indirection), found)
  else if (key === 'TableLikeClause') return [[node, { ...context, scope: 'read' }]]
  else if (key === 'SubLink') return [[node, { ...context, isLocked: undefined }]]
  else if (key === 'RangeSubselect' && context.isLocked) {
    const locked = context.isLocked((node as Pg.RangeSubselect).alias?.aliasname ?? '')
    return [[node, { ...context, isLocked: () => locked }]]
  }
  return undefined
}

function source(relation: Pg.RangeVar, { found, isCte, scope, planOnly, isLocked }: Context): void {
  const { schemaname, relname = '', alias } = relation
  if (scope === 'read' && !schemaname && isCte(relname)) return
  const name = tableOf(relation)
  found.table(planOnly ? 'read' : scope, name)
  // The catalog is searched first for a bare `pg_` name, but a user's table may have one too.
  if (name.schema && !schemaname) found.table(scope, nameOf(['public', relname]), true)
  if (!planOnly && isLocked?.(alias?.aliasname ?? relname)) found.table('write', name)
}

function select({ withClause, intoClause, lockingClause, ...rest }: Pg.SelectStmt, outer: Context): Branches {
  const [context, ctes] = enter(withClause, outer)
  const locks = (lockingClause ?? []).flatMap((lock) => ('LockingClause' in lock ? [lock.LockingClause] : []))
  const named = new Set(
    locks.flatMap((lock) => lock.lockedRels ?? []).map((of) => 'RangeVar' in of && of.RangeVar.relname),
  )
  const locksAll = locks.some((lock) => !lock.lockedRels)
  const isLocked = (alias: string): boolean => locksAll || named.has(alias) || outer.isLocked?.(alias) === true
  return [...ctes, [intoClause, { ...context, scope: 'admin' }], [rest, { ...context, isLocked }]]
}

/** The target is always a table, even where a common table expression has its name. */
function change({ withClause, relation = {}, ...rest }: Change, type: string, outer: Context): Branches {
  const { found, planOnly } = outer
  const choosesRows = type !== 'InsertStmt' || Boolean(rest.onConflictClause?.targetList)
  found.target(tableOf(relation), { planOnly, returns: Boolean(rest.returningClause), choosesRows })
  const [context, ctes] = enter(withClause, outer)
  return [...ctes, [rest, context]]
}

/** Without RECURSIVE, a common table expression sees only those before it: its own name is still the table's. */
function enter(clause: Pg.WithClause | undefined, outer: Context): [Context, Branch<Context>[]] {
  const context: Context = { ...outer, scope: 'read', isLocked: undefined }
  if (!clause?.ctes) return [context, []]
  const names = clause.ctes.map((cte) => ('CommonTableExpr' in cte && cte.CommonTableExpr.ctename) || '')
  const scopeOf = cteScopes(names, outer.isCte)
  return [
    { ...context, isCte: scopeOf(names.length) },
    clause.ctes.map((cte, place) => [cte, { ...context, isCte: scopeOf(clause.recursive ? names.length : place) }]),
  ]
}

function explain({ query, options = [] }: Pg.ExplainStmt, context: Context): Branches {
  const runs = options.some((option) => {
    if (!('DefElem' in option) || option.DefElem.defname !== 'analyze') return false
    const [value = 'on'] = stringsOf(option.DefElem.arg && [option.DefElem.arg])
    return value !== 'false' && value !== 'off'
  })
  return [[query, { ...context, planOnly: !runs }]]
}
