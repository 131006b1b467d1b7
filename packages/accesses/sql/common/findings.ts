import type { Scope } from '../../../core/rules/rule.js'
import type { Need } from '../../need.js'

export interface TableName {
  readonly schema?: string | undefined
  readonly table: string
}

/** Their rows are accounts, settings or the schema itself, so writing them is administration. */
const CATALOG = /^(?:(?:pg_catalog|information_schema|mysql|performance_schema|sys)\.|(?:.*\.)?(?:pg|sqlite)_)/i
/** Their rows are pages or sampled values of other tables. */
const SHOWS_OTHER_TABLES =
  /(?:^|\.)(?:pg_stats(?:_ext\w*)?|pg_statistic(?:_ext_data)?|pg_toast_\d+|sqlite_(?:dbpage|dbdata|stat[34])|column_statistics|innodb_(?:ft_index_\w+|buffer_page\w*))$/i

/** A dot separates the schema and `*` is every table, so inside an identifier they are escaped. */
const escapePart = (part: string): string =>
  part.normalize().replace(/[%.*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`) || '%'

/** Gathers what statements need, each need once, in the same terms for every dialect. */
export class Findings {
  readonly #needs = new Map<string, Need>()
  #writes = false
  #opensForWriting = false

  table(scope: Scope, name: TableName, denyOnly = false): void {
    const parts = name.schema === undefined ? [name.table] : [name.schema, name.table]
    const text = parts.map(escapePart).join('.')
    // A rule for a table called "a.b" is typed `table:a.b`.
    const aliases = name.schema === undefined && /^[^.]+\.[^.]+$/.test(name.table) ? [`table:${name.table}`] : undefined
    this.#resource(scope, text, denyOnly, aliases)
    if (denyOnly) return
    if (scope === 'read' && SHOWS_OTHER_TABLES.test(text)) this.everyTable('read')
    if (scope === 'write' && CATALOG.test(text)) this.everyTable('admin')
  }

  /** The target of INSERT, UPDATE, DELETE or MERGE. A plan changes nothing, but reads it, as RETURNING does. */
  target(
    name: TableName,
    { planOnly, returns, choosesRows }: Record<'planOnly' | 'returns' | 'choosesRows', boolean>,
  ): void {
    if (planOnly || returns) this.table('read', name)
    if (planOnly) return
    if (choosesRows) this.changesRows(name)
    else this.table('write', name)
  }

  /** Changing chosen rows needs no grant to read, but its row counts and errors would reveal a denied table. */
  changesRows(name: TableName): void {
    this.table('write', name)
    this.table('read', name, true)
  }

  /** Emptying a table is administration that a deny on writing it must stop too. */
  truncates(name: TableName): void {
    this.table('admin', name)
    this.table('write', name, true)
  }

  /** With `admin`, this is the server itself: settings, accounts, routines and whole schemas. */
  everyTable(scope: Scope): void {
    this.#resource(scope, '*', false)
  }

  /** A transaction that asks to write. It needs nothing of its own beside a statement that does write. */
  opensForWriting(): void {
    this.#opensForWriting = true
  }

  /** The database may run on this machine, so rules on files hold for it too. */
  file(scope: Scope, path: string | undefined): void {
    this.everyTable('admin')
    const advice = 'Give its absolute path as a plain string.'
    if (path?.startsWith('/')) this.#add({ need: 'path', scope, path })
    else this.#add({ need: 'unknown', scope, kind: 'file', what: 'which file the database opens', advice })
  }

  program(): void {
    this.everyTable('admin')
    const advice = 'Run the program with a shell tool instead.'
    this.#add({ need: 'unknown', scope: 'execute', kind: 'cmd', what: 'what the database would run', advice })
  }

  unknown(what: string, advice: string): void {
    for (const scope of ['read', 'write', 'admin'] as const) {
      this.#add({ need: 'unknown', scope, kind: 'table', what, advice })
    }
  }

  /** A parser's own message quotes the text, which may hold secrets, so only the place is passed on. */
  unparsed(engine: string, place?: string): void {
    const advice = `Check the syntax${place ? ` ${place}` : ''}, or write it in a plainer form.`
    this.unknown(`what this does, as it does not parse as ${engine}`, advice)
  }

  unknownFunction(name: string): void {
    this.unknown(
      `what the function ${JSON.stringify(name.slice(0, 80))} does`,
      'Use built-in functions that only read.',
    )
  }

  storedCode(): void {
    this.unknown('what a procedure or a prepared statement does', 'Send the statements themselves.')
  }

  needs(): Need[] {
    if (this.#opensForWriting && !this.#writes) this.everyTable('write')
    return [...this.#needs.values()]
  }

  #resource(scope: Scope, name: string, denyOnly: boolean, aliases?: string[]): void {
    if (scope !== 'read') this.#writes = true
    const resource = `table:${name}`
    const key = `${scope} ${resource}`
    if (denyOnly && this.#needs.has(key)) return
    this.#needs.set(key, {
      need: 'resource',
      scope,
      resource,
      ...(aliases && { aliases }),
      ...(denyOnly && { denyOnly }),
    })
  }

  #add(need: Need): void {
    this.#needs.set(JSON.stringify(need), need)
  }
}
