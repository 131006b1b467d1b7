import path from 'node:path'
import type { Location } from '../../guard/doors.js'
import { HOSTS } from '../../hosts/hosts.js'
import type { Installed } from '../../hosts/install/install.js'

export function installedLine({ root }: Location, { host, file, changed, portable }: Installed): string {
  const note = portable ? 'commit it; each clone then needs: capchain init' : 'for this machine; git ignores it'
  return `${changed ? 'Installed' : 'Kept'} the hook for ${HOSTS[host].title} in ${path.relative(root, file)} (${note})`
}

export function nextSteps(hooks: readonly Installed[]): string[] {
  const steps = [
    ...(hooks.length > 0
      ? ['Prove that the hook blocks: capchain doctor', ...hooks.map(({ host }) => HOSTS[host].next)]
      : ['Guard a coding agent: capchain init --host claude-code (or codex, gemini, cursor, copilot)']),
    'See who holds what: capchain tree. Change it in .capchain/policy.yaml',
  ]
  return ['', 'Next:', ...steps.map((step, index) => `  ${index + 1}. ${step}`)]
}
