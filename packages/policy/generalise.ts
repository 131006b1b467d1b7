import { groupBy } from '../core/lists.js'
import { SCOPES } from '../core/rules/rule.js'
import { type RuleInput, splitResource } from '../core/rules/rule-text.js'

/** More entries than this in one folder read better as the folder. */
const MOST_ENTRIES = 3

/** The names of temporary files differ on every run. The project or the home folder may be among them. */
const TEMPORARY = /^(?:read|write) file:(?:\/private)?(\/tmp|\/var\/folders)\//
const isTemporary = (access: string): boolean => TEMPORARY.test(access)
/** The host names these files anew for each session. */
const HOSTS_OWN = /^(\w+ file:~\/\.claude\/)(?:(plans)|projects\/[^/]+\/(memory))\/.*/s

/** A short list of rules that admits these accesses, and those like them on another day. */
export function rulesFor(accesses: readonly string[]): RuleInput[] {
  const temporary = new Set(accesses.flatMap((access) => TEMPORARY.exec(access)?.[1] ?? []))
  const lasting = new Set(accesses.filter((each) => !isTemporary(each)).map(withoutSessionNames))
  const scopesOf = new Map<string, string[]>()
  for (const [head, alike] of groupBy(lasting, (access) => splitResource(access)[0])) {
    const names = alike.map((access) => splitResource(access)[1])
    const [scope = '', kind = ''] = head.split(' ')
    for (const pattern of patternsFor(scope, kind, names)) {
      scopesOf.set(`${kind}:${pattern}`, [...(scopesOf.get(`${kind}:${pattern}`) ?? []), scope])
    }
  }
  const inOrder = (scopes: string[]): string => SCOPES.filter((scope) => scopes.includes(scope)).join(',')
  return [
    ...[...scopesOf].sort(([a], [b]) => (a < b ? -1 : 1)).map(([resource, scopes]) => `${inOrder(scopes)} ${resource}`),
    ...[...temporary].map((folder) => ({ rule: `read,write file:${folder}/**`, except: ['file:**', 'file:~/**'] })),
  ]
}

const withoutSessionNames = (access: string): string =>
  access.replace(HOSTS_OWN, (_, folder, plans) => `${folder}${plans ?? 'projects/*/memory'}/**`)

function patternsFor(scope: string, kind: string, names: readonly string[]): readonly string[] {
  if (kind === 'cmd') return generaliseCommands(names)
  if (kind !== 'file') return names
  const rooted = names.map((name) => (/^(?:\.$|\/|~)/.test(name) ? name : `./${name}`))
  // Only reading may grow to the whole workspace, and nothing to a home folder or a folder near the top of the disk.
  const mayWiden = (folder: string): boolean =>
    folder.startsWith('.') ? folder !== '.' || scope === 'read' : folder.split('/').length > 2
  return generalisePaths(rooted, mayWiden).map((pattern) => pattern.replace(/^\.\/(?!~)/, ''))
}

/** With fewer calls than this, nearly everything has been seen only once. */
const FEWEST_CALLS = 100
/** The share of calls that a list may be expected to miss, for each kind of access. */
const MOST_MISSED = 0.01

/**
 * The kinds of access, such as `execute cmd`, that no list would keep up with. How often a call did something that no
 * other did estimates how often the next will do something new (Good and Turing). Files count by their folder.
 */
export function variedKinds(counts: Iterable<readonly [access: string, calls: number]>, calls: number): string[] {
  const seen = new Map<string, number>()
  for (const [access, count] of counts) {
    const key = / file:/.test(access) ? access.replace(/[^/:]*$/, '') : access
    if (!isTemporary(access)) seen.set(key, (seen.get(key) ?? 0) + count)
  }
  const once = [...seen].flatMap(([access, count]) => (count === 1 ? splitResource(access)[0] : []))
  const isVaried = (head: string): boolean => once.filter((other) => other === head).length > MOST_MISSED * calls
  return calls < FEWEST_CALLS ? [] : [...new Set(once)].filter(isVaried)
}

interface Folder {
  readonly children: Map<string, Folder>
  /** The path itself was used. */
  used: boolean
}

/**
 * A short list of patterns that covers these paths, which may end in `/**`. A folder stands for its entries only when
 * many were used, and only where `mayWiden` agrees.
 */
function generalisePaths(paths: Iterable<string>, mayWiden: (folder: string) => boolean): string[] {
  const top: Folder = { children: new Map(), used: false }
  for (const path of paths) {
    let folder = top
    for (const segment of path.split('/')) {
      const child = folder.children.get(segment) ?? { children: new Map(), used: false }
      folder.children.set(segment, child)
      folder = child
    }
    folder.used = true
  }
  return [...top.children].flatMap(([name, child]) => patternsOf(name, child, mayWiden))
}

function patternsOf(path: string, { children, used }: Folder, mayWiden: (folder: string) => boolean): string[] {
  if (children.has('**')) return [`${path}/**`]
  const itself = used ? [path] : []
  const below = [...children].flatMap(([name, child]) => patternsOf(`${path}/${name}`, child, mayWiden))
  if (below.length <= MOST_ENTRIES || !mayWiden(path)) return [...itself, ...below]
  const isFlat = [...children.values()].every((child) => child.children.size === 0)
  return isFlat ? [...itself, `${path}/*`] : [`${path}/**`]
}

/** Commands cut to a program and its subcommand where many differ after that, without those that another covers. */
function generaliseCommands(commands: Iterable<string>): string[] {
  const groups = groupBy(commands, (command) => command.split(' ', 2).join(' '))
  return [...groups].flatMap(([start, whole]) => {
    const [program = ''] = start.split(' ')
    if (program !== start && groups.has(program)) return []
    return whole.length > MOST_ENTRIES || whole.includes(start) ? [start] : whole
  })
}
