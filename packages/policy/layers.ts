// An organisation's policy, a user's and a project's, as one. A lower layer can take rights away, and add none.

import { sha256Hex } from '../core/bytes.js'
import { invalidInput } from '../core/errors.js'
import { distinct } from '../core/lists.js'
import { oncePer } from '../core/once-per.js'
import { givesRights } from './ceiling.js'
import { CLOCK_FACTS } from './facts.js'
import type { Ceiling, Policy, StatedAttributes, Tool, Values } from './policy.js'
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
    tools: [...upper.tools, ...missingFrom(upper.tools, lower.tools).map((tool) => limitTool(tool, upper))],
    attributes: limitAttributes(lower.attributes, upper),
    // Requests lead to rights that no role lists.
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
  const dropped = missingFrom(lower.credentials, DEFAULT_SANDBOX.credentials)
  return {
    ...{ ...upper, outputs, read, write, createIn },
    credentials: missingFrom(dropped, upper.credentials),
    minimum: SANDBOX_LEVELS.findLast((level) => level === upper.minimum || level === lower.minimum) ?? upper.minimum,
    confineMain: upper.confineMain || lower.confineMain,
  }
}

/** `requires` stands in for a grant of the tool, and a low sensitivity can meet one or lift a deny. */
function limitTool(tool: Tool, upper: Policy): Tool {
  const alike = upper.tools.filter(({ name }) => name === tool.name)
  const mayRate = alike.some(({ sensitivity }) => sensitivity !== undefined) || !asksAbout(upper, SENSITIVITY)
  const rated = { ...tool, sensitivity: mayRate ? tool.sensitivity : undefined }
  if (!givesRights(upper)) return rated
  const isWaived = alike.some(({ requires, server }) => requires && server === tool.server)
  return { ...rated, requires: isWaived ? tool.requires : undefined, isCapped: true }
}

/** Only the upper policy states the facts that its conditions go by. Agents' attributes are read from each layer itself. */
function limitAttributes(lower: StatedAttributes, upper: Policy): StatedAttributes {
  const { resources, environment, timezone } = upper.attributes
  const unasked = (values: Values): Values =>
    Object.fromEntries(Object.entries(values).filter(([name]) => !asksAbout(upper, name)))
  return {
    types: lower.types,
    resources: [...lower.resources.map((entry) => ({ ...entry, values: unasked(entry.values) })), ...resources],
    environment: { ...unasked(lower.environment), ...environment },
    timezone: CLOCK_FACTS.some((name) => asksAbout(upper, name)) ? timezone : (timezone ?? lower.timezone),
  }
}

const SENSITIVITY = 'resource.sensitivity'

const asksAbout = (policy: Policy, fact: string): boolean => textOfConditions(policy).includes(JSON.stringify(fact))

const textOfConditions = oncePer(({ grants, roles, capabilities, deny, requests }: Policy) => {
  // A request has the highest sensitivity that any layer states, so a lower one cannot reduce that.
  const offers = requests?.rules.map(({ allow, conditions }) => [allow, conditions.filter(([n]) => n !== SENSITIVITY)])
  const rules = roles.map(({ allow, deny, exceptions }) => [allow, deny, exceptions])
  return JSON.stringify([grants, rules, capabilities, deny, offers])
})

function missingFrom<Item>(others: readonly Item[], items: readonly Item[]): Item[] {
  const known = new Set(others.map((other) => JSON.stringify(other)))
  return items.filter((item) => !known.has(JSON.stringify(item)))
}
