// The person's answer to a refusal. No agent can reach this: the commands that call it are protected.

import { invalidInput } from '../../core/errors.js'
import { withAddition } from '../../policy/addition.js'
import { compilePolicy } from '../../policy/compile.js'
import { withExceptions } from '../../policy/exceptions.js'
import type { PolicyFile } from '../../policy/policy.js'
import { grant } from '../agents/grant.js'
import { agentNamed } from '../agents/sessions.js'
import { editablePolicy, savePolicy } from '../workspace/policy-editing.js'
import type { Workspace } from '../workspace/workspace.js'
import { type NarrowestChange, ruleOfAccess } from './narrowest-change.js'

/** Gives the refused agent a token, and widens its own task. Returns when the token expires, if there is one. */
export async function allowForAgent(
  workspace: Workspace,
  { entry, forAgent }: NarrowestChange,
  ttl?: number,
): Promise<number | undefined> {
  if ('why' in forAgent) throw invalidInput(`It cannot be allowed for this agent alone. ${forAgent.why}`)
  const { allow, exceptions } = forAgent
  const { id } = agentNamed(workspace, entry.agent as string)
  const granted =
    allow.length > 0
      ? await grant(workspace, { agent: id, nearest: true, allow: allow.map(ruleOfAccess), ttl })
      : undefined
  workspace.store.db.transaction(() => {
    recordAllowance(workspace, entry.key, 'for this agent', [...allow, ...exceptions], id)
    if (exceptions.length === 0) return
    const agent = agentNamed(workspace, id)
    const deny = withExceptions(agent.deny, exceptions.map(ruleOfAccess))
    workspace.store.agents.save({ ...agent, deny, revision: agent.revision + 1 })
  })
  return granted?.chain.expires
}

/** The policy's file before and after the change. */
export function changedPolicy(workspace: Workspace, { forGood }: NarrowestChange): { file: PolicyFile; text: string } {
  if ('why' in forGood) throw invalidInput(`It cannot be allowed in the policy. ${forGood.why}`)
  const [file, ...further] = editablePolicy(workspace.location)
  const text = withAddition(file, forGood)
  const after = compilePolicy([{ ...file, text }, ...further])
  const overridden =
    further.length > 0 &&
    [...forGood.roles.keys()].find((name) => {
      const [role, former] = [after, compilePolicy([file, ...further])].map(({ roles }) =>
        JSON.stringify(roles.find((each) => each.name === name)),
      )
      return role === former
    })
  if (overridden)
    throw invalidInput(`The role ${overridden} has a file of its own in policies/`, 'Add the rules to that file.')
  return { file, text }
}

/** Edits the policy, and returns the file's name. */
export function allowForGood(workspace: Workspace, change: NarrowestChange): string {
  const { file, text } = changedPolicy(workspace, change)
  recordAllowance(workspace, change.entry.key, `in ${file.name}`, change.accesses)
  savePolicy(workspace.location, file, text)
  return file.name
}

function recordAllowance(
  workspace: Workspace,
  key: string,
  where: string,
  accesses: readonly string[],
  agent?: string,
): void {
  workspace.record({
    event: 'operator',
    decision: 'grant',
    reason: `The person allowed ${key} ${where}`,
    agent,
    accesses,
  })
}
