import { closed, type Host, quiet, TIMEOUT_SECONDS } from '../common/host.js'
import type { Payload } from '../common/payload.js'

export const copilot: Host = {
  adapter: async () => (await import('./hook.js')).answer,
  title: 'Copilot CLI',
  file: '.github/hooks/capchain.json',
  userFile: '.copilot/hooks/capchain.json',
  required: { version: 1 },
  namesProjectAsCwd: true,
  gate: 'preToolUse',
  entries: (line) => {
    const handler = (bash: string): Payload => ({ type: 'command', bash, cwd: '.', timeoutSec: TIMEOUT_SECONDS })
    const noting = handler(quiet(line))
    return { preToolUse: handler(closed(line)), subagentStart: noting, subagentStop: noting, sessionEnd: noting }
  },
  sampleRead: (path, sessionId) => ({ sessionId, toolName: 'view', toolArgs: { path } }),
  next: 'Start Copilot CLI in this folder, and trust the folder.',
  switches: ['not trusting the folder', '"disableAllHooks" in its settings or in the hook\'s file'],
  switchedOffBy: ({ disableAllHooks }) => (disableAllHooks === true ? ['disableAllHooks'] : []),
}
