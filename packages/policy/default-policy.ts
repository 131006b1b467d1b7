import { readAgentDefinitions } from './claude/agent-files.js'
import { agentRoles } from './claude/agent-roles.js'
import { compilePolicy } from './compile.js'
import { DEFAULT_TEXT } from './default-text.js'
import { withRoles } from './edit.js'
import { POLICY_FILE } from './files.js'
import { writtenRoles } from './written-roles.js'

/** The commented policy that `init` writes, with a role for each agent that the project already defines. */
export function defaultPolicyText(workspaceRoot: string): string {
  const agents = readAgentDefinitions(workspaceRoot)
  if (agents.length === 0) return DEFAULT_TEXT
  const file = { name: POLICY_FILE, text: DEFAULT_TEXT }
  return withRoles(file, agentRoles(agents, compilePolicy([file]), writtenRoles(file).whole, []))
}
