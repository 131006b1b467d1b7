/** Looks in a table whose keys list names with spaces between. A process asks too seldom for an index to pay. */
export function entryFor<Entry>(table: Readonly<Record<string, Entry>>, name: string): Entry | undefined {
  const key = Object.keys(table).find((names) => names.includes(name) && names.split(' ').includes(name))
  return key === undefined ? undefined : table[key]
}
