import { groupBy } from '../../core/lists.js'
import { printable } from '../../guard/display.js'
import { isAccepted, policyFoldersOf } from '../../guard/operator.js'
import { loadOrThrow } from '../../policy/compile.js'
import { readPolicyFiles } from '../../policy/files.js'
import type { Policy } from '../../policy/policy.js'
import { allowSourcesOf, roleNamed } from '../../policy/roles.js'
import { type Statement, statementsOf } from '../../policy/statements.js'
import { type GlobalOptions, locationOf } from '../command.js'
import { paint, print } from '../output.js'

export function show(options: GlobalOptions & { readonly role?: string }): void {
  const location = locationOf(options)
  const load = ([layer, folder]: [string, string]) => ({
    layer,
    loaded: loadOrThrow(readPolicyFiles(location.root, [], folder)),
  })
  const all = Object.entries(policyFoldersOf(location)).map(load).reverse()
  const accepted = isAccepted(location, all.find(({ layer }) => layer === 'project')?.loaded.policy)
  const used = all.filter(({ layer }) => layer !== 'user' || !accepted)
  const { role } = options
  const statements = used.flatMap(({ layer, loaded }, index) => {
    // The first layer gives the rights, so the role must be there.
    const isWanted = role === undefined ? () => true : bindsRole(loaded.policy, role, index === 0)
    return statementsOf(loaded).flatMap((statement) => (isWanted(statement) ? { ...statement, layer } : []))
  })
  const lineOf = ({ text, from }: Statement): string =>
    `${printable(text).padEnd(TEXT_WIDTH)}  ${paint('dim', `# ${from ? printable(`${from.file}:${from.line}`) : 'default'}`)}`
  print(options, { statements }, () =>
    used.flatMap(({ layer }, index) => [
      ...(index > 0 ? ['', `The ${layer}'s policy. Its denies hold too, and what is above cannot loosen it:`] : []),
      ...inSections(
        statements.filter((statement) => statement.layer === layer),
        lineOf,
      ),
    ]),
  )
}

const TEXT_WIDTH = 60

/** What binds one role: the denies of every agent, the roles that it extends, and its capabilities. */
function bindsRole(policy: Policy, name: string, mustExist: boolean): (statement: Statement) => boolean {
  const exists = mustExist || policy.roles.some((role) => role.name === name)
  const lineage = exists ? allowSourcesOf(policy, roleNamed(policy, name)) : []
  const capabilities = lineage.flatMap(({ allow }) => allow).filter(({ kind }) => kind === 'capability')
  const sections = [
    'every agent',
    ...lineage.map((role) => `role ${role.name}`),
    ...capabilities.map(({ patterns }) => `capability ${patterns[0]}`),
  ]
  return ({ section }) => sections.includes(section)
}

export function inSections<Item extends Statement>(items: readonly Item[], lineOf: (item: Item) => string): string[] {
  return [...groupBy(items, ({ section }) => section)].flatMap(([section, members]) => [
    printable(section),
    ...new Set(members.map((item) => `  ${lineOf(item)}`)),
  ])
}
