import { existsSync, readFileSync, statSync } from 'node:fs'
import path from 'node:path'
import { z } from 'zod'
import { invalidInput } from '../../core/errors.js'
import { compilePolicy } from '../compile.js'
import { withRoles } from '../edit.js'
import type { PolicyFile } from '../policy.js'
import { formatProblem, type Problem, Site } from '../source.js'
import { type RoleText, writtenRoles } from '../written-roles.js'
import { AGENTS_FOLDER, readAgentDefinitions } from './agent-files.js'
import { agentRoles, type Omission } from './agent-roles.js'
import { commandPrefix, type Effect, translatePermission } from './permissions.js'

const SETTINGS_FILE = '.claude/settings.json'

interface Imported {
  /** The new policy.yaml. */
  readonly text: string
  readonly roles: readonly string[]
  readonly omissions: readonly Omission[]
  /** The main role now holds only what the settings allow. */
  readonly narrowsMain: boolean
}

interface ImportOptions {
  /** Absolute, or relative to the workspace. */
  readonly settings?: string | undefined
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
  ...['cd', 'pwd', 'echo', 'ls', 'cat', 'head', 'tail', 'wc', 'grep', 'find', 'diff', 'stat', 'du', 'which']
    .concat(['git status', 'git diff', 'git log', 'git show'])
    .map((command) => `execute cmd:${command}`),
]

/** The policy with Claude Code's permissions as the main role, and a role for each of the project's agents. */
export function importFromClaude(root: string, files: readonly PolicyFile[], options: ImportOptions = {}): Imported {
  const policy = compilePolicy(files)
  const policyFile = files[0] as PolicyFile
  const written = writtenRoles(policyFile).whole
  const file = options.settings ?? SETTINGS_FILE
  const hasSettings = existsSync(path.resolve(root, file))
  const agents = readAgentDefinitions(root)
  if (!hasSettings && (options.settings !== undefined || agents.length === 0)) {
    const where = options.settings ?? `${SETTINGS_FILE}, and no agent in ${AGENTS_FOLDER}`
    throw invalidInput(`There is nothing to import: ${root} has no ${where}`, 'Name the file with --settings.')
  }
  const omissions: Omission[] = []
  const permissions = hasSettings ? readPermissions(root, file) : undefined
  const roles = agentRoles(agents, policy, written, omissions)
  const narrowsMain = !options.keepMain && (permissions?.allow.length ?? 0) > 0
  const main = roles.get(policy.main) ?? written.get(policy.main) ?? {}
  const omit = (rule: string, reason: string): number => omissions.push({ file, rule, reason })
  const changed = permissions ? mainRole(main, permissions, narrowsMain, omit) : main
  const delegates = [changed.delegates ?? []].flat()
  const spawned = delegates.includes('*') ? [] : [...roles.keys()].filter((name) => name !== policy.main)
  if (spawned.length > 0) roles.set(policy.main, { ...changed, delegates: [...new Set([...delegates, ...spawned])] })
  else if (changed !== main) roles.set(policy.main, changed)
  return { text: withRoles(policyFile, roles), roles: [...roles.keys()], omissions, narrowsMain }
}

const MOST_SETTINGS_BYTES = 4 * 1024 * 1024

function readPermissions(root: string, name: string): Permissions | undefined {
  const file = path.resolve(root, name)
  const stats = statSync(file)
  if (!stats.isFile() || stats.size > MOST_SETTINGS_BYTES) throw invalidInput(`${name} is not a file of at most 4 MiB`)
  const problems: Problem[] = []
  const { site, data } = Site.open({ name, text: readFileSync(file, 'utf8') }, problems)
  const settings = data === undefined ? undefined : site.check(settingsShape, data ?? {})
  const [problem] = problems
  if (problem) throw invalidInput(formatProblem(problem), 'Mend the file, and import again.')
  return settings?.permissions
}

function mainRole(
  role: RoleText,
  given: Permissions,
  narrow: boolean,
  omit: (rule: string, why: string) => void,
): RoleText {
  const carry = (effect: Effect) => (permission: string) => {
    const { rules, lost } = translatePermission(permission, effect)
    if (lost) omit(`${effect} ${permission}`, lost)
    return rules
  }
  const denies = [...new Set([...(role.deny ?? []), ...given.deny.flatMap(carry('deny'))])]
  const deny = denies.length > 0 ? { deny: denies } : {}
  for (const permission of given.ask) omit(`ask ${permission}`, 'a policy only allows or refuses; the host still asks')
  if (!narrow) return denies.length > 0 ? { ...role, ...deny } : role

  // An allow would be wider here than in the host if a deny that cuts into it was left behind.
  const leftBehind = given.deny.filter((permission) => translatePermission(permission, 'deny').lost)
  const safe = given.allow.filter((permission) => {
    const cut = leftBehind.find((other) => mayMeet(commandPrefix(permission), commandPrefix(other)))
    if (cut) omit(`allow ${permission}`, `it would be wider without all of the deny ${cut}`)
    return !cut
  })
  const edits = given.defaultMode === 'acceptEdits' ? ['Edit'] : []
  if (given.defaultMode === 'bypassPermissions') omit('defaultMode bypassPermissions', 'only listed rules are granted')
  const folders = given.additionalDirectories.map(
    (folder) => `Read(${folder.replace(/^\//, '//').replace(/\/?$/, '/**')})`,
  )
  const allow = [...new Set([...ALWAYS_ALLOWED, ...[...safe, ...edits, ...folders].flatMap(carry('allow'))])]
  const { claims: _claims, extends: _extends, ...kept } = role
  return { ...kept, allow, ...deny }
}

const mayMeet = (a: string | undefined, b: string | undefined): boolean =>
  a !== undefined && b !== undefined && (a.startsWith(b) || b.startsWith(a))
