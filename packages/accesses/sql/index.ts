import type { Need } from '../need.js'
import { Findings } from './common/findings.js'

type SqlDialect = 'postgres' | 'mysql' | 'sqlite'

const MAX_CHARACTERS = 262_144

const DIALECTS = {
  postgres: () => import('./postgres/statements.js'),
  mysql: () => import('./mysql/statements.js'),
  sqlite: () => import('./sqlite/statements.js'),
}

/** What running this text needs, for all of its statements. Only the parser of the dialect is loaded. */
export async function sqlNeeds(sql: string, dialect: SqlDialect): Promise<Need[]> {
  const found = new Findings()
  const text = sql.replace(/^\uFEFF/, '')
  if (text.length > MAX_CHARACTERS) {
    found.unknown(`what SQL of over ${MAX_CHARACTERS} characters does`, 'Send it in several calls.')
  } else if (/[\0\uFEFF]/.test(text)) {
    // Drivers differ on whether NUL ends the text, and SQLite reads a byte order mark as a space.
    found.unknown('what SQL with a NUL or a byte order mark inside it does', 'Remove that character.')
  } else if (text !== '') {
    await (await DIALECTS[dialect]()).analyse(text, found)
  }
  return found.needs()
}
