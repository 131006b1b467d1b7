import { init, parse } from '@guanmingchiu/sqlparser-ts'
import { attempt } from '../../../core/errors.js'
import type { Findings } from '../common/findings.js'
import { commandNeeds } from './commands.js'
import { respell, weightOf } from './respell.js'
import { ESCAPE_MODES, lex } from './tokens.js'
import { type Source, treeNeeds } from './tree.js'

const MAX_WEIGHT = 800

export async function analyse(sql: string, found: Findings): Promise<void> {
  // Where a quote ends depends on the server's sql_mode, so the text needs what any of its readings needs.
  const modes = /\\['"]/.test(sql) ? ESCAPE_MODES : ESCAPE_MODES.slice(0, 1)
  for (const mode of modes) {
    const { statements, texts, stopped } = lex(sql, mode)
    if (stopped === 'unclear') {
      const advice = 'Remove /*! */ comments, quotes in hints and { } escapes, and put a space after each number.'
      found.unknown('how MySQL would split this text', advice)
    } else if (stopped && mode === ESCAPE_MODES[0]) found.unparsed('MySQL')
    for (const tokens of statements) await statement(tokens, { found, texts })
  }
}

async function statement(tokens: readonly string[], source: Source): Promise<void> {
  const { found, texts } = source
  if (weightOf(tokens) > MAX_WEIGHT) {
    found.unknown('what so long a chain of operators does', 'Use IN (…) for a list, or send it in parts.')
    return
  }
  const { rest, planOnly } = commandNeeds(` ${tokens.join(' ')} `, source)
  if (rest === '') return
  await init()
  const tree = parseWhole(respell(rest, texts))
  if (tree) treeNeeds(tree, source, planOnly)
  else found.unparsed('MySQL')
}

/** The parser stops without a word at a stray END, so a second statement shows that it read all of the first. */
function parseWhole(statement: string): object | undefined {
  const trees = attempt(() => parse(`${statement}; COMMIT`, 'mysql'))
  return trees?.length === 2 && typeof trees[0] === 'object' ? trees[0] : undefined
}
