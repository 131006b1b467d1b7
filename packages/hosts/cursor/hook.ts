import path from 'node:path'
import type { Place } from '../../accesses/need.js'
import { malformed } from '../../core/errors.js'
import { endSession } from '../../guard/doors.js'
import type { Adapter } from '../common/host.js'
import { type Payload, textIn } from '../common/payload.js'
import { NO_OBJECTION, type Reply } from '../common/reply.js'
import {
  anonymousSpawn,
  answerCall,
  objectFrom,
  oneGlob,
  onFiles,
  otherEvent,
  readingsOf,
  search,
  shell,
  type Translate,
  type Translated,
  textsIn,
} from '../common/translation.js'

const pathsIn = (input: Payload): string[] => textsIn(input, 'file_path', 'path', 'target_file', 'target_directory')

const remove: Translate = (input, place) => {
  const folders = pathsIn(input).flatMap((name) => readingsOf(name, place))
  const call = onFiles('Write', pathsIn(input), place)
  return { ...call, needs: folders.map((path) => ({ need: 'tree', scope: 'write', path })) }
}

const grep: Translate = (input, place) =>
  search('Grep', { type: input.type, glob: oneGlob(textsIn(input, 'glob')[0]) }, pathsIn(input), place)

const glob: Translate = (input, place) =>
  search('Glob', { pattern: textsIn(input, 'glob_pattern', 'pattern')[0] }, pathsIn(input), place)

const TOOLS = new Map<string, Translate>([
  ['Shell', (input, { cwd }) => shell(input, path.resolve(cwd, textsIn(input, 'working_directory', 'cwd')[0] ?? ''))],
  ['Read', (input, place) => onFiles('Read', pathsIn(input), place)],
  ['Write', (input, place) => onFiles('Write', pathsIn(input), place)],
  ['Edit', (input, place) => onFiles('Edit', pathsIn(input), place)],
  ['StrReplace', (input, place) => onFiles('Edit', pathsIn(input), place)],
  ['Delete', remove],
  ['Grep', grep],
  ['Glob', glob],
  ['Task', (input) => anonymousSpawn(textsIn(input, 'subagent_type')[0], input)],
])

const MCP = 'MCP:'

/** An MCP call comes twice: first without its server's name, and then with it. */
function translate(event: string, payload: Payload, place: Place): Translated | Promise<Translated> {
  const tool = textIn(payload, 'tool_name')
  const input = objectFrom(payload.tool_input)
  if (!input) throw malformed('The hook\'s input has no object for "tool_input"')
  const [server = 'unnamed'] = textsIn(payload, 'mcp_server_name')
  if (event === 'beforeMCPExecution') return { tool, server, input, isPaid: true }
  if (tool.startsWith(MCP)) return { tool: tool.slice(MCP.length), server, input }
  return TOOLS.get(tool)?.(input, place) ?? { tool, input }
}

/** With `failClosed`, silence blocks too. */
function inItsWords(reply: Reply): Reply {
  const message = reply.stderr?.trimEnd()
  const output =
    reply.status === 0 ? { permission: 'allow' } : { permission: 'deny', user_message: message, agent_message: message }
  return { ...reply, stdout: `${JSON.stringify(output)}\n` }
}

/** A sub-agent's calls come as a conversation of their own that nothing links to its parent, so each is a main agent. */
export const answer: Adapter = async (payload, run) => {
  const event = textIn(payload, 'hook_event_name')
  const session = textIn(payload, 'conversation_id')
  const [cwd] = textsIn(payload, 'cwd', 'workspace_roots')
  const evaluate = async (call: Parameters<typeof answerCall>[3]): Promise<Reply> =>
    inItsWords(await answerCall(run, { session }, cwd, call))
  switch (event) {
    case 'PreToolUse':
    case 'preToolUse':
    case 'beforeMCPExecution':
      return evaluate((place) => translate(event, payload, place))
    case 'beforeShellExecution':
      return evaluate(() => shell(payload))
    case 'beforeReadFile':
      return evaluate((place) => onFiles('Read', pathsIn(payload), place))
    case 'sessionEnd':
      endSession(run.open(), session)
      return NO_OBJECTION
    default:
      return otherEvent(event, payload)
  }
}
