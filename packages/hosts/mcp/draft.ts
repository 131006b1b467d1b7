import { stringify } from 'yaml'
import { type Fields, fieldsOf } from './message.js'
import { prefixedName } from './subjects.js'

interface DraftEntry {
  accesses?: string[]
  sql?: { readonly argument: string; readonly dialect: 'postgres' | 'mysql' | 'sqlite' }
}

interface Argument {
  /** As a placeholder spells it: `edits.path`. */
  readonly name: string
  readonly required: boolean
  readonly description: string
  readonly format: unknown
}

const MOST_DEPTH = 4
/** Tools that reach all that is under a path. */
const WHOLE_TREE = ['move', 'rename', 'copy', 'delete', 'remove', 'grep', 'search', 'find', 'tree', 'archive', 'zip']

/** Entries for `tools:`, guessed from the names of each tool's arguments. With no name they hold for any server. */
export function draftEntries(tools: readonly Fields[], server: string | undefined): Record<string, DraftEntry> {
  const named = tools.filter(({ name }) => typeof name === 'string' && name !== '' && !name.includes('*'))
  const keyOf = (name: string): string => (server === undefined ? name : prefixedName(server, name))
  return Object.fromEntries(named.map((tool) => [keyOf(tool.name as string), entryOf(tool, server)]))
}

/** One line a tool. A server wrote the names, so YAML quotes them. */
export function draftLines(entries: Record<string, DraftEntry>): string[] {
  const flow = (value: unknown): string =>
    stringify(value, {
      collectionStyle: 'flow',
      lineWidth: 0,
      defaultStringType: 'QUOTE_DOUBLE',
      defaultKeyType: 'PLAIN',
    })
  const lineOf = ([name, entry]: [string, DraftEntry]): string =>
    `  ${/^[a-z][\w-]*__[\w.-]+$/i.test(name) ? name : JSON.stringify(name)}: ${flow(entry).trim()}`
  return [
    "# A draft, guessed from the server's own words about its tools. Check each line before you add it to the policy.",
    '# A tool with {} needs only "execute tool:NAME".',
    'tools:',
    ...Object.entries(entries).map(lineOf),
  ]
}

function entryOf(tool: Fields, server = ''): DraftEntry {
  const entry: DraftEntry = {}
  const about = `${server} ${tool.name} ${typeof tool.description === 'string' ? tool.description : ''}`
  const scopes = fieldsOf(tool.annotations).readOnlyHint === true ? 'read' : 'read,write'
  const tree = wordsOf(tool.name as string).some((word) => WHOLE_TREE.includes(word)) ? '/**' : ''
  for (const { name, required, description, format } of argumentsOf(tool.inputSchema)) {
    const word = wordsOf(name).at(-1)?.replace(/s$/, '') ?? ''
    const placeholder = `{${name}${required ? '' : '?'}}`
    const add = (access: string): unknown => Object.assign(entry, { accesses: [...(entry.accesses ?? []), access] })
    const isEnd = /^(?:source|src|destination|dest|target)$/.test(word) && /file|director|folder|path/i.test(about)
    if (word === 'sql' || (/^(?:query|statement)$/.test(word) && /sql|postgres/i.test(about + description))) {
      entry.sql ??= {
        argument: name,
        dialect: /mysql|maria/i.test(about) ? 'mysql' : /sqlite/i.test(about) ? 'sqlite' : 'postgres',
      }
    } else if (/^(?:url|uri|endpoint)$/.test(word) || format === 'uri') add(`${scopes} url:${placeholder}`)
    else if (/^(?:command|cmd)$/.test(word)) add(`execute cmd:${placeholder}`)
    else if (isEnd || /^(?:(?:file)?path|file|filename|dir|directory|folder|cwd)$/.test(word)) {
      add(`${scopes} file:${placeholder}${tree}`)
    }
  }
  return entry
}

/** The arguments that are text or lists of text, also inside objects. */
function argumentsOf(schema: unknown, depth = 0): Argument[] {
  const { properties, required } = fieldsOf(schema)
  return Object.entries(fieldsOf(properties)).flatMap(([name, property]): Argument[] => {
    if (!/^[\w-]+$/.test(name) || depth > MOST_DEPTH) return []
    const own = fieldsOf(property)
    const item = own.type === 'array' ? fieldsOf(own.items) : own
    const isRequired = Array.isArray(required) && required.includes(name)
    if (item.properties) {
      const within = (inner: Argument): Argument => ({
        ...inner,
        name: `${name}.${inner.name}`,
        required: isRequired && inner.required,
      })
      return argumentsOf(item, depth + 1).map(within)
    }
    if (item.enum || ['number', 'integer', 'boolean'].includes(item.type as string)) return []
    const description = typeof own.description === 'string' ? own.description : ''
    return [{ name, required: isRequired, description, format: item.format }]
  })
}

const wordsOf = (name: string): string[] =>
  name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z]+/)
