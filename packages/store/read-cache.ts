/** Room for the records and grants of a few thousand agents. */
const MOST_ENTRIES = 10_000

/** A statement always takes the same number of parameters. */
const keyOf = (parameters: readonly unknown[]): unknown =>
  parameters.length < 2 ? parameters[0] : JSON.stringify(parameters)

/** What queries gave at one version of the store. */
export class ReadCache {
  /** By statement, then by parameters. */
  readonly #results = new Map<string, Map<unknown, readonly unknown[]>>()
  #entries = 0
  #version: unknown

  /** Forgets all, unless the store is still at the version that it was last told of. */
  keepIfAt(version: unknown): void {
    if (version !== this.#version) this.clear()
    this.#version = version
  }

  rows<Row>(sql: string, parameters: readonly unknown[], read: () => readonly Row[]): readonly Row[] {
    const known = this.#results.get(sql)?.get(keyOf(parameters))
    if (known) return known as readonly Row[]
    if (this.#entries++ >= MOST_ENTRIES) this.clear()
    return this.set(sql, parameters, read())
  }

  set<Row>(sql: string, parameters: readonly unknown[], rows: readonly Row[]): readonly Row[] {
    this.#results.set(sql, (this.#results.get(sql) ?? new Map()).set(keyOf(parameters), rows))
    return rows
  }

  clear(): void {
    this.#results.clear()
    this.#entries = 0
  }
}
