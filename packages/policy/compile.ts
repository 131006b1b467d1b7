import { CapchainError, invalidInput } from '../core/errors.js'
import { plain } from '../core/rules/kinds/plain.js'
import { parseResource } from '../core/rules/rule-text.js'
import { compileRequests } from './compile-requests.js'
import { type Origins, RightsCompiler, statedValues } from './compile-rights.js'
import { compileTool } from './compile-tool.js'
import { hashPolicyFiles } from './files.js'
import { hintFor, likelyWord } from './likely.js'
import { claimOf } from './parse.js'
import type { Policy, PolicyFile, Role, StatedAttributes } from './policy.js'
import { specificity } from './roles.js'
import { type GrantData, grant, type PolicyData, policyFile, type RoleData, roleFile } from './schema.js'
import { isMapping } from './shapes.js'
import { formatProblem, type Problem, Site } from './source.js'

/** The first file is policy.yaml. Throws `invalid_policy` with the file, the line and the likely intent. */
export function compilePolicy(files: readonly PolicyFile[]): Policy {
  const problems: Problem[] = []
  const loaded = loadPolicy(files, problems)
  if (loaded) return loaded.policy
  const [first, ...more] = problems.filter(isFatal) as [Problem, ...Problem[]]
  const message = formatProblem(first) + (more.length > 0 ? ` (and ${more.length} more)` : '')
  const mend = [first.suggestion, 'Mend the file, then run this in a terminal: capchain policy check']
  throw new CapchainError('invalid_policy', message, mend.filter(Boolean).join(' '))
}

const isFatal = (problem: Problem): boolean => problem.severity === 'fatal'

/** Adds every mistake to `problems`. There is no policy if one of them is fatal. */
export function loadPolicy(
  [first, ...further]: readonly PolicyFile[],
  problems: Problem[],
): { policy: Policy; origins: Origins } | undefined {
  if (!first) throw invalidInput('A policy needs at least one file')
  const { site, data } = Site.open(first, problems)
  const top = data === undefined ? undefined : site.check(policyFile, data)
  const parts = readParts(further, problems)
  // With a file unread, its roles would be reported as missing everywhere else.
  if (!top || problems.some(isFatal)) return undefined
  const loaded = assemble(top, site, parts, hashPolicyFiles([first, ...further]))
  return problems.some(isFatal) ? undefined : loaded
}

interface Parts {
  readonly roles: Map<string, { data: RoleData; site: Site }>
  readonly grants: { data: GrantData; site: Site }[]
}

function readParts(files: readonly PolicyFile[], problems: Problem[]): Parts {
  const parts: Parts = { roles: new Map(), grants: [] }
  for (const file of files) {
    const { site, data } = Site.open(file, problems)
    if (data === undefined || data === null) continue
    const keys = isMapping(data) ? Object.keys(data) : []
    if (!keys.some((key) => likelyWord(key, ['conditions']))) addRole(parts, site.check(roleFile, data), site)
    else if (keys.includes('role')) {
      site.at('role').error('A file holds a role or conditions, not both', 'Add a condition on agent.role instead.')
    } else {
      const checked = site.check(grant, data)
      if (checked) parts.grants.push({ data: checked, site })
    }
  }
  return parts
}

function addRole({ roles }: Parts, data: (RoleData & { role: string }) | undefined, site: Site): void {
  if (!data) return
  const earlier = roles.get(data.role)?.site.location.file
  if (earlier) site.at('role').error(`The role "${data.role}" is also in ${earlier}`, 'Keep one file for each role.')
  else roles.set(data.role, { data, site })
}

function assemble(top: PolicyData, site: Site, parts: Parts, hash: string): { policy: Policy; origins: Origins } {
  const main = top.main ?? 'main'
  const names = [...new Set([...(top.roles?.keys() ?? []), ...parts.roles.keys()])]
  const compiler = new RightsCompiler(names, main)
  const roles = new Map<string, Role>()
  for (const [name, data] of top.roles ?? []) roles.set(name, compiler.role(name, data ?? {}, site.at('roles', name)))
  for (const [name, part] of parts.roles) roles.set(name, compiler.role(name, part.data, part.site, roles.get(name)))
  if (!roles.has(main)) {
    if (top.main === undefined) site.warn('The top-level agent has no role, so no rights', 'Add "main: ROLE".')
    else site.at('main').error(`There is no role "${main}"`, hintFor(main, names, 'roles'))
    roles.set(main, compiler.role(main, { match: [] }, site))
  }
  const capabilities = [...(top.capabilities ?? [])].flatMap(([capability, rules]) => {
    site.at('capabilities', capability).attempt(() => claimOf(`capability:${capability}`))
    return compiler.rules(site.at('capabilities'), capability, rules, { capability })
  })
  const tools = [...(top.tools ?? [])].map(([name, data]) => {
    const at = site.at('tools', name)
    return compiler.note(compileTool(name, data, at), at)
  })
  const policy: Policy = {
    hash,
    main,
    deny: compiler.rules(site, 'deny', top.deny),
    mode: top.mode ?? 'enforce',
    skipPrompts: top.skip_prompts ?? false,
    audit: { checkpointEvery: top.audit?.checkpoint_every ?? 100, postQuantum: top.audit?.post_quantum ?? false },
    roles: [...roles.values()],
    grants: [
      ...site.each('grants', top.grants, (data, at) => compiler.grant(data, at)),
      ...parts.grants.map((part) => compiler.grant(part.data, part.site)),
    ],
    capabilities,
    tools,
    ...compileRequests(top, site, compiler),
    attributes: compileAttributes(top.attributes ?? {}, site.at('attributes')),
  }
  return { policy: compiler.note(policy, site), origins: compiler.origins }
}

function compileAttributes(data: NonNullable<PolicyData['attributes']>, site: Site): StatedAttributes {
  const bySpecificity = (a: { pattern: string }, b: { pattern: string }): number =>
    specificity(a.pattern) - specificity(b.pattern)
  const types = [...(data.types ?? [])].map(([type, values]) => ({
    pattern: plain.patternOf(type),
    values: statedValues(values, site.at('types', type)),
  }))
  const resources = [...(data.resources ?? [])].flatMap(([text, values]) => {
    const at = site.at('resources', text)
    return at.attempt(() => ({ ...absoluteResource(text), values: statedValues(values, at, 'resource.') })) ?? []
  })
  return {
    types: types.sort(bySpecificity),
    resources: resources.sort(bySpecificity),
    environment: statedValues(data.environment ?? new Map(), site.at('environment'), 'environment.'),
    timezone: site.at('timezone').attempt(() => data.timezone && knownTimezone(data.timezone)) || undefined,
  }
}

function absoluteResource(text: string): { kind: string; pattern: string } {
  const resource = parseResource(text)
  if (resource.kind !== 'file' || resource.pattern.startsWith('/')) return resource
  throw invalidInput(`"${text}" must be an absolute pattern here`, 'For a folder at any depth, write file:/**/NAME/**.')
}

function knownTimezone(timeZone: string): string {
  try {
    return new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone
  } catch {
    throw invalidInput(`"${timeZone}" is not a time zone`, 'Write it like Europe/Paris or America/New_York.')
  }
}
