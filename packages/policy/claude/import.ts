import { existsSync, readFileSync, statSync } from 'node:fs'
import path from 'node:path'
import { z } from 'zod'
import { invalidInput } from '../../core/errors.js'
import { quote } from '../../core/quote.js'
import { decodeUtf8 } from '../../core/utf8.js'
import { compilePolicy } from '../compile.js'
import { withRoles } from '../edit.js'
import { AGENTS_FOLDER } from '../files.js'
import type { PolicyFile } from '../policy.js'
import { formatProblem, type Problem, Site } from '../source.js'
import { type RoleText, writtenRoles } from '../written-roles.js'
import { readAgentDefinitions } from './agent-files.js'
import { agentRoles, type Omission } from './agent-roles.js'
import { cutsInto, type Effect, translatePermission } from './permissions.js'

const SETTINGS_FILE = '.claude/settings.json'
const LOCAL_SETTINGS_FILE = '.claude/settings.local.json'

interface Imported {
  /** The new policy.yaml. */
  readonly text: string
  readonly roles: readonly string[]
  readonly omissions: readonly Omission[]
  /** The main role now holds only what the settings allow. */
  readonly narrowsMain: boolean
}

export interface ImportOptions {
  /** Absolute, or relative to the workspace. */
  readonly settings?: readonly string[] | undefined
  /** Takes the settings' denies and leaves the main role's grants alone. */
  readonly keepMain?: boolean | undefined
}

const rules = z.array(z.string()).default([])
const settingsShape = z.object({
  permissions: z
    .object({ allow: rules, deny: rules, ask: rules, additionalDirectories: rules, defaultMode: z.string().optional() })
    .optional(),
})
type Permissions = NonNullable<z.infer<typeof settingsShape>['permissions']>

/** What the host lets through with no rule at all. */
const ALWAYS_ALLOWED = [
  'read file:**',
  // Its own plans, memory, skills and long output.
  'read,write file:~/.claude/plans/**',
  'read,write file:~/.claude/projects/*/memory/**',
  'read file:~/.claude/projects/**/tool-results/**',
  'read file:~/.claude/skills/**',
  'read file:~/.claude/plugins/**',
  'read,write file:/tmp/claude*/**',
  ...['TaskStop', 'KillShell', 'SendMessage'].map((tool) => `execute tool:${tool}`),
  ...['cd', 'pwd', 'echo', 'ls', 'cat', 'head', 'tail', 'wc', 'grep', 'find', 'diff', 'stat', 'du', 'which']
    .concat(['git status', 'git diff', 'git log', 'git show'])
    .map((command) => `execute cmd:${command}`),
]

/** The policy with Claude Code's permissions as the main role, and a role for each of the project's agents. */
export function importFromClaude(root: string, files: readonly PolicyFile[], options: ImportOptions = {}): Imported {
  const policy = compilePolicy(files)
  const policyFile = files[0] as PolicyFile
  const written = writtenRoles(policyFile).whole
  const exists = (name: string): boolean => existsSync(path.resolve(root, name))
  const names = options.settings ?? [SETTINGS_FILE].filter(exists)
  const agents = readAgentDefinitions(root)
  const missing = names.find((name) => !exists(name))
  const omissions = localRulesLeftOut(root, names)
  if (missing !== undefined || names.length + agents.length + omissions.length === 0) {
    const where = missing ?? `${SETTINGS_FILE}, and no agent in ${AGENTS_FOLDER}`
    throw invalidInput(`There is nothing to import: ${root} has no ${where}`, 'Name the file with --settings.')
  }
  const given = names.map((file) => ({ file, ...readPermissions(root, file) }))
  const permissions = joined(given)
  const roles = agentRoles(agents, policy, written, omissions)
  const narrowsMain = !options.keepMain && permissions.allow.length > 0
  const main = roles.get(policy.main) ?? written.get(policy.main) ?? {}
  const changed = mainRole(main, permissions, narrowsMain, (key, value, reason) => {
    const file = given.find((each) => each[key]?.includes(value))?.file as string
    omissions.push({ file, rule: `${key} ${value}`, reason })
  })
  const delegates = [changed.delegates ?? []].flat()
  const spawned = delegates.includes('*') ? [] : [...roles.keys()].filter((name) => name !== policy.main)
  if (spawned.length > 0) roles.set(policy.main, { ...changed, delegates: [...new Set([...delegates, ...spawned])] })
  else if (changed !== main) roles.set(policy.main, changed)
  return { text: withRoles(policyFile, roles), roles: [...roles.keys()], omissions, narrowsMain }
}

const joined = (all: readonly Partial<Permissions>[]): Permissions => ({
  allow: all.flatMap(({ allow }) => allow ?? []),
  deny: all.flatMap(({ deny }) => deny ?? []),
  ask: all.flatMap(({ ask }) => ask ?? []),
  additionalDirectories: all.flatMap(({ additionalDirectories }) => additionalDirectories ?? []),
  defaultMode: all.findLast(({ defaultMode }) => defaultMode)?.defaultMode,
})

/** The file is meant for one person, and the policy for the team, so it is imported only when it is named. */
function localRulesLeftOut(root: string, imported: readonly string[]): Omission[] {
  const file = path.resolve(root, LOCAL_SETTINGS_FILE)
  if (!existsSync(file) || imported.some((name) => path.resolve(root, name) === file)) return []
  const { allow = [], deny = [] } = readPermissions(root, LOCAL_SETTINGS_FILE) ?? {}
  const flags = [...imported, LOCAL_SETTINGS_FILE].map((name) => quote(name)).join(' ')
  const reason = `the file is for one person; to import it too, add --settings ${flags}`
  const rule = `${allow.length} allow and ${deny.length} deny rules`
  return allow.length + deny.length > 0 ? [{ file: LOCAL_SETTINGS_FILE, rule, reason }] : []
}

const MOST_SETTINGS_BYTES = 4 * 1024 * 1024

function readPermissions(root: string, name: string): Permissions | undefined {
  const file = path.resolve(root, name)
  const stats = statSync(file)
  if (!stats.isFile() || stats.size > MOST_SETTINGS_BYTES) throw invalidInput(`${name} is not a file of at most 4 MiB`)
  const problems: Problem[] = []
  const { site, data } = Site.open({ name, text: decodeUtf8(readFileSync(file), name) }, problems)
  const settings = data === undefined ? undefined : site.check(settingsShape, data ?? {})
  const [problem] = problems
  if (problem) throw invalidInput(formatProblem(problem), 'Mend the file, and import again.')
  return settings?.permissions
}

function mainRole(
  role: RoleText,
  given: Permissions,
  narrow: boolean,
  omit: (key: keyof Permissions, value: string, why: string) => void,
): RoleText {
  const carry = (effect: Effect) => (permission: string) => {
    const { rules, lost } = translatePermission(permission, effect)
    if (lost) omit(effect, permission, effect === 'deny' ? `${lost}; the host still refuses it` : lost)
    return rules
  }
  const denies = [...new Set([...(role.deny ?? []), ...given.deny.flatMap(carry('deny'))])]
  const deny = denies.length > 0 ? { deny: denies } : {}
  for (const permission of given.ask) omit('ask', permission, 'a policy only allows or refuses; the host still asks')
  if (!narrow) return denies.length > 0 ? { ...role, ...deny } : role

  // An allow would be wider here than in the host if a deny that cuts into it was left behind.
  const leftBehind = given.deny.filter((permission) => translatePermission(permission, 'deny').lost)
  const safe = given.allow.filter((permission) => {
    const cut = leftBehind.find((other) => cutsInto(other, permission))
    if (cut) omit('allow', permission, `it would be wider without all of the deny ${cut}`)
    return !cut
  })
  const edits = given.defaultMode === 'acceptEdits' ? ['Edit'] : []
  if (given.defaultMode === 'bypassPermissions')
    omit('defaultMode', 'bypassPermissions', 'only listed rules are granted')
  const folders = given.additionalDirectories.map(
    (folder) => `Read(${folder.replace(/^\//, '//').replace(/\/?$/, '/**')})`,
  )
  const allow = [...new Set([...ALWAYS_ALLOWED, ...[...safe, ...edits, ...folders].flatMap(carry('allow'))])]
  const { claims: _claims, extends: _extends, ...kept } = role
  return { ...kept, allow, ...deny }
}
