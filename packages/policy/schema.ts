import { z } from 'zod'
import { peopleKey } from './compile-people.js'
import { sandboxKeys } from './compile-sandbox.js'
import { requestKeys } from './request-schema.js'
import { duration, keys, list, named, names, rule, value } from './shapes.js'

const claims = list(z.string()).describe('Such as scope:write, resource:memory:*, capability:agent_spawn.')
const allow = list(rule).describe('Rules, such as "read,write file:src/**".')
const values = named(value)

const roleKeys = {
  description: z.string().optional(),
  match: names.describe("The agent types that get this role, with * as a wildcard. Default: the role's name."),
  extends: names.describe('Roles whose rules, claims and delegates this one also has.'),
  allow_like: names.describe('Roles whose allows this one also has, without their denies and delegates.'),
  delegates: names.describe('Roles that it may spawn, handing on their rights without using them itself.'),
  ttl: duration.optional().describe('How long one token lives. Default: 1h.'),
  claims,
  allow,
  deny: list(rule).describe('Binds the agent and every agent below it. Deny beats allow.'),
  exceptions: list(z.string()).describe('Rules for what the denies of this role, and of those it extends, leave out.'),
  attributes: values.nullish().describe('Stated for every agent of this role, for conditions.'),
}
const role = keys({
  ...roleKeys,
  replace: z.boolean().optional().describe('Drops the included role of this name, instead of adding to it.'),
})
export const roleFile = keys({ version: z.literal(1).optional(), role: z.string(), ...roleKeys })

export const grant = keys({
  version: z.literal(1).optional(),
  description: z.string().optional(),
  conditions: z
    .array(z.string())
    .min(1, 'write at least one')
    .describe('All must hold, such as agent.verified == true.'),
  claims,
  allow,
})

const actions = z.array(z.string()).optional()
const access = z.union(
  [
    z.string(),
    keys({
      resource: z.string(),
      by: z.string().describe('The argument whose value picks the scope.'),
      read: actions,
      write: actions,
      execute: actions,
      admin: actions,
    }),
  ],
  { error: 'write an access, such as "write file:{path}"' },
)

const tool = keys({
  description: z.string().optional(),
  server: z.string().optional().describe('The MCP server on which "requires" holds.'),
  requires: list(z.string()).describe('Scopes and capabilities that take the place of "execute tool:NAME".'),
  accesses: list(access).describe('What a call does, spelled from its arguments: "write file:{path}".'),
  globs: keys({ include: z.string().optional(), exclude: z.string().optional() })
    .optional()
    .describe('The arguments whose globs choose among the entries of a folder that the tool searches.'),
  sql: keys({ argument: z.string(), dialect: z.enum(['postgres', 'mysql', 'sqlite']) }).optional(),
  sensitivity: z.int().min(0).optional().describe("The tool's resource.sensitivity."),
  relative_to: z.literal('cwd').optional().describe("Its server reads relative paths from the caller's folder."),
})

const policyKeys = {
  include: list(z.string()).describe('Presets, such as secrets, and files, such as team.yaml.'),
  main: z.string().optional().describe('The role of the top-level agent. Default: main.'),
  mode: z.enum(['enforce', 'observe']).optional().describe('"observe" only records what would be refused.'),
  skip_prompts: z.boolean().optional().describe("Lets a granted call skip the host's permission prompt."),
  deny: list(rule).describe('Binds every agent.'),
  exceptions: list(z.string()).describe('Rules for what the denies of this file, and of what it includes, leave out.'),
  roles: named(role.nullable()).nullish(),
  grants: list(grant).describe('Rights for any agent that meets the conditions.'),
  capabilities: named(list(rule)).nullish().describe('The rules that each capability brings.'),
  tools: named(tool).nullish().describe('What tools require and do, by full or bare name.'),
  ...requestKeys,
  people: peopleKey,
  sandbox: sandboxKeys.nullish().describe('What commands get beyond their token, and how they are confined.'),
  attributes: keys({
    types: named(values).nullish().describe('Attributes of agents, by type.'),
    resources: named(values).nullish().describe('Attributes of resources, by pattern.'),
    environment: values.nullish(),
    timezone: z.string().optional().describe('Of environment.hour and its kin, such as Europe/Paris. Default: UTC.'),
  }).nullish(),
  audit: keys({
    checkpoint_every: z.int().min(1).optional().describe('Entries between signed checkpoints. Default: 100.'),
    post_quantum: z.boolean().optional().describe('Also sign checkpoints with ML-DSA-65.'),
  }).nullish(),
}

const $schema = z.string().optional()
export const includedFile = keys({ $schema, version: z.literal(1).optional(), ...policyKeys })
export const policyFile = keys({
  $schema,
  version: z.literal(1),
  presets_version: z.int().min(1).optional().describe('The version of the included presets. Default: 1.'),
  ...policyKeys,
})

export type PolicyData = z.infer<typeof includedFile> & Pick<z.infer<typeof policyFile>, 'presets_version'>
export type RoleData = z.infer<typeof role>
export type GrantData = z.infer<typeof grant>
export type ToolData = z.infer<typeof tool>
export type AccessData = z.infer<typeof access>
