import { closed, group, type Host, quiet } from '../common/host.js'

export const ENCRYPTED_PROMPTS =
  "Codex's default model encrypts a sub-agent's prompt, so a task block in it cannot be read and the sub-agent keeps its whole role."

export const codex: Host = {
  adapter: async () => (await import('./hook.js')).answer,
  title: 'Codex',
  file: '.codex/hooks.json',
  userFile: '.codex/hooks.json',
  folder: '"$(until test -f .codex/hooks.json || test . -ef ..; do cd .. || break; done; pwd)"',
  namesProjectAsCwd: true,
  gate: 'PreToolUse',
  entries: (line) => ({
    PreToolUse: group(closed(line)),
    PostToolUse: { matcher: '.*spawn_agent|Bash', ...group(quiet(line)) },
    SessionStart: group(quiet(line)),
    SubagentStart: group(closed(line)),
    SubagentStop: group(quiet(line)),
    SessionEnd: { hooks: [{ type: 'command', command: quiet(line) }] },
  }),
  sampleRead: (path, session_id) => ({ session_id, tool_name: 'view_image', tool_input: { path } }),
  next: 'Start Codex in this folder and trust the new hooks in /hooks. Until you do, Codex skips them.',
  caveat: {
    message: ENCRYPTED_PROMPTS,
    suggestion: 'Narrow the role in the policy, or use a model that does not: codex -m gpt-5.5',
  },
  switches: [
    'not trusting the project, or the hook in /hooks',
    '"hooks = false" under [features] in config.toml, or "allow_managed_hooks_only"',
  ],
}
