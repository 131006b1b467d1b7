import { printable } from '../../guard/workspace/printable.js'
import type { Loaded } from '../../policy/assemble.js'
import { loadOrThrow } from '../../policy/compile.js'
import { readPolicyFiles } from '../../policy/files.js'
import { lineageOf, roleNamed } from '../../policy/roles.js'
import { type Statement, statementsOf } from '../../policy/statements.js'
import type { GlobalOptions } from '../command.js'
import { paint, print } from '../output.js'
import { locationOf } from './policy-check.js'

export interface ShowFlags extends GlobalOptions {
  readonly role?: string
}

export function show(options: ShowFlags): void {
  const loaded = loadOrThrow(readPolicyFiles(locationOf(options).root))
  const statements = options.role === undefined ? statementsOf(loaded) : statementsFor(loaded, options.role)
  print(options, { statements }, () =>
    inSections(statements, ({ text, from }) => {
      const origin = from ? `${from.file}:${from.line}` : 'default'
      return `${printable(text).padEnd(TEXT_WIDTH)}  ${paint('dim', `# ${printable(origin)}`)}`
    }),
  )
}

const TEXT_WIDTH = 60

/** What binds one role: the denies of every agent, the roles that it extends, and its capabilities. */
function statementsFor(loaded: Loaded, name: string): Statement[] {
  const lineage = lineageOf(loaded.policy, roleNamed(loaded.policy, name))
  const capabilities = lineage.flatMap(({ allow }) => allow).filter(({ kind }) => kind === 'capability')
  const sections = [
    'every agent',
    ...lineage.map((role) => `role ${role.name}`),
    ...capabilities.map(({ patterns }) => `capability ${patterns[0]}`),
  ]
  return statementsOf(loaded).filter(({ section }) => sections.includes(section))
}

export function inSections<Item extends Statement>(items: readonly Item[], lineOf: (item: Item) => string): string[] {
  const sections = new Map<string, Set<string>>()
  for (const item of items)
    sections.set(item.section, (sections.get(item.section) ?? new Set()).add(`  ${lineOf(item)}`))
  return [...sections].flatMap(([section, lines]) => [printable(section), ...lines])
}
