import { expect, test } from 'vitest'
import { sqlNeeds } from '../../packages/accesses/sql/index.js'

/** Needs in short, sorted: `read a`, `(read a)` for one that can only be denied, `?table` for an unknown. */
export async function summary(sql, dialect) {
  const needs = await sqlNeeds(sql, dialect)
  if (needs.some((need) => need.need === 'unknown' && need.kind === 'table')) return '?table'
  const lines = needs.map((need) => {
    if (need.need === 'unknown') return `?${need.kind}`
    const line = `${need.scope} ${need.path ?? need.resource.replace('table:', '')}`
    return need.denyOnly ? `(${line})` : line
  })
  return [...new Set(lines)].sort().join(', ')
}

/** One test for each line of `SQL ==> summary`. `⏎` is a line break and `´` a backtick. */
export const casesFor = (dialect) => (table) => {
  const rows = table.raw[0].split('\n').filter((line) => line.trim() !== '')
  test.each(
    rows.map((row) =>
      row
        .replaceAll('´', '`')
        .split('==>')
        .map((part) => part.trim()),
    ),
  )('%s', async (sql, needs) => {
    expect(await summary(sql.replaceAll('⏎', '\n'), dialect)).toBe(needs)
  })
}
