import { isSpawn } from '../../accesses/tools/builtin-tools.js'
import { malformed } from '../../core/errors.js'
import { isObject } from '../../core/values.js'
import { announceAgent, endSession, finishSpawn, markAgent, startSession } from '../../guard/doors.js'
import { endBackgroundCommands, endCommand, NOT_ACCEPTED } from '../../guard/operator.js'
import type { HookRun } from '../common/host.js'
import { optionalTextIn, type Payload, textIn } from '../common/payload.js'
import { NO_OBJECTION, output, type Reply } from '../common/reply.js'
import { metadataFolderOf } from './hook.js'

export const BRIEFING = `capchain checks every tool call here; a refusal says what to do next. To give a sub-agent only what its task needs, \
end its prompt with a block like this (every key is optional):

\`\`\`capchain
only: ["write file:src/cart/**"]
deny: ["execute cmd:git push"]
ttl: 30m
task: cart-total
\`\`\`

"only" limits the scopes and kinds of resource that it names, and leaves the rest of the role alone. A block never adds rights.`

/** The events that are not tool calls. */
export async function noteEvent(event: string, payload: Payload, { open }: HookRun): Promise<Reply> {
  const session = (): string => textIn(payload, 'session_id')
  switch (event) {
    case 'SessionStart': {
      await startSession(open(), session())
      const { project, accepted } = await open().layers()
      const notice = `capchain: ${NOT_ACCEPTED.reason}. ${NOT_ACCEPTED.suggestion}`
      if (!project || accepted) return output(event, { additionalContext: BRIEFING })
      return output(
        event,
        { additionalContext: `${BRIEFING}\n\nThe person was told: ${notice}` },
        { systemMessage: notice },
      )
    }
    case 'SessionEnd':
      endSession(open(), session())
      await endBackgroundCommands(open(), session())
      break
    case 'SubagentStart': {
      const type = payload.agent_type ? textIn(payload, 'agent_type') : undefined
      announceAgent(open(), {
        session: session(),
        hostId: textIn(payload, 'agent_id'),
        type,
        sideFolder: metadataFolderOf(payload),
      })
      break
    }
    case 'SubagentStop':
      try {
        markAgent(open(), session(), textIn(payload, 'agent_id'), 'stopped')
        await endBackgroundCommands(open(), session(), textIn(payload, 'agent_id'))
      } catch {
        // A refusal here would make the agent keep going, and the mark only shows in the tree.
      }
      break
    case 'PostToolUse':
    case 'PostToolUseFailure':
    case 'PermissionDenied':
      if (payload.tool_name === 'Bash') await endCommand(open(), session(), textIn(payload, 'tool_use_id'))
      if (isSpawn(optionalTextIn(payload, 'tool_name'))) {
        const reply = isObject(payload.tool_response) ? payload.tool_response : {}
        const child = optionalTextIn(reply, 'agentId')
        // A spawn that succeeded and names no agent may still have one coming, which must get its task.
        const isOver = child !== undefined || event !== 'PostToolUse' || reply.status === 'remote_launched'
        if (isOver)
          finishSpawn(open(), session(), textIn(payload, 'tool_use_id'), child, reply.status === 'teammate_spawned')
      }
      break
    default:
      if ('tool_name' in payload) throw malformed(`A tool call came in the unknown event ${event}`)
  }
  return NO_OBJECTION
}
