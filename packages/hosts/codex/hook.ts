import { announceAgent, endSession, finishSpawn, markAgent } from '../../guard/doors.js'
import { endCommand } from '../../guard/operator.js'
import type { Adapter } from '../common/host.js'
import { patchCall } from '../common/patch.js'
import { objectIn, optionalTextIn, type Payload, textIn } from '../common/payload.js'
import { NO_OBJECTION, output } from '../common/reply.js'
import {
  answerCall,
  bookkeeping,
  named,
  objectFrom,
  onFiles,
  otherEvent,
  type Translate,
  textsIn,
} from '../common/translation.js'
import { ENCRYPTED_PROMPTS } from './host.js'

const BRIEFING = `capchain checks every tool call here; a refusal says what to do next. ${ENCRYPTED_PROMPTS} \
If you are asked to limit a sub-agent with such a block and your spawn tool takes a task_name, say that it will not hold.`

/** Its built-in types of agent, under the names that policies know. */
const TYPES = new Map([
  ['default', 'general-purpose'],
  ['explorer', 'Explore'],
])

function typeIn(fields: Payload): string {
  const [type = 'default'] = textsIn(fields, 'agent_type')
  return TYPES.get(type) ?? type
}

/** The message is text, or items of text. */
const promptOf = ({ message, items }: Payload): string =>
  [message, ...[items].flat().map((item) => objectFrom(item)?.text)].filter(Boolean).join('\n')

const TOOLS = new Map<string, Translate>([
  ['apply_patch', (input, place) => patchCall(textIn(input, 'command'), place)],
  ['view_image', (input, place) => onFiles('Read', textsIn(input, 'path'), place)],
  ['spawn_agent', (input) => ({ tool: 'Agent', input: { subagent_type: typeIn(input), prompt: promptOf(input) } })],
  ['read_mcp_resource', (input) => ({ tool: 'ReadMcpResourceTool', input })],
  ...named('send_input send_message followup_task resume_agent', (input) => ({
    tool: 'SendMessage',
    input: input.target === '/root' ? { ...input, to: 'main' } : input,
  })),
  ...named('close_agent interrupt_agent', (input) => ({ tool: 'TaskStop', input })),
  ...bookkeeping('update_plan', 'request_user_input', 'tool_search', 'wait_agent', 'list_agents', 'list_agent_models'),
  ...bookkeeping('clocksleep', 'clockcurr_time', 'request_user_input_async', 'send_message_to_user_async', 'wait'),
  ...bookkeeping('list_mcp_resources', 'list_mcp_resource_templates', 'get_goal', 'get_context_remaining'),
])

/** Codex joins a built-in tool's namespace to its name. */
const toolIn = (payload: Payload): string =>
  textIn(payload, 'tool_name').replace(/^(?:collaboration|multi_agent_v1)/, '')

export const answer: Adapter = async (payload, run) => {
  const event = textIn(payload, 'hook_event_name')
  const session = textIn(payload, 'session_id')
  switch (event) {
    case 'PreToolUse': {
      const caller = {
        session,
        agent: optionalTextIn(payload, 'agent_id'),
        call: optionalTextIn(payload, 'tool_use_id'),
      }
      const [tool, input] = [toolIn(payload), objectIn(payload, 'tool_input')]
      return answerCall(
        run,
        caller,
        optionalTextIn(payload, 'cwd'),
        (place) => TOOLS.get(tool)?.(input, place) ?? { tool, input },
        { tellsOfEnd: tool === 'Bash' },
      )
    }
    case 'SessionStart':
      return output(event, { additionalContext: BRIEFING }, { systemMessage: `capchain: ${ENCRYPTED_PROMPTS}` })
    case 'PostToolUse':
      if (toolIn(payload) === 'Bash') await endCommand(run.open(), session, textIn(payload, 'tool_use_id'))
      if (toolIn(payload) === 'spawn_agent') {
        const child = optionalTextIn(objectFrom(payload.tool_response) ?? {}, 'agent_id')
        // Some versions do not name the child. The spawn must then stay open, or its limits would be lost.
        if (child !== undefined) finishSpawn(run.open(), session, textIn(payload, 'tool_use_id'), child)
      }
      break
    case 'SubagentStart':
      announceAgent(run.open(), { session, hostId: textIn(payload, 'agent_id'), type: typeIn(payload) })
      break
    case 'SubagentStop':
      markAgent(run.open(), session, textIn(payload, 'agent_id'), 'stopped')
      break
    case 'SessionEnd':
      endSession(run.open(), session)
      break
    default:
      return otherEvent(event, payload)
  }
  return NO_OBJECTION
}
