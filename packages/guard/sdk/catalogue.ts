import { z } from 'zod'
import { isAboutTheCall } from '../../core/errors.js'
import { currentGrants, issuedChain } from '../agents/grants.js'
import { filter } from '../decide/filter.js'
import { ownCircumstances } from '../decide/load-principal.js'
import { escalate } from '../requests/escalate.js'
import { isBase, rightToCall, wantedBy } from '../requests/request.js'
import { sensitivityOf } from '../requests/sensitivity.js'
import type { ToolWorkspace } from './registry.js'

/** A registered tool, as a model can be told of it. */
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
  const base = (await currentGrants(workspace, policy, agent, workspace.now())).find(isBase)
  const call = { caller: { agent }, env: {}, ...(base?.issued && ownCircumstances(issuedChain(base.issued))) }
  const tools = [...workspace.definitions.values()]
  const { usable, ungranted } = await filter(workspace, call, tools, ({ name }) => ({ tool: name }))

  async function mayRequest(tool: string): Promise<boolean> {
    if (!base) return false
    const request = { base, tool, type, task: base.grant.task, wanted: wantedBy(policy, { tool }) }
    try {
      return Boolean(await escalate({ workspace, policy, request }))
    } catch (error) {
      if (isAboutTheCall(error)) return false
      throw error
    }
  }

  const listed: ListedTool[] = []
  for (const tool of tools) {
    const { name, description } = tool
    const isUsable = usable.includes(tool)
    if (!isUsable && !(ungranted.includes(tool) && (await mayRequest(name)))) continue
    const input = z.toJSONSchema(tool.input, { io: 'input', unrepresentable: 'any' })
    const sensitivity = sensitivityOf(workspace, policy, rightToCall(policy, name))
    listed.push({ name, description, input, sensitivity, may: isUsable ? 'use' : 'ask' })
  }
  return listed
}
