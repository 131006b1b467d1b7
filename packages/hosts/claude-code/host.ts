import { closed, type Entries, group, type Host, type Line, quiet } from '../common/host.js'
import { LOCAL_SETTINGS, USER_SETTINGS } from './settings-names.js'
import { claudeVersion, isBefore, SKIPS_UNKNOWN_EVENTS } from './version.js'

function claudeEntries(line: Line): Entries {
  // The host quotes the whole line to the model in each refusal, so the check is left to the session's start.
  const guarded = group(`${line.command} || exit 2`, { onFailure: 'block' })
  const ofSpawnsAndCommands = { matcher: 'Agent|Task|Bash', ...guarded }
  return {
    PreToolUse: { matcher: '*', ...guarded },
    ...(!isBefore(claudeVersion(), SKIPS_UNKNOWN_EVENTS) && { PreSkillShellCommand: guarded }),
    PermissionRequest: guarded,
    SessionStart: group(closed(line), { onFailure: 'block' }),
    SessionEnd: guarded,
    SubagentStart: guarded,
    SubagentStop: group(quiet(line)),
    PostToolUse: ofSpawnsAndCommands,
    PostToolUseFailure: ofSpawnsAndCommands,
  }
}

export const claudeCode: Host = {
  adapter: async () => (await import('./hook.js')).answer,
  title: 'Claude Code',
  file: LOCAL_SETTINGS,
  userFile: USER_SETTINGS,
  isPersonal: true,
  isShared: true,
  folder: '"$CLAUDE_PROJECT_DIR"',
  gate: 'PreToolUse',
  entries: claudeEntries,
  sampleRead: (file_path, session_id) => ({ session_id, tool_name: 'Read', tool_input: { file_path } }),
  next: 'Start Claude Code in this folder, and accept its question about trusting the folder.',
  switches: [
    '"disableAllHooks" in any settings, or "allowManagedHooksOnly" in managed ones',
    'claude --bare or --safe-mode (CLAUDE_CODE_SIMPLE, CLAUDE_CODE_SAFE_MODE)',
    '--setting-sources, or the SDK\'s settingSources, without "local"',
    'an invalid or deleted .claude/settings.local.json, as after git clean -x',
    'declining to trust the folder',
    "a plugin's mod that overrides hooks",
  ],
}
