import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { loadSqlite } from '../../../store/sqlite.js'
import { sqlNeeds } from '../index.js'

const { constants, DatabaseSync } = loadSqlite()

const TABLES = ['a', 'b', 'c']

const text = (parts, ...holes) =>
  fc.tuple(...holes).map((values) => parts.map((part, place) => part + (values[place] ?? '')).join(''))
const name = fc.constantFrom('a', 'b', 'c', 'A', '"b"', '[c]', '`a`', "'b'")
const table = fc.oneof(name, text`main.${name}`)
const gap = fc.constantFrom(' ', '/* ; DELETE FROM a /* */', "-- it's\n", '/**/')
const data = fc.constantFrom('1', "'\\'", "'; DELETE FROM a; --'", "x'00'", "'it''s'", 'abs(-1)')

const { script } = fc.letrec((tie) => {
  const nested = (...options) => fc.oneof({ maxDepth: 3, depthIdentifier: 'sql' }, ...options)
  const [value, source, select, query, change] = ['value', 'source', 'select', 'query', 'change'].map(tie)
  const cte = fc.oneof(text`${name}(x) AS (${query})`, text`${name}(x) AS (${query}), ${name}(x) AS (${query})`)
  const withClause = text`WITH ${fc.constantFrom('', 'RECURSIVE ')}${cte} `
  const statement = fc.oneof(query, query, query, change, text`${withClause}${change}`, text`EXPLAIN ${query}`)
  return {
    value: nested(data, text`(${query})`, text`1 IN ${table}`, text`coalesce(${value}, ${value})`),
    source: nested(table, text`(${query})`, text`${source}, ${source}`, text`${source} JOIN ${source} ON ${value}`),
    select: nested(text`SELECT 1 FROM${gap}${table}`, text`SELECT ${value} FROM ${source}${gap}WHERE ${value}`),
    query: nested(select, text`${withClause}${select}`, text`${select} UNION ${select}`, text`VALUES (${value})`),
    change: fc.oneof(
      text`INSERT INTO ${table} ${query}`,
      text`REPLACE INTO ${table} VALUES (${value}) RETURNING ${value}`,
      text`INSERT INTO ${table} VALUES (1) ON CONFLICT DO UPDATE SET x = ${value}`,
      text`UPDATE ${table} SET x = ${value} FROM ${source} RETURNING ${value}`,
      text`DELETE FROM ${table} WHERE ${value} RETURNING ${value}`,
    ),
    script: fc.oneof(statement, text`${statement};${gap}${statement}`),
  }
})

/** The tables whose pages the first statement's compiled program opens. */
function tablesOpened(db, sql) {
  const roots = new Map(db.prepare('SELECT rootpage, tbl_name FROM sqlite_master').all().map(Object.values))
  const opens = db.prepare(`EXPLAIN ${sql}`).all()
  return opens.filter(({ opcode }) => opcode === 'OpenRead').flatMap(({ p2 }) => roots.get(p2) ?? [])
}

function readOnlyDatabase() {
  const folder = mkdtempSync(join(tmpdir(), 'capchain-sql-'))
  const writable = new DatabaseSync(join(folder, 'db'))
  for (const each of TABLES) writable.exec(`CREATE TABLE ${each} (x UNIQUE); INSERT INTO ${each} VALUES (1)`)
  writable.close()
  const db = new DatabaseSync(join(folder, 'db'), { readOnly: true })
  onTestFinished(() => {
    db.close()
    rmSync(folder, { recursive: true })
  })
  return db
}

test('what is judged read-only runs on a read-only connection, and every table that SQLite touches was reported', async () => {
  const db = readOnlyDatabase()
  const seen = { ran: 0, refused: 0, tables: 0 }

  await fc.assert(
    fc.asyncProperty(script, async (sql) => {
      const touched = []
      db.setAuthorizer((action, first, column, database) => {
        // A common table expression is reported like a table, but in no database.
        if (action === constants.SQLITE_READ && (database || column)) touched.push(`read table:${first.toLowerCase()}`)
        const writes = [constants.SQLITE_INSERT, constants.SQLITE_UPDATE, constants.SQLITE_DELETE].includes(action)
        if (writes) touched.push(`write table:${first}`)
        return constants.SQLITE_OK
      })
      let failure = ''
      try {
        db.exec(sql)
      } catch (error) {
        failure = error.message
      }
      db.setAuthorizer(null)
      const refused = failure.includes('readonly')
      if (failure && !refused) return

      const needs = await sqlNeeds(sql, 'sqlite')
      // SQLite stopped at the write, so it never saw whether the next statement parses.
      if (refused && needs[0]?.need === 'unknown') return
      if (!refused) expect(needs.filter((need) => need.scope !== 'read')).toEqual([])
      else expect(needs.some((need) => need.scope === 'write')).toBe(true)
      if (!sql.startsWith('EXPLAIN') && !refused)
        touched.push(...tablesOpened(db, sql).map((each) => `read table:${each}`))
      expect(needs.map((need) => `${need.scope} ${need.resource}`)).toEqual(expect.arrayContaining(touched))
      seen[refused ? 'refused' : 'ran']++
      seen.tables += touched.length
    }),
    { numRuns: 1500 },
  )
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(200)
})
