import { locate, organisationPolicyOf, userPolicyOf } from '../../guard/doors.js'
import { initUserPolicy } from '../../guard/operator.js'
import { HOSTS, type HostName } from '../../hosts/hosts.js'
import { hostsSharing, installShared, type SharedScope } from '../../hosts/install/shared-install.js'
import type { SandboxLevel } from '../../policy/sandbox.js'
import type { GlobalOptions } from '../command.js'
import { printPlain } from '../output.js'
import { levelToInstall, sandboxLines } from './sandbox-level.js'

/** Installs the hook for these hosts, and mends any that is there already. It touches no project. */
export async function installEverywhere(
  options: GlobalOptions & { readonly autoDeny?: boolean; readonly sandbox?: SandboxLevel },
  named: readonly HostName[],
  scope: SharedScope,
): Promise<void> {
  const location = locate({ workspace: '.' })
  const wrote = scope === 'user' && initUserPolicy(location)
  const policy = scope === 'user' ? userPolicyOf(location) : organisationPolicyOf(location)
  const hosts = new Set([...named, ...hostsSharing(location, scope)])
  // Managed settings cannot name each user's shell prefix, so there the sandbox is on only if asked for.
  const level = scope === 'managed' ? options.sandbox : await levelToInstall(location, named[0], options.sandbox)
  const hooks = [...hosts].map((host) =>
    installShared(location, host, scope, options.autoDeny && named.includes(host), level),
  )
  const sandbox = await sandboxLines(location, level)
  const whom = scope === 'user' ? 'all your projects' : 'every user of this machine'
  const lines = [
    scope === 'user'
      ? `${wrote ? 'Wrote' : 'Kept'} your own policy in ${policy}`
      : `The organisation's policy goes in ${policy}`,
    ...hooks.map(
      ({ host, file, changed }) =>
        `${changed ? 'Installed' : 'Kept'} the hook for ${HOSTS[host].title} in ${file}, for ${whom}`,
    ),
    ...sandbox,
    '',
    hooks.length > 0
      ? 'To prove that it blocks, run in any project: capchain doctor'
      : 'To guard a coding agent, run: capchain init --global --host claude-code',
    ...(hosts.has('codex')
      ? ['Trust the new hooks in /hooks when you next start Codex. Until you do, it skips them.']
      : []),
  ]
  printPlain(options, { policy, hooks }, () => lines)
}
