import type { TableName } from '../common/findings.js'
import type { Source } from './tree.js'

// Patterns here match a statement's tokens, each with a space before and after.
const WORD = '(?:\\w+|`\\d+`)'
const NAME = `${WORD}(?: \\. ${WORD})?`
const whole = (pattern: string): RegExp => new RegExp(`^ (?:${pattern}) $`, 'i')

const MODE = '(?:READ (?:ONLY|WRITE)|WITH CONSISTENT SNAPSHOT|ISOLATION LEVEL \\w+(?: \\w+)?)'
const TRANSACTION = whole(
  `(?:BEGIN|COMMIT|ROLLBACK)(?: WORK)?|(?:START|SET) TRANSACTION(?: ${MODE}(?: , ${MODE})*)?|` +
    `(?:SAVEPOINT|RELEASE SAVEPOINT|ROLLBACK(?: WORK)? TO(?: SAVEPOINT)?) ${WORD}|UNLOCK TABLES?`,
)
const DESCRIBE = whole(`(?:DESCRIBE|DESC|EXPLAIN) (?!(?:SELECT|TABLE|ANALYZE) )(${NAME})(?: ${WORD}| '\\d+')?`)
const EXPLAIN = /^ (?:DESCRIBE|DESC|EXPLAIN)( ANALYZE)?(?: EXTENDED| FORMAT = \S+)?(?= )/i
const SHOW_TABLE = new RegExp(
  `^ SHOW (?:CREATE (?:TABLE|VIEW)|(?:EXTENDED )?(?:FULL )?(?:COLUMNS|FIELDS|INDEX|INDEXES|KEYS) (?:FROM|IN)) (${NAME})(?: (?:FROM|IN) (${WORD}))? `,
  'i',
)
const SHOW = /^ SHOW (?:(?:FULL|EXTENDED|GLOBAL|SESSION) )*(\w+)(?: \( \* \))?[^()]*?(?: WHERE( .*)|(?: \( \))? )$/i
const MAINTENANCE = whole(`(ANALYZE|OPTIMIZE|REPAIR|CHECK|CHECKSUM) TABLES? (${NAME}(?: , ${NAME})*)`)
const SERVER =
  /^ (?:GRANT|REVOKE|FLUSH|KILL|RESET|PURGE|SHUTDOWN|USE|(?:CREATE|ALTER|DROP) (?:USER|ROLE|DATABASE|SCHEMA)) /i
const STORED_CODE = /^ (?:CALL|PREPARE|EXECUTE) /i
const FILE = / (?:(INTO (?:OUTFILE|DUMPFILE)|INFILE)(?: '(\d+)')?|LOAD_FILE \((?: '(\d+)' \))?)(?= )/gi

/**
 * Judges the commands of fixed form, most of which the parser lacks. What is left for the parser is in `rest`:
 * the statement under an EXPLAIN, the condition of a SHOW, or all of any other statement.
 */
export function commandNeeds(statement: string, source: Source): { rest: string; planOnly: boolean } {
  files(statement, source)
  const explain = DESCRIBE.test(statement) ? undefined : EXPLAIN.exec(statement)
  if (explain) return { rest: statement.slice(explain[0].length), planOnly: !explain[1] }
  return { rest: command(statement, source), planOnly: false }
}

function command(statement: string, source: Source): string {
  const { found } = source
  const [, described, database] = DESCRIBE.exec(statement) ?? SHOW_TABLE.exec(statement) ?? []
  const [, subject, condition] = SHOW.exec(statement) ?? []
  const [, runMaintenance, tables] = MAINTENANCE.exec(statement) ?? []
  if (described) {
    found.table('read', nameOf(database ? `${database} . ${described.split(' . ').at(-1)}` : described, source))
  } else if (/^(?:BIN|RELAY)LOG$/i.test(subject ?? '')) found.everyTable('read')
  else if (subject) found.table('read', { schema: 'information_schema', table: subject.toLowerCase() })
  else if (runMaintenance && tables) {
    for (const table of tables.split(' , '))
      found.table(/^CHECK/i.test(runMaintenance) ? 'read' : 'admin', nameOf(table, source))
  } else if (TRANSACTION.test(statement)) {
    if (/ READ WRITE /i.test(statement)) found.opensForWriting()
  } else if (SERVER.test(statement)) found.everyTable('admin')
  else if (STORED_CODE.test(statement)) found.storedCode()
  else return statement
  if (!subject && /^ SHOW /i.test(statement)) found.unparsed('MySQL')
  return condition ? ` SELECT${condition}` : ''
}

/** Found among the tokens, so that rules on files hold even for a statement that does not parse. */
function files(statement: string, { found, texts }: Source): void {
  for (const [, phrase = '', named, argument] of statement.matchAll(FILE)) {
    found.file(/^INTO/i.test(phrase) ? 'write' : 'read', texts[Number(named ?? argument)])
  }
}

function nameOf(name: string, { texts }: Source): TableName {
  const parts = name.split(' . ').map((part) => (part[0] === '`' ? (texts[Number(part.slice(1, -1))] ?? '') : part))
  return { schema: parts.at(-2), table: parts.at(-1) ?? '' }
}
