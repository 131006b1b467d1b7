import { z } from 'zod'
import { CapchainError } from '../../core/errors.js'
import { firstLacking } from '../../core/mint/mint.js'
import { currentGrants } from '../agents/grants.js'
import { chainsOf } from '../agents/separation-of-duties.js'
import { escalate } from '../requests/escalate.js'
import { effectiveRightsOf, isBase, rightToCall, wantedBy } from '../requests/request.js'
import { sensitivityOf } from '../requests/sensitivity.js'
import type { ToolWorkspace } from './registry.js'

export interface ListedTool {
  readonly name: string
  readonly description: string
  /** JSON Schema, as models take it. */
  readonly input: object
  readonly sensitivity: number
  /** `use`: it holds the right to call the tool. `ask`: the policy's rules let it ask for that. */
  readonly may: 'use' | 'ask'
}

/** The registered tools that are of any use to an agent. It grants nothing, and calls no superior's function. */
export async function toolsFor(workspace: ToolWorkspace, agent: string, type?: string): Promise<ListedTool[]> {
  const policy = await workspace.policy()
  const resolvedGrants = await currentGrants(workspace, policy, agent, workspace.now())
  const held = effectiveRightsOf(workspace, chainsOf(resolvedGrants))
  const base = resolvedGrants.find(isBase)

  async function mayOf(tool: string): Promise<ListedTool['may'] | undefined> {
    if (held.some((rights) => !firstLacking(rights, rightToCall(policy, tool)))) return 'use'
    if (!base) return undefined
    const request = { base, tool, type, task: base.grant.task, wanted: wantedBy(policy, { tool }) }
    try {
      return (await escalate({ workspace, policy, request })) && 'ask'
    } catch (error) {
      if (error instanceof CapchainError && error.code !== 'internal_error') return undefined
      throw error
    }
  }

  const listed: ListedTool[] = []
  for (const { name, description, input } of workspace.definitions.values()) {
    const may = await mayOf(name)
    if (!may) continue
    const sensitivity = sensitivityOf(workspace, policy, rightToCall(policy, name))
    listed.push({
      name,
      description,
      input: z.toJSONSchema(input, { io: 'input', unrepresentable: 'any' }),
      sensitivity,
      may,
    })
  }
  return listed
}
