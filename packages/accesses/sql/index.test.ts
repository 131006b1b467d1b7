import { describe, expect, test } from 'vitest'
import { summary } from '../../../test/support/sql.js'
import { sqlNeeds } from './index.js'

describe.each(['postgres', 'mysql', 'sqlite'])('%s', (dialect) => {
  test('a byte order mark, CRLF and empty text change nothing', async () => {
    expect(await summary('\uFEFF-- note\r\nSELECT 1\r\nFROM a;\r\n', dialect)).toBe('read a')
    for (const empty of ['', ' ', ';', '-- note']) expect(await sqlNeeds(empty, dialect)).toEqual([])
  })

  test.each(['SELECT 1\0; DROP TABLE a', 'SELECT * FROM \uFEFFa', `SELECT '${'x'.repeat(300_000)}'`])(
    'text that may be cut or skipped is unknown (%#)',
    async (sql) => expect(await summary(sql, dialect)).toBe('?table'),
  )

  test('what does not parse needs every right on every table, and is not echoed', async () => {
    const needs = await sqlNeeds("SELECT 1 AS a 'secret' secret", dialect)
    expect(needs).toMatchObject(['read', 'write', 'admin'].map((scope) => ({ need: 'unknown', scope, kind: 'table' })))
    expect(JSON.stringify(needs)).not.toContain('secret')
  })

  test.each([
    `SELECT ${'('.repeat(20_000)}1${')'.repeat(20_000)} FROM a`,
    `SELECT 1${'+1'.repeat(50_000)} FROM a`,
    `SELECT ${'- '.repeat(50_000)}1 FROM a`,
    `SELECT 1, 2 FROM a${' UNION SELECT 1, 2'.repeat(3000)}`,
    `SELECT ${'('.repeat(20)}1${`${'+1'.repeat(300)})`.repeat(20)} FROM a`,
  ])('depth hides no table and leaves the parser working (%#)', async (sql) => {
    expect(['read a', '?table']).toContain(await summary(sql, dialect))
    expect(await summary(`SELECT 1${'+1'.repeat(390)} FROM a`, dialect)).toBe('read a')
  })

  test('a long list is not deep', async () => {
    expect(await summary(`INSERT INTO a VALUES ${"(1, 'x'), ".repeat(3000)}(1, 'x')`, dialect)).toBe('write a')
  })
})
