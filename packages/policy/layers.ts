// An organisation's policy, a user's and a project's, as one. A lower layer can take rights away, and add none.

import { sha256Hex } from '../core/bytes.js'
import { invalidInput } from '../core/errors.js'
import { oncePer } from '../core/once-per.js'
import { givesRights } from './ceiling.js'
import type { Ceiling, Policy, Tool } from './policy.js'
import { DEFAULT_SANDBOX, SANDBOX_LEVELS, type SandboxPolicy } from './sandbox.js'

export interface Layers {
  readonly organisation?: Policy | undefined
  readonly user?: Policy | undefined
  readonly project?: Policy | undefined
  /** The user has accepted the project's policy as it now stands, so it takes the place of their own. */
  readonly accepted: boolean
}

/** The policy in force. It parses nothing, so it can run on every call. */
export function combine({ organisation, user, project, accepted }: Layers): Policy {
  const personal = user && project && !accepted ? limit(project, { layer: 'user', policy: user }) : (project ?? user)
  if (personal && organisation) return limit(personal, { layer: 'organisation', policy: organisation })
  const only = personal ?? organisation
  if (!only) throw invalidInput('There is no policy to combine')
  return only
}

/** It starts from the upper policy, so a setting that is not named here cannot be loosened from below. */
function limit(lower: Policy, ceiling: Ceiling): Policy {
  const upper = ceiling.policy
  const isCapped = givesRights(upper)
  const known = new Set(upper.tools.map((tool) => JSON.stringify(tool)))
  const furtherTools = lower.tools.filter((tool) => !known.has(JSON.stringify(tool)))
  return {
    ...upper,
    hash: sha256Hex(`${ceiling.layer} ${upper.hash} ${lower.hash}`),
    source: { ...lower.source, files: [...lower.source.files, ...upper.source.files] },
    main: lower.main,
    roles: lower.roles,
    grants: lower.grants,
    capabilities: lower.capabilities,
    ceilings: [...(lower.ceilings ?? []), ceiling],
    deny: distinct([...upper.deny, ...lower.deny]),
    mode: lower.mode === 'enforce' ? 'enforce' : upper.mode,
    skipPrompts: upper.skipPrompts && lower.skipPrompts,
    audit: {
      checkpointEvery: Math.min(upper.audit.checkpointEvery, lower.audit.checkpointEvery),
      postQuantum: upper.audit.postQuantum || lower.audit.postQuantum,
    },
    sandbox: limitSandbox(lower.sandbox ?? DEFAULT_SANDBOX, ceiling),
    tools: [...upper.tools, ...furtherTools.map((tool) => (isCapped ? capped(tool, upper) : tool))],
    // Facts and requests both lead to rights that no role lists.
    attributes: isCapped ? { ...upper.attributes, types: lower.attributes.types } : lower.attributes,
    requests: isCapped ? upper.requests : (upper.requests ?? lower.requests),
    // Whoever names an issuer can be anyone there, so a project that is not accepted names none.
    people: isCapped || ceiling.layer === 'user' ? upper.people : (upper.people ?? lower.people),
    exclusive:
      upper.exclusive || lower.exclusive ? [...(upper.exclusive ?? []), ...(lower.exclusive ?? [])] : undefined,
  }
}

/** The paths that open a sandbox are the upper policy's. An organisation that demands no sandbox leaves those that lift no deny. */
function limitSandbox(lower: SandboxPolicy, { layer, policy }: Ceiling): SandboxPolicy {
  const upper = policy.sandbox ?? DEFAULT_SANDBOX
  const { outputs, read, write, createIn } = layer === 'organisation' && upper.minimum === 'none' ? lower : upper
  return {
    ...{ ...upper, outputs, read, write, createIn },
    minimum: SANDBOX_LEVELS.findLast((level) => level === upper.minimum || level === lower.minimum) ?? upper.minimum,
    confineMain: upper.confineMain || lower.confineMain,
  }
}

/** `requires` stands in for a grant of the tool, and a low sensitivity can meet one. Only the upper policy opens a tool. */
function capped(tool: Tool, upper: Policy): Tool {
  const alike = upper.tools.filter(({ name }) => name === tool.name)
  const isWaived = alike.some(({ requires, server }) => requires && server === tool.server)
  const mayRate = alike.some(({ sensitivity }) => sensitivity !== undefined) || !asksSensitivity(upper)
  return {
    ...tool,
    requires: isWaived ? tool.requires : undefined,
    sensitivity: mayRate ? tool.sensitivity : undefined,
    isCapped: true,
  }
}

const asksSensitivity = oncePer(({ grants, roles, capabilities, deny }: Policy) =>
  JSON.stringify([grants, roles, capabilities, deny]).includes('"resource.sensitivity"'),
)

const distinct = <Item>(items: readonly Item[]): Item[] => [
  ...new Map(items.map((item) => [JSON.stringify(item), item])).values(),
]
