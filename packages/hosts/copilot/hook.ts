// Copilot CLI sends camelCase fields to its own hooks. To those in Claude Code's settings it sends snake_case, with
// Claude Code's names for its tools but its own for their arguments.
import type { Place } from '../../accesses/need.js'
import { sha256Hex } from '../../core/bytes.js'
import { malformed } from '../../core/errors.js'
import { announceAgent, endSession, markAgent } from '../../guard/doors.js'
import { bind } from '../../guard/operator.js'
import type { Adapter, HookRun } from '../common/host.js'
import { patchCall } from '../common/patch.js'
import { optionalTextIn, type Payload, textIn } from '../common/payload.js'
import { NO_OBJECTION, type Reply } from '../common/reply.js'
import {
  answerCall,
  bookkeeping,
  named,
  objectFrom,
  oneGlob,
  onFiles,
  otherEvent,
  search,
  shell,
  type Translate,
  type Translated,
  textsIn,
} from '../common/translation.js'
import { isFromVsCode, unknownTool, VSCODE_TOOLS } from './vscode.js'

const TYPES = new Map([['explore', 'Explore']])
const typeOf = (type: string | undefined): string | undefined => type && (TYPES.get(type) ?? type)

const pathsIn = (input: Payload): string[] => textsIn(input, 'path', 'paths', 'file_path')

const edit: Translate = (input, place) => {
  const [patch] = textsIn(input, 'input', 'patch')
  return patch === undefined ? onFiles('Edit', pathsIn(input), place) : patchCall(patch, place)
}

const TOOLS = new Map<string, Translate>([
  ...named('bash Bash', (input) => shell(input)),
  ...named('powershell', (input) => ({ tool: 'PowerShell', input })),
  ...named('view Read', (input, place) => onFiles('Read', pathsIn(input), place)),
  ...named('create Write', (input, place) => onFiles('Write', pathsIn(input), place)),
  ...named('edit Edit apply_patch', edit),
  ...named('str_replace_editor', (input, place) =>
    onFiles(input.command === 'view' ? 'Read' : 'Edit', pathsIn(input), place),
  ),
  ...named('grep rg Grep', (input, place) =>
    search('Grep', { type: input.type, glob: oneGlob(textsIn(input, 'glob')[0]) }, pathsIn(input), place),
  ),
  ...named('glob Glob', (input, place) => search('Glob', { pattern: input.pattern }, pathsIn(input), place)),
  // The session's own to-do database. Only these statements reach another file.
  [
    'sql',
    (input) => ({
      tool: /\b(?:attach|vacuum|load_extension)\b/i.test(textIn(input, 'query')) ? 'sql' : 'TodoWrite',
      input,
    }),
  ],
  ...named('web_fetch', (input) => ({ tool: 'WebFetch', input })),
  ...named('web_search', (input) => ({ tool: 'WebSearch', input })),
  ...named('write_agent', (input) => ({ tool: 'SendMessage', input })),
  ...named('task Task Agent', (input) => ({
    tool: 'Agent',
    input: { subagent_type: typeOf(textsIn(input, 'agent_type')[0]), prompt: input.prompt },
  })),
  ...bookkeeping('ask_user', 'report_intent', 'update_todo', 'skill', 'task_complete', 'exit_plan_mode'),
  ...bookkeeping('read_bash', 'list_bash', 'stop_bash', 'read_agent', 'list_agents', 'fetch_copilot_cli_documentation'),
])

/** An MCP tool is `SERVER-TOOL`, and both may hold hyphens. An allow counts for the last split, and a deny for any. */
function mcpCall(name: string, input: Payload): Translated {
  const splits = [...name.matchAll(/-/g)].map(({ index }) => ({
    server: name.slice(0, index),
    tool: name.slice(index + 1),
  }))
  const aliases = splits.flatMap(({ server, tool }) => [`tool:mcp__${server}__${tool}`, `tool:${tool}`])
  const denies = {
    need: 'resource',
    scope: 'execute',
    resource: `tool:${name}`,
    aliases,
    attributes: input,
    denyOnly: true,
  } as const
  return { ...splits.at(-1), input, needs: [denies] }
}

function translate(tool: string, given: unknown, place: Place, inVsCode: boolean): Translated | Promise<Translated> {
  // A patch comes as bare text.
  const input =
    objectFrom(given) ?? (typeof given === 'string' && TOOLS.get(tool) === edit ? { patch: given } : undefined)
  if (!input) throw malformed("The hook's input has no object for the tool's arguments")
  const known = TOOLS.get(tool) ?? VSCODE_TOOLS.get(tool)
  if (known) return known(input, place)
  if (inVsCode) return unknownTool(tool)
  return /^[^-].{0,254}-[^-]+$/.test(tool) ? mcpCall(tool, input) : { tool, input }
}

const inSnakeCase = (payload: Payload): Payload =>
  Object.fromEntries(Object.entries(payload).map(([key, value]) => [key.replace(/[A-Z]/g, '_$&').toLowerCase(), value]))

/** Most of its own payloads do not name their event. */
function eventOf(fields: Payload): string {
  const [name] = textsIn(fields, 'hook_event_name', 'hook_name')
  if (name !== undefined) return name.charAt(0).toLowerCase() + name.slice(1)
  if ('tool_name' in fields || 'tool_args' in fields) return 'tool_result' in fields ? 'postToolUse' : 'preToolUse'
  if ('agent_name' in fields) return 'stop_reason' in fields ? 'subagentStop' : 'subagentStart'
  return 'reason' in fields ? 'sessionEnd' : 'other'
}

/** A sub-agent has a session of its own, and names its parent: the top session, or another sub-agent. */
function lineageOf(
  fields: Payload,
  { open }: HookRun,
): { session: string; agent?: string | undefined; parent?: string | undefined } {
  const [session, agent] = [textIn(fields, 'session_id'), optionalTextIn(fields, 'agent_id')]
  if (agent === undefined) return { session }
  const parent = open().store.agents.get(optionalTextIn(fields, 'parent_agent_id') ?? session)
  return { session: parent?.session ?? session, agent, parent: parent?.hostId }
}

/** It shows the model no standard error. */
function inItsWords(reply: Reply): Reply {
  const denial = { permissionDecision: 'deny', permissionDecisionReason: reply.stderr?.trimEnd() }
  return reply.status === 0 ? reply : { ...reply, stdout: `${JSON.stringify(denial)}\n` }
}

export const answer: Adapter = async (payload, run) => {
  const fields = inSnakeCase(payload)
  const event = eventOf(fields)
  const { session, agent, parent } = lineageOf(fields, run)
  if (event === 'preToolUse') {
    const given = fields.tool_args ?? fields.tool_input
    // It gives calls no id. This one is the same in both spellings, so a spawn that both hooks see counts once.
    const call = sha256Hex(
      JSON.stringify([new Date(fields.timestamp as string), agent, objectFrom(given)?.prompt, objectFrom(given)?.name]),
    )
    const translated = (place: Place) => translate(textIn(fields, 'tool_name'), given, place, isFromVsCode(payload))
    return inItsWords(await answerCall(run, { session, agent, call }, optionalTextIn(fields, 'cwd'), translated))
  }
  if (event === 'subagentStart' && agent !== undefined) {
    announceAgent(run.open(), { session, hostId: agent, type: typeOf(optionalTextIn(fields, 'agent_type')) })
    bind(run.open(), session, agent, { parent })
  } else if (event === 'subagentStop' && agent !== undefined) markAgent(run.open(), session, agent, 'stopped')
  else if (event === 'sessionEnd' && agent === undefined) endSession(run.open(), session)
  else return otherEvent(event, fields)
  return NO_OBJECTION
}
