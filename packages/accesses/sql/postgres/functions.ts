import type * as Pg from 'libpg-query'
import type { Findings } from '../common/findings.js'
import { READING_FAMILIES, READING_FUNCTIONS } from './builtins.js'
import { literalOf, nameOf, stringsOf } from './names.js'

type Effect = (found: Findings, args: readonly Pg.Node[]) => void

/** Built-in functions, and those of the bundled extensions, that do more than compute a value. */
const EFFECTS: readonly (readonly [names: RegExp, effect: Effect])[] = [
  [/^(?:nextval|setval)$/, (found, [sequence]) => relation('write', sequence, found)],
  [/^table_to_xml/, (found, [table]) => relation('read', table, found)],
  [/^(?:schema|database)_to_xml/, (found) => found.everyTable('read')],
  [
    /^(?:pg_read_(?:binary_)?file|pg_stat_file|pg_ls_dir|lo_import)$/,
    (found, [path]) => found.file('read', literalOf(path)),
  ],
  [/^lo_export$/, (found, [, path]) => found.file('write', literalOf(path))],
  [/^pg_file_(?:write|unlink|rename|sync)$/, (found) => found.file('write', undefined)],
  [
    /^(?:(?:query|cursor)_to_xml\w*|ts_stat|ts_rewrite|dblink\w*|crosstab\d?|connectby)$/,
    (found) => found.storedCode(),
  ],
  [
    /^(?:set_config|setseed|lo_(?:creat|create|get|unlink)|txid_current|gin_clean_pending_list|brin_summarize_new_values)$/,
    (found) => found.everyTable('admin'),
  ],
  [
    /^pg_(?:(?:try_)?advisory|backup|cancel|create|drop|import|log|logical|notify|promote|reload|replication|rotate|sleep|start|stat_(?:statements_)?reset|stop|switch|terminate|wal_replay)(?:_|$)/,
    (found) => found.everyTable('admin'),
  ],
]

const effectOf = (name: string): Effect | undefined => EFFECTS.find(([names]) => names.test(name))?.[1]

/** A function that is not known to only read may be the user's own, and do anything. */
export function callNeeds({ funcname, args = [] }: Pg.FuncCall, found: Findings): void {
  const parts = stringsOf(funcname)
  const name = parts.at(-1) ?? ''
  const builtIn = parts.length === 1 || parts.at(-2) === 'pg_catalog'
  if (builtIn && (READING_FUNCTIONS.has(name) || READING_FAMILIES.test(name))) return
  const effect = builtIn && effectOf(name)
  if (effect) effect(found, args)
  else found.unknownFunction(parts.join('.'))
}

/** PostgreSQL reads `x.f` as `f(x)` when `x` has no such field. */
export function fieldNeeds(fields: readonly string[], found: Findings): void {
  for (const field of fields) effectOf(field)?.(found, [])
}

function relation(scope: 'read' | 'write', argument: Pg.Node | undefined, found: Findings): void {
  const text = literalOf(argument) ?? ''
  if (!/^(?:(?:[a-z_]\w{0,62}|"\w{1,63}")(?:\.(?!$)|$)){1,2}$/i.test(text)) found.everyTable(scope)
  else
    found.table(
      scope,
      nameOf(text.split('.').map((part) => (part[0] === '"' ? part.slice(1, -1) : part.toLowerCase()))),
    )
}
