import { invalidInput } from '../../errors.js'
import { globFromText, globToText, type Matcher, nameMatcher, sampleOfGlob } from '../../glob.js'
import type { Kind } from './kind.js'

const DEFAULT_SCHEMA = 'public'

const isTableName = (name: string): boolean => /^[^.]+(?:\.[^.]+)?$/.test(name)

function partsOf(name: string): [schema: string | undefined, table: string] {
  const dot = name.indexOf('.')
  return dot < 0 ? [undefined, name] : [name.slice(0, dot), name.slice(dot + 1)]
}

/** `table` or `schema.table`. As a name, `*` is the whole server and `schema.*` a whole schema. */
export const table: Kind = {
  everything: '*',

  patternOf(text) {
    if (!isTableName(text) || /["`]/.test(text)) {
      throw invalidInput(`"${text}" is not a table`, 'Write it without quotes, like table:orders or table:sales.*.')
    }
    return globFromText(text.normalize()).replace(/\*+/g, '*')
  },

  textOf: globToText,
  isPattern: isTableName,
  isCanonical: isTableName,

  matcher(pattern, reading) {
    if (pattern === '*' || pattern === '*.*') return () => true
    if (reading === 'broad') return broadMatcher(pattern.toLowerCase())
    // Engines fold unquoted names to lower case, so `Orders` in a rule may mean either.
    const spellings = [narrowMatcher(pattern), narrowMatcher(pattern.toLowerCase())]
    return (name) => name !== '*' && spellings.some((matches) => matches(name))
  },

  sample: (pattern) => sampleOfGlob(pattern === '*' ? '*.*' : pattern),
}

function narrowMatcher(pattern: string): Matcher {
  const [schemaPattern = DEFAULT_SCHEMA, tablePattern] = partsOf(pattern)
  const [matchesSchema, matchesTable] = [nameMatcher(schemaPattern), nameMatcher(tablePattern)]
  return (name) => {
    const [schema = DEFAULT_SCHEMA, table] = partsOf(name)
    return matchesSchema(schema) && matchesTable(table)
  }
}

function broadMatcher(pattern: string): Matcher {
  const [schemaPattern = '*', tablePattern] = partsOf(pattern)
  const [matchesSchema, matchesTable] = [nameMatcher(schemaPattern), nameMatcher(tablePattern)]
  // A bare name may resolve to any schema. `schema.*` assumes a default one, or it would deny every bare name.
  const coversBareNames = tablePattern !== '*' || matchesSchema(DEFAULT_SCHEMA) || matchesSchema('main')
  return (name) => {
    if (name === '*') return true
    const [schema, table] = partsOf(name.toLowerCase())
    return (schema === undefined ? coversBareNames : matchesSchema(schema)) && (table === '*' || matchesTable(table))
  }
}
