import { isObject } from '../../core/values.js'
import { closed, group, type Host, quiet, TIMEOUT_SECONDS } from '../common/host.js'
import type { Payload } from '../common/payload.js'

export const gemini: Host = {
  adapter: async () => (await import('./hook.js')).answer,
  title: 'Gemini CLI',
  file: '.gemini/settings.json',
  userFile: '.gemini/settings.json',
  allowsComments: true,
  gate: 'BeforeTool',
  entries: (line) => {
    const named = { name: 'capchain', timeout: TIMEOUT_SECONDS * 1000 }
    return { BeforeTool: group(closed(line), named), SessionEnd: group(quiet(line), named) }
  },
  sampleRead: (file_path, session_id) => ({ session_id, tool_name: 'read_file', tool_input: { file_path } }),
  next: 'Start Gemini CLI in this folder, and trust the folder. In an untrusted one it skips the hook.',
  switches: ['not trusting the folder', '"hooksConfig" with "enabled": false, or with capchain under "disabled"'],
  switchedOffBy: ({ hooksConfig }) => {
    const { enabled, disabled } = isObject(hooksConfig) ? hooksConfig : ({} as Payload)
    return [
      ...(enabled === false ? ['hooksConfig.enabled'] : []),
      ...([disabled].flat().includes('capchain') ? ['hooksConfig.disabled'] : []),
    ]
  },
}
