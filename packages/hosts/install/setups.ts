// Where each host keeps its hooks, and how it spells them.

import { claudeVersion, isBefore, SKIPS_UNKNOWN_EVENTS } from '../claude-code/version.js'
import type { Payload } from '../hook/host.js'
import type { HostName } from '../hook/hosts.js'
import type { Entries } from './entries.js'
import type { Line } from './hook-line.js'

interface Setup {
  readonly title: string
  /** From the project's root. */
  readonly file: string
  /** The host means this file to stay out of git. */
  readonly isPersonal?: boolean
  readonly allowsComments?: boolean
  /** Top-level keys that the host insists on. */
  readonly required?: Payload
  /** The project as a shell word, if the host starts its hooks elsewhere. */
  readonly folder?: string
  /** Other hosts load this file too, so its line names no host and the payload decides. */
  readonly isShared?: boolean
  /** The event that comes before each tool call. */
  readonly gate: string
  readonly entries: (line: Line) => Entries
  /** A call that reads this file, as the host would send it. */
  readonly sampleRead: (file: string, session: string) => Payload
  readonly next: string
}

/** Far above the hook's own 10 s, since most hosts let a call through on a time-out. */
const TIMEOUT_SECONDS = 120

/** Hosts let a call through on any failure but status 2. */
const closed = ({ check, command }: Line): string => `${check}; ${command} || exit 2`
/** For events that stop nothing. On `SubagentStop`, status 2 would even keep the agent going. */
const quiet = ({ command }: Line): string => `${command} || exit 0`

const group = (command: string, more?: Payload): Payload => ({
  hooks: [{ type: 'command', command, timeout: TIMEOUT_SECONDS, ...more }],
})

function claudeEntries(line: Line): Entries {
  // The host quotes the whole line to the model in each refusal, so the check is left to the session's start.
  const guarded = group(`${line.command} || exit 2`, { onFailure: 'block' })
  const ofSpawns = { matcher: 'Agent|Task', ...guarded }
  return {
    PreToolUse: { matcher: '*', ...guarded },
    ...(!isBefore(claudeVersion(), SKIPS_UNKNOWN_EVENTS) && { PreSkillShellCommand: guarded }),
    PermissionRequest: guarded,
    SessionStart: group(closed(line), { onFailure: 'block' }),
    SessionEnd: guarded,
    SubagentStart: guarded,
    SubagentStop: group(quiet(line)),
    PostToolUse: ofSpawns,
    PostToolUseFailure: ofSpawns,
  }
}

export const SETUPS: Readonly<Record<HostName, Setup>> = {
  'claude-code': {
    title: 'Claude Code',
    file: '.claude/settings.local.json',
    isPersonal: true,
    isShared: true,
    folder: '"$CLAUDE_PROJECT_DIR"',
    gate: 'PreToolUse',
    entries: claudeEntries,
    sampleRead: (file_path, session_id) => ({ session_id, tool_name: 'Read', tool_input: { file_path } }),
    next: 'Start Claude Code in this folder, and accept its question about trusting the folder.',
  },
  codex: {
    title: 'Codex',
    file: '.codex/hooks.json',
    folder: '"$(until test -f .codex/hooks.json || test . -ef ..; do cd .. || break; done; pwd)"',
    gate: 'PreToolUse',
    entries: (line) => ({
      PreToolUse: group(closed(line)),
      PostToolUse: { matcher: '.*spawn_agent', ...group(quiet(line)) },
      SubagentStart: group(closed(line)),
      SubagentStop: group(quiet(line)),
      SessionEnd: { hooks: [{ type: 'command', command: quiet(line) }] },
    }),
    sampleRead: (path, session_id) => ({ session_id, tool_name: 'view_image', tool_input: { path } }),
    next: 'Start Codex in this folder and trust the new hooks in /hooks. Until you do, Codex skips them.',
  },
  gemini: {
    title: 'Gemini CLI',
    file: '.gemini/settings.json',
    allowsComments: true,
    gate: 'BeforeTool',
    entries: (line) => {
      const named = { name: 'capchain', timeout: TIMEOUT_SECONDS * 1000 }
      return { BeforeTool: group(closed(line), named), SessionEnd: group(quiet(line), named) }
    },
    sampleRead: (file_path, session_id) => ({ session_id, tool_name: 'read_file', tool_input: { file_path } }),
    next: 'Start Gemini CLI in this folder, and trust the folder. In an untrusted one it skips the hook.',
  },
  cursor: {
    title: 'Cursor',
    file: '.cursor/hooks.json',
    required: { version: 1 },
    gate: 'preToolUse',
    entries: (line) => {
      const guarded = { command: closed(line), timeout: TIMEOUT_SECONDS, failClosed: true }
      return { preToolUse: guarded, beforeMCPExecution: guarded, sessionEnd: { command: quiet(line) } }
    },
    sampleRead: (file_path, conversation_id) => ({ conversation_id, tool_name: 'Read', tool_input: { file_path } }),
    next: 'Open this folder in Cursor, and trust the workspace.',
  },
  copilot: {
    title: 'Copilot CLI',
    file: '.github/hooks/capchain.json',
    required: { version: 1 },
    gate: 'preToolUse',
    entries: (line) => {
      const handler = (bash: string): Payload => ({ type: 'command', bash, cwd: '.', timeoutSec: TIMEOUT_SECONDS })
      const noting = handler(quiet(line))
      return { preToolUse: handler(closed(line)), subagentStart: noting, subagentStop: noting, sessionEnd: noting }
    },
    sampleRead: (path, sessionId) => ({ sessionId, toolName: 'view', toolArgs: { path } }),
    next: 'Start Copilot CLI in this folder, and trust the folder.',
  },
}
