import { readAgentDefinitions } from './claude/agent-files.js'
import { agentRoles } from './claude/agent-roles.js'
import { compilePolicy } from './compile.js'
import { DEFAULT_FILE, DEFAULT_TEXT } from './default-text.js'
import { dataOf, toYaml, withRoles } from './edit.js'
import { PROJECT_FOLDER } from './files.js'
import type { PolicyFile } from './policy.js'
import { writtenRoles } from './written-roles.js'

const AGENTS_FILE = 'agents.yaml'
const HEADING = '# A role for each agent in .claude/agents, made from its tools. Edit it as you would policy.yaml.\n'

/**
 * The files that `init` writes, with policy.yaml last. A project may define dozens of agents, so their roles go in a
 * file of their own.
 */
export function defaultPolicyFiles(workspaceRoot: string): PolicyFile[] {
  const file = DEFAULT_FILE
  const agents = readAgentDefinitions(workspaceRoot)
  if (agents.length === 0) return [file]
  const { roles } = dataOf(withRoles(file, agentRoles(agents, compilePolicy([file]), writtenRoles(file).whole, [])))
  return [
    { name: `${PROJECT_FOLDER}/${AGENTS_FILE}`, text: HEADING + toYaml({ roles }) },
    {
      ...file,
      text: DEFAULT_TEXT.replace(/^include:.*\n(?: .*\n)+/m, `$&  - ${AGENTS_FILE} # this project's own agents\n`),
    },
  ]
}
