import { globToText } from '../../core/glob.js'
import { LIMITS } from '../../core/limits.js'
import { distinct } from '../../core/lists.js'
import type { Policy } from '../policy.js'
import { heirsOf, roleOfType } from '../roles.js'
import { isExactly, toolsNamed } from '../tools.js'
import type { RoleText } from '../written-roles.js'
import type { AgentDefinition } from './agent-files.js'
import { needsNoRule, translatePermission } from './permissions.js'

/** Something in the host's files that the policy does not say. */
export interface Omission {
  readonly file: string
  readonly rule: string
  readonly reason: string
}

const EVERY_TOOL = ['Read', 'Write', 'Edit', 'Bash', 'WebFetch', 'Agent']
/** But for those that start work which is not below the agent. */
const OTHER_TOOLS = { rule: 'execute tool:*', except: ['tool:Cron*', 'tool:Remote*', 'tool:Workflow'] }
const CAPABILITY_OF_RULE = new Map([
  ['write file:**', 'file_write'],
  ['execute cmd:*', 'bash_execute'],
])
const MEMORY_FOLDERS = new Map([
  ['user', '~/.claude/agent-memory'],
  ['project', '.claude/agent-memory'],
  ['local', '.claude/agent-memory-local'],
])

/** A role for each agent, with what its tools need. `written` holds the roles of policy.yaml and of what it includes. */
export function agentRoles(
  agents: readonly AgentDefinition[],
  policy: Policy,
  written: ReadonlyMap<string, RoleText>,
  omissions: Omission[],
): Map<string, RoleText> {
  const roles = new Map<string, RoleText>()
  const seen = new Set<string>()
  for (const agent of agents) {
    const { file, type } = agent
    const omit = (rule: string, reason: string): number => omissions.push({ file, rule, reason })
    if (seen.has(type.toLowerCase())) omit(`name: ${type}`, 'an earlier file has the same name')
    else if (/[*\\\p{Cc}]/u.test(type) || type.length > LIMITS.labelCharacters / 2) omit('name', 'no role can match it')
    else placeRole(agent, grantsOf(agent, policy, omit), { policy, written, roles })
    seen.add(type.toLowerCase())
  }
  return roles
}

type Grants = Required<Pick<RoleText, 'claims' | 'allow' | 'deny'>>

function grantsOf(agent: AgentDefinition, policy: Policy, omit: (rule: string, reason: string) => void): Grants {
  const tools = (agent.tools ?? EVERY_TOOL).filter((tool) => !agent.disallowed.includes(tool))
  const rules = tools.flatMap((tool) => {
    const { rules, lost } = translatePermission(tool, 'allow')
    if (lost && !needsNoRule(tool)) omit(tool, lost)
    const needed = policy.tools.find((entry) => entry.requires?.length && isExactly(entry, { tool }))?.requires
    if (needed) omit(tool, `it also requires ${needed.join(' and ')}`)
    return rules
  })
  if (!agent.tools) rules.push('read file:/**', 'read mcp:*')
  const usesMemory = (tool: string): boolean =>
    toolsNamed(policy, { tool }).some(({ accesses }) => accesses.some(({ kind }) => kind === 'memory'))
  // The host does not limit namespaces, and nothing says which ones the agent uses.
  if (agent.tools?.some(usesMemory) ?? true) rules.push('read,write memory:*')
  const memory = MEMORY_FOLDERS.get(agent.memory ?? '')
  if (memory && !/[/.]/.test(agent.type)) rules.push(`read,write file:${memory}/${agent.type}/**`)
  // Through its capability, a right comes with what it needs in practice, and can be revoked by name.
  const capabilityOf = (rule: string): string | undefined =>
    policy.capabilities.find(({ capability }) => capability === CAPABILITY_OF_RULE.get(rule))?.capability
  const unique = [...new Set(rules)]
  return {
    claims: unique.flatMap((rule) => (capabilityOf(rule) ? `capability:${capabilityOf(rule)}` : [])),
    allow: [...unique.filter((rule) => !capabilityOf(rule)), ...(agent.tools ? [] : [OTHER_TOOLS])],
    deny: agent.disallowed.flatMap((tool) => deniesOf(tool, omit)),
  }
}

/** A whole built-in tool is refused by name. To deny its files or commands would take them from other tools too. */
function deniesOf(tool: string, omit: (rule: string, reason: string) => void): readonly string[] {
  if (/^[A-Z]\w*$/.test(tool)) return [`execute tool:${tool}`]
  const { rules, lost } = translatePermission(tool, 'deny')
  if (lost) omit(tool, lost)
  return rules
}

interface Edit {
  readonly policy: Policy
  readonly written: ReadonlyMap<string, RoleText>
  readonly roles: Map<string, RoleText>
}

/** Adds to the role that serves this type alone. Otherwise the type gets a new role, so that no other is widened. */
function placeRole({ file, type }: AgentDefinition, grants: Grants, edit: Edit): void {
  const { policy, written, roles } = edit
  const current = policy.roles.find(({ name }) => name === roleOfType(policy, type))
  const base = current?.name === policy.main ? undefined : current
  const isType = (other: string): boolean => other.toLowerCase() === type.normalize().toLowerCase()
  const isExact = current?.match.map(globToText).some(isType) ?? false
  const isItsOwn = base !== undefined && isExact && base.match.length === 1
  const text = current && (roles.get(current.name) ?? written.get(current.name))
  const description = `From ${file}`
  // A role in a file of its own is the user's last word on that type.
  if (isItsOwn && !text) return
  if (isItsOwn && heirsOf(policy, base.name).length === 0) {
    roles.set(base.name, joined({ ...text, description }, grants))
    return
  }
  if (current && text && isExact) {
    roles.set(current.name, { ...text, match: [text.match ?? current.name].flat().filter((other) => !isType(other)) })
  }
  let name = type.replace(/\s+/g, '-')
  while (roles.has(name) || policy.roles.some((role) => role.name === name)) name += '-agent'
  // To extend a role is to have all of its capabilities, so one that has too many is copied.
  const hasTooMany =
    isItsOwn && text?.claims?.some((claim) => DECIDED.includes(claim) && !grants.claims.includes(claim))
  const start = hasTooMany ? text : base && { extends: base.name }
  roles.set(name, joined({ ...start, description, ...((name !== type || hasTooMany) && { match: [type] }) }, grants))
  if (isItsOwn) keepSpawners(type, base.name, edit)
}

/** Those that delegated the type's former role may still spawn it, cut to their own rights. */
function keepSpawners(type: string, former: string, { policy, written, roles }: Edit): void {
  for (const { name, delegates } of policy.roles) {
    const text = roles.get(name) ?? written.get(name)
    if (!text || !delegates.includes(former) || [text.delegates].flat().includes('*')) continue
    roles.set(name, { ...text, allow: [...(text.allow ?? []), `execute agents:${type}`] })
  }
}

/** The capabilities that an agent's list of tools decides. */
const DECIDED = [...CAPABILITY_OF_RULE.values()].map((name) => `capability:${name}`)

function joined({ claims, allow, deny, ...rest }: RoleText, grants: Grants): RoleText {
  const lists = Object.entries({
    claims: [...(claims ?? []).filter((claim) => !DECIDED.includes(claim)), ...grants.claims],
    allow: [...(allow ?? []), ...grants.allow],
    deny: [...(deny ?? []), ...grants.deny],
  })
  const filled = lists.filter(([, items]) => items.length > 0).map(([key, items]) => [key, distinct(items)])
  return { ...rest, ...Object.fromEntries(filled) }
}
