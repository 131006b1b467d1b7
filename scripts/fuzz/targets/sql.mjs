// SQL in tool calls. The input's first letter chooses the dialect.
import { sqlNeeds } from '../../../dist/lib/accesses/sql/index.js'
import { assertSoundNeeds } from '../expect.mjs'

const DIALECTS = new Map(['postgres', 'mysql', 'sqlite'].map((dialect) => [dialect[0], dialect]))

export const seeds = [
  'WITH a AS (SELECT x FROM s.t) SELECT count(*) FROM a JOIN u ON u.x = a.x',
  "INSERT INTO t (a) SELECT 'x' FROM u; DELETE FROM v WHERE a IN (SELECT b FROM w)",
  'UPDATE t SET a = (SELECT max(b) FROM u) /* c */ -- d',
  'CREATE TABLE t (a int); EXPLAIN SELECT 1 FROM t',
].flatMap((sql) => [...DIALECTS.keys()].map((letter) => letter + sql))
export const words = [
  ...'"\'`();,.*@\\[] ',
  '/*!',
  '--',
  '$$',
  '""',
  ' INTO ',
  ' AS ',
  ' UNION SELECT ',
  ' FOR UPDATE',
  ' FROM ',
]

export async function check(input) {
  if (!DIALECTS.has(input[0])) return false
  const needs = await sqlNeeds(input.slice(1), DIALECTS.get(input[0]))
  assertSoundNeeds(needs)
  return needs.some(({ need }) => need === 'resource')
}
