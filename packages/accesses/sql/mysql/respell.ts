import { words } from '../common/walk.js'

/** Plain names in MySQL that the parser would take for another dialect's syntax. */
const FOREIGN_KEYWORDS = words(`
  anti asof cluster connect distribute exclude format full glob ilike match_condition match_recognize minus open
  operator output overlaps pivot prewhere sample semi settings similar sort start top unpivot`)

const SELECT_OPTIONS =
  'DISTINCTROW|HIGH_PRIORITY|STRAIGHT_JOIN|SQL_(?:SMALL_RESULT|BIG_RESULT|BUFFER_RESULT|NO_CACHE|CALC_FOUND_ROWS)'

/**
 * MySQL syntax that the parser lacks, and a form that it has. They apply to tokens joined by single spaces.
 * The meaning may change but the needs do not: no entry adds or removes a table, a subquery or a stored function.
 */
const RESPELLINGS: readonly (readonly [RegExp, string])[] = [
  [
    / TABLE (?<=(?:^|[()]| UNION| EXCEPT| INTERSECT| ALL| DISTINCT|^ (?:INSERT|REPLACE)(?: INTO)? [\w`]+) TABLE )/gi,
    ' SELECT * FROM ',
  ],
  [new RegExp(` SELECT(?: (?:ALL|DISTINCT|${SELECT_OPTIONS}))+(?= )`, 'gi'), ' SELECT'],
  [/ (UPDATE|DELETE|INSERT|REPLACE)(?: (?:LOW_PRIORITY|HIGH_PRIORITY|DELAYED|IGNORE))+(?= )/gi, ' $1'],
  [/ ,(?<=^ UPDATE(?: (?!SET )[\w`.,]+){1,40} ,)/gi, ' JOIN'],
  [/ INTO (?:OUTFILE|DUMPFILE) '\d+'(?: (?:FIELDS|COLUMNS|LINES|OPTIONALLY|\w+ BY '\d+'))*(?= )/gi, ''],
  [/ \. \*(?<=^ DELETE [^()]{1,200})/gi, ''],
  [/ \( 1 \)(?<= (?:KEY|INDEX)(?: [\w`]+){0,3} \((?: [\w`,]+){1,20} \( 1 \))/gi, ''],
  [/ MATCH (\( [\w`., ]{1,400} \)) AGAINST(?= \()/gi, ' COALESCE $1 ='],
  [/ (?:IN (?:BOOLEAN|NATURAL LANGUAGE) MODE|WITH QUERY EXPANSION)(?= )/gi, ''],
  [/ LOCK IN SHARE MODE(?= )/gi, ' FOR SHARE'],
  [/ (?:MOD(?! \()|SOUNDS LIKE|&&|:=)(?= )/gi, ' ='],
  [/ !(?= )/g, ' -'],
  [/ '\d+'(?: '\d+')+(?= )/g, " '0'"],
  [/ TRIM \( (?:BOTH|LEADING|TRAILING) FROM(?= )/gi, ' TRIM ('],
  [/ USING (?:utf|latin|ascii|binary)\w* \)/gi, ' USING utf8 )'],
  [/ CHAR (\( [\d' ,]{1,400}) USING utf8 \)/gi, ' CHAR $1 )'],
  [/ (CHAR(?: \( 1 \))?) (?:CHARACTER SET|CHARSET) \w+(?= )/gi, ' $1'],
  // Attributes of a column's type.
  [
    / ((?:N?(?:VAR)?CHAR|CHARACTER|VARYING|(?:TINY|MEDIUM|LONG)?TEXT)(?: \( 1 \))?)(?: (?:BINARY|ASCII|UNICODE|BYTE)(?! [(`'1]))+(?= )/gi,
    ' $1',
  ],
  [
    / (?:(?:UNSIGNED |SIGNED )?ZEROFILL(?: UNSIGNED)?)(?<=(?:\)|INT|INTEGER|DECIMAL|FLOAT|DOUBLE) [\w ]{8,17})(?= )/gi,
    '',
  ],
  [/ (?:YEAR|DAY|HOUR|MINUTE|SECOND)_(?:MONTH|HOUR|MINUTE|SECOND|MICROSECOND)(?= )/gi, ' DAY'],
  [
    / RETURNING (?:SIGNED|UNSIGNED|DECIMAL|CHAR|DOUBLE|FLOAT|DATE|DATETIME|TIME|JSON)(?: \( 1(?: , 1)? \))?(?= (?:\)|NULL|ERROR|DEFAULT))/gi,
    '',
  ],
  [/(?<= '\d+')(?: (?:NULL|ERROR|DEFAULT (?:1|'\d+')) ON (?:EMPTY|ERROR))+(?= \))/gi, ''],
]

export function respell(statement: string, texts: string[]): string {
  const quote = (word: string): string =>
    FOREIGN_KEYWORDS.has(word.toLowerCase()) ? `\`${texts.push(word) - 1}\`` : word
  return RESPELLINGS.reduce((text, [from, to]) => text.replace(from, to), statement.split(' ').map(quote).join(' '))
}

/**
 * At least twice the depth of the syntax tree. The parser limits nesting but not a chain such as `a OR b OR …`,
 * and one that overflows its stack leaves it broken for every later call.
 */
export function weightOf(tokens: readonly string[]): number {
  const fresh = () => ({ unions: 0, run: 0, inner: 0, heaviest: 0 })
  const outer: ReturnType<typeof fresh>[] = []
  let level = fresh()
  let most = 0
  for (const token of tokens) {
    const isUnion = /^(?:UNION|EXCEPT|INTERSECT)$/i.test(token)
    if (isUnion) level.unions += 2
    if (isUnion || token === ',') Object.assign(level, { run: 0, inner: 0 })
    else if (token === '(') {
      outer.push(level)
      level = fresh()
    } else if (token === ')') {
      const closed = level.heaviest + level.unions
      level = outer.pop() ?? level
      level.inner = Math.max(level.inner, closed)
      level.run += 2
    } else level.run++
    level.heaviest = Math.max(level.heaviest, level.run + level.inner)
    most = Math.max(most, level.heaviest + level.unions)
  }
  return most
}
