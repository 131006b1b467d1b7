// Makes one policy of policy.yaml, what it includes, and the files of policies/.

import { plain } from '../core/rules/kinds/plain.js'
import type { Rule } from '../core/rules/rule.js'
import { compileAttributes } from './compile-attributes.js'
import { compilePeople } from './compile-people.js'
import { compileRequests } from './compile-requests.js'
import { type Origins, RightsCompiler } from './compile-rights.js'
import { compileSandbox } from './compile-sandbox.js'
import { compileTool } from './compile-tool.js'
import { withException } from './exceptions.js'
import { hashPolicyFiles } from './files.js'
import { isPreset, type PolicyDocument } from './includes.js'
import { hintFor } from './likely.js'
import { claimOf, possibleKind } from './parse.js'
import type { Policy, PolicyFile, Role, Tool } from './policy.js'
import type { GrantData, PolicyData, RoleData } from './schema.js'
import type { Site } from './source.js'

/** The files of policies/. */
export interface Parts {
  readonly roles: Map<string, { data: RoleData; site: Site }>
  readonly grants: { data: GrantData; site: Site }[]
}

export interface Loaded {
  readonly policy: Policy
  readonly origins: Origins
  /** policy.yaml is the last. */
  readonly documents: readonly PolicyDocument[]
}

/** Lists add up. Of single values, and of entries for one tool or capability, the later document's wins. */
export function assemble(files: readonly PolicyFile[], documents: readonly PolicyDocument[], parts: Parts): Loaded {
  const { site } = documents.at(-1) as PolicyDocument
  const last = <Value>(read: (data: PolicyData) => Value | undefined): Value | undefined =>
    documents.map(({ data }) => read(data)).findLast((value) => value !== undefined)
  const main = last((data) => data.main) ?? 'main'
  const names = [
    ...new Set([...documents.flatMap(({ data }) => [...(data.roles?.keys() ?? [])]), ...parts.roles.keys()]),
  ]
  const compiler = new RightsCompiler(names, main)
  const { deny, roles } = compileRolesAndDenies(documents, compiler)
  for (const [name, part] of parts.roles)
    roles.set(name, compiler.takeOver(roles.get(name), name, part.data, part.site))
  if (!roles.has(main)) {
    const naming = documents.findLast(({ data }) => data.main !== undefined)
    if (naming) naming.site.at('main').error(`There is no role "${main}"`, hintFor(main, names, 'roles'))
    else site.warn('The top-level agent has no role, so no rights', 'Add "main: ROLE".')
    roles.set(main, compiler.role(main, { match: [] }, site))
  }
  const included = documents.slice(0, -1).map(({ file }) => file)
  const includedFiles = included.filter(({ name }) => !isPreset(name))
  const policy: Policy = {
    hash: hashPolicyFiles([...files, ...included]),
    source: {
      hash: hashPolicyFiles([...files, ...includedFiles]),
      included: includedFiles.map(({ name }) => name),
      files: [...files, ...includedFiles].map(({ name }) => name),
    },
    main,
    deny,
    mode: last((data) => data.mode) ?? 'enforce',
    skipPrompts: last((data) => data.skip_prompts) ?? false,
    audit: {
      checkpointEvery: last((data) => data.audit?.checkpoint_every) ?? 100,
      postQuantum: last((data) => data.audit?.post_quantum) ?? false,
    },
    roles: [...roles.values()],
    grants: [
      ...documents.flatMap((each) =>
        each.site.each('grants', each.data.grants, (data, at) => compiler.grant(data, at)),
      ),
      ...parts.grants.map((part) => compiler.grant(part.data, part.site)),
    ],
    capabilities: [
      ...new Map(documents.flatMap((document) => compileCapabilities(document, compiler))).values(),
    ].flat(),
    tools: [...new Map(documents.flatMap((document) => compileTools(document, compiler))).values()],
    ...compileRequests(documents, compiler),
    people: compilePeople(documents, [...roles.keys()]),
    attributes: compileAttributes(documents),
    sandbox: compileSandbox(documents),
  }
  refuseUnusedKinds(policy, compiler.origins)
  return { policy: compiler.note(policy, site), origins: compiler.origins, documents }
}

function compileRolesAndDenies(
  documents: readonly PolicyDocument[],
  compiler: RightsCompiler,
): { deny: readonly Rule[]; roles: Map<string, Role> } {
  let deny: readonly Rule[] = []
  const roles = new Map<string, Role>()
  const change = (edit: (role: Role) => Partial<Role>): void => {
    for (const role of roles.values()) roles.set(role.name, compiler.changed(role, edit(role)))
  }
  for (const { data, site } of documents) {
    // A type that this document gives to a role is taken from any included role that had it.
    const taken = [...(data.roles ?? [])].flatMap(([name, role]) =>
      [role?.match ?? (roles.has(name) ? [] : name)].flat().map((type) => plain.patternOf(type).toLowerCase()),
    )
    change(({ match }) => ({ match: match.filter((type) => !taken.includes(type.toLowerCase())) }))
    for (const [name, role] of data.roles ?? []) {
      const included = role?.replace ? undefined : roles.get(name)
      roles.set(name, compiler.addTo(included, name, role ?? {}, site.at('roles', name)))
    }
    deny = [...deny, ...compiler.denies(site, data.deny)]
    for (const exception of compiler.allows(site, 'exceptions', data.exceptions)) {
      const without = (rules: readonly Rule[]): Rule[] =>
        rules.flatMap((rule) => withException(rule, exception).map((part) => compiler.changed(rule, part)))
      deny = without(deny)
      change((role) => ({ deny: without(role.deny) }))
    }
  }
  return { deny, roles }
}

/** `dir:` may be a namespace of the user's own. If nothing else in the policy has it, it was meant as `file:`. */
function refuseUnusedKinds(policy: Policy, origins: Origins): void {
  const allows = [...policy.roles, ...policy.grants, ...(policy.requests?.rules ?? [])].flatMap(({ allow }) => allow)
  const used = [...allows, ...policy.capabilities, ...policy.tools.flatMap(({ accesses }) => accesses)]
  for (const deny of [policy, ...policy.roles].flatMap((each) => each.deny)) {
    const meant = possibleKind(deny.kind)
    if (!meant || used.some(({ kind }) => kind === deny.kind)) continue
    origins.get(deny)?.error(`"${deny.kind}:" is not a kind of resource`, `Did you mean "${meant}:"?`)
  }
}

const compileCapabilities = ({ data, site }: PolicyDocument, compiler: RightsCompiler): [string, Rule[]][] =>
  [...(data.capabilities ?? [])].map(([capability, rules]) => {
    site.at('capabilities', capability).attempt(() => claimOf(`capability:${capability}`))
    return [capability, compiler.allows(site.at('capabilities'), capability, rules, { capability })]
  })

const compileTools = ({ data, site }: PolicyDocument, compiler: RightsCompiler): [string, Tool][] =>
  [...(data.tools ?? [])].map(([name, tool]) => {
    const at = site.at('tools', name)
    return [name, compiler.note(compileTool(name, tool, at), at)]
  })
