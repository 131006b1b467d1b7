import { closed, type Host, quiet, TIMEOUT_SECONDS } from '../common/host.js'

export const cursor: Host = {
  adapter: async () => (await import('./hook.js')).answer,
  title: 'Cursor',
  file: '.cursor/hooks.json',
  userFile: '.cursor/hooks.json',
  required: { version: 1 },
  noObjection: { status: 0, stdout: '{"permission":"allow"}\n' },
  gate: 'preToolUse',
  entries: (line) => {
    const guarded = { command: closed(line), timeout: TIMEOUT_SECONDS, failClosed: true }
    return { preToolUse: guarded, beforeMCPExecution: guarded, sessionEnd: { command: quiet(line) } }
  },
  sampleRead: (file_path, conversation_id) => ({ conversation_id, tool_name: 'Read', tool_input: { file_path } }),
  next: 'Open this folder in Cursor, and trust the workspace.',
  switches: ['not trusting the workspace'],
}
