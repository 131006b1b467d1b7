import { CapchainError } from '../core/errors.js'
import { type Rule, SCOPES, scopesIn } from '../core/rules/rule.js'
import { type Constraint, formatResource, parseRule, type RuleInput, splitResource } from '../core/rules/rule-text.js'
import { withRoles } from './edit.js'
import { generaliseCommands, generalisePaths } from './generalise.js'
import type { Policy, PolicyFile } from './policy.js'
import { lineageOf, roleOfType } from './roles.js'
import type { RoleUsage } from './usage.js'
import { type RoleText, writtenRoles } from './written-roles.js'

interface Suggested {
  /** The new policy.yaml. */
  readonly text: string
  /** Accesses that no rule can name. */
  readonly unspellable: readonly string[]
}

/** The policy with each role that was used cut, or grown, to what it did. Its denies and all else stay. */
export function suggestPolicy(
  policy: Policy,
  file: PolicyFile,
  used: ReadonlyMap<string, RoleUsage>,
  home: string,
): Suggested {
  const written = writtenRoles(file).whole
  const unspellable: string[] = []
  const roles = new Map<string, RoleText>()
  for (const [name, usage] of used) {
    const former = policy.roles.find((role) => role.name === usage.was)
    const lineage = former ? lineageOf(policy, former) : []
    const spawnsDelegate = (access: string): boolean => {
      const type = /^execute agents:(.*)/s.exec(access)?.[1]
      const isOf = (delegate: string): boolean =>
        type === used.get(delegate)?.type || roleOfType(policy, type as string) === delegate
      return type !== undefined && [...usage.delegates].some(isOf)
    }
    const accesses = [...usage.accesses].filter((access) => !spawnsDelegate(access))
    const context = lineage.flatMap((role) => Object.entries(role.context).map((pair) => `context:${pair.join(':')}`))
    const lists = Object.entries({
      delegates: [...usage.delegates].sort(),
      claims: [...accesses.filter(isPlainName).sort(), ...new Set(context)],
      allow: rulesFor(accesses, home, unspellable),
      // The role no longer extends others, so their denies become its own.
      deny: lineage.flatMap((role) => role.deny.flatMap(inputsOf)),
    })
    const { match, ttl, attributes } = written.get(name) ?? {}
    roles.set(name, {
      description: `Suggested from ${usage.calls} calls`,
      match: usage.type !== undefined && usage.type !== name ? [usage.type] : match,
      ttl,
      attributes,
      ...Object.fromEntries(lists.filter(([, items]) => items.length > 0)),
    })
  }
  return { text: withRoles(file, roles), unspellable }
}

const CONSTRAINT_KEYS: Readonly<Record<string, string>> = { in: 'oneOf', '>=': 'min', '<=': 'max' }

/** A parsed rule, as it is written. */
function inputsOf({ scopes, kind, patterns, except, where }: Rule): RuleInput[] {
  const constraints = new Map<string, Constraint>()
  for (const [name, operator, value] of where ?? []) {
    const bound = CONSTRAINT_KEYS[operator]
    constraints.set(name, (bound ? { ...(constraints.get(name) as object), [bound]: value } : value) as Constraint)
  }
  return patterns.map((pattern) => {
    const rule = `${scopesIn(scopes).join(',')} ${formatResource(kind, pattern)}`
    if (!except && !where) return rule
    return {
      rule,
      except: except?.map((each) => formatResource(kind, each)),
      where: where && Object.fromEntries(constraints),
    }
  })
}

const isPlainName = (access: string): boolean => /^(?:scope|capability):/.test(access)

function rulesFor(accesses: readonly string[], home: string, unspellable: string[]): string[] {
  const names = new Map<string, string[]>()
  for (const access of accesses.filter((each) => !isPlainName(each))) {
    const [head, name] = splitResource(access)
    if (!names.has(head)) names.set(head, [])
    if (isSpellable(access)) names.get(head)?.push(name)
    else unspellable.push(access)
  }
  const scopesOf = new Map<string, string[]>()
  for (const [head, list] of names) {
    const [scope = '', kind = ''] = head.split(' ')
    for (const pattern of patternsFor(scope, kind, list, home)) {
      scopesOf.set(`${kind}:${pattern}`, [...(scopesOf.get(`${kind}:${pattern}`) ?? []), scope])
    }
  }
  const inOrder = (scopes: string[]): string => SCOPES.filter((scope) => scopes.includes(scope)).join(',')
  return [...scopesOf]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([resource, scopes]) => `${inOrder(scopes)} ${resource}`)
}

/** An agent chooses its names, and one with a `*` in it would come back as a wildcard. The log cuts long ones at `…`. */
function isSpellable(access: string): boolean {
  if (access.replace(/^(\w+ file:(?:.*\/)?)\*\*$/s, '$1').includes('*') || /^\w+ cmd:.*[<"']/s.test(access))
    return false
  try {
    return parseRule(access) !== undefined && !/[\s…]$/.test(access)
  } catch (error) {
    if (error instanceof CapchainError) return false
    throw error
  }
}

function patternsFor(scope: string, kind: string, names: readonly string[], home: string): readonly string[] {
  if (kind === 'cmd') return generaliseCommands(names)
  if (kind !== 'file') return names
  const rooted = names.map((name) => {
    if (name === home || name.startsWith(`${home}/`)) return `~${name.slice(home.length)}`
    return name === '.' || name.startsWith('/') ? name : `./${name}`
  })
  // Only reading may grow to the whole workspace, and nothing to a home folder or a folder near the top of the disk.
  const mayWiden = (folder: string): boolean =>
    folder.startsWith('.') ? folder !== '.' || scope === 'read' : folder === '/tmp' || folder.split('/').length > 2
  return generalisePaths(rooted, mayWiden).map((pattern) => pattern.replace(/^\.\/(?!~)/, ''))
}
