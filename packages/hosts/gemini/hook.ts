import { endSession } from '../../guard/doors.js'
import type { Adapter } from '../common/host.js'
import { objectIn, optionalTextIn, textIn } from '../common/payload.js'
import { NO_OBJECTION } from '../common/reply.js'
import { answerCall, otherEvent } from '../common/translation.js'
import { GEMINI_TOOLS } from './tools.js'

/** Its calls name no agent, so all of them are the session's main agent's. */
export const answer: Adapter = async (payload, run) => {
  const event = textIn(payload, 'hook_event_name')
  const session = textIn(payload, 'session_id')
  if (event === 'SessionEnd') {
    endSession(run.open(), session)
    return NO_OBJECTION
  }
  if (event !== 'BeforeTool') return otherEvent(event, payload)
  const [tool, input] = [textIn(payload, 'tool_name'), objectIn(payload, 'tool_input')]
  return answerCall(run, { session }, optionalTextIn(payload, 'cwd'), (place) => {
    if (payload.mcp_context === undefined) return GEMINI_TOOLS.get(tool)?.(input, place) ?? { tool, input }
    // The name that the model uses is cut to 64 characters.
    const context = objectIn(payload, 'mcp_context')
    return { tool: textIn(context, 'tool_name'), server: textIn(context, 'server_name'), input }
  })
}
