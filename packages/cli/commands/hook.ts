import { locate } from '../../guard/doors.js'
import { HOST_NAMES, hostNamed } from '../../hosts/hosts.js'
import { type Command, define, lenientLocationOf, openWorkspace } from '../command.js'
import { printPlain } from '../output.js'
import { levelToInstall, SANDBOX, sandboxLines } from './sandbox-level.js'

const sharedScopeOf = ({ global, managed }: { global?: boolean; managed?: boolean }) =>
  managed ? 'managed' : global ? 'user' : undefined

const GLOBAL = ['--global', 'in your own settings, for every project'] as const
const MANAGED = ['--managed', "in Claude Code's managed settings, for every user", { conflicts: 'global' }] as const

const installer = () => import('../../hosts/install/install.js')
const report = () => import('./hook-report.js')

export function register(program: Command): void {
  const hook = define(program, 'hook', "answer a host's event on standard input: exit 0 lets it pass, 2 refuses", [
    'hook install --host claude-code',
    'hook --workspace . < event.json',
  ])
    .option('--host <name>', HOST_NAMES.join(', '), { parse: hostNamed })
    .option('--auto-deny', 'refuse what would be put to the person')
    .runs(async ({ workspace, host, autoDeny }) => {
      const { runHook } = await import('../../hosts/hook/process.js')
      await runHook([
        ...(workspace === undefined ? [] : [`--workspace=${workspace}`]),
        ...(host ? [`--host=${host}`] : []),
        ...(autoDeny ? ['--auto-deny'] : []),
      ])
    })

  define(hook, 'install', "add the hook to a host's settings in this project (default: claude-code)", [
    'hook install',
    'hook install --global --host gemini',
  ])
    .option(...SANDBOX)
    .option(...GLOBAL)
    .option(...MANAGED)
    .runs(async (options) => {
      const { host = 'claude-code', autoDeny } = options
      const scope = sharedScopeOf(options)
      if (scope) return (await import('./init-global.js')).installEverywhere(options, [host], scope)
      // With no store the hook would refuse every call.
      const workspace = openWorkspace(options)
      workspace.close()
      const { location } = workspace
      const level = await levelToInstall(location, host, options.sandbox)
      const installed = (await installer()).installHook(location, host, autoDeny, level)
      const sandbox = await sandboxLines(location, level)
      const { installedLine, nextSteps } = await report()
      printPlain(options, installed, () => [installedLine(location, installed), ...sandbox, ...nextSteps([installed])])
    })

  define(hook, 'mend', 'make all your hooks work again after Node or capchain has moved', ['hook mend']).runs(
    async (options) => {
      const { writeLaunchers } = await import('../../hosts/install/launcher.js')
      const written = writeLaunchers(locate({ workspace: '.' }).stateHome)
      const lines = written.map((file) => `Wrote ${file}, which now runs this Node and capchain`)
      printPlain(options, { written }, () => (lines.length > 0 ? lines : ['There was nothing to mend']))
    },
  )

  define(hook, 'uninstall', "take the hook out of a host's settings (default: of every host)", [
    'hook uninstall',
    'hook uninstall --global --host gemini',
  ])
    .option(...GLOBAL)
    .option(...MANAGED)
    // It is the last way out of a lock-out, so it needs neither policy nor store.
    .runs(async (options) => {
      const location = lenientLocationOf(options)
      const scope = sharedScopeOf(options)
      const { hostsWithHook, uninstallHook } = await installer()
      const { hostsSharing, uninstallShared } = await import('../../hosts/install/shared-install.js')
      const hosts = options.host ? [options.host] : scope ? hostsSharing(location, scope) : hostsWithHook(location)
      const removed = hosts
        .map((host) => (scope ? uninstallShared(location, host, scope) : uninstallHook(location, host)))
        .filter(({ changed }) => changed)
      const lines = removed.map(({ file }) => `Took the hook out of ${file}`)
      const isLeft = !scope && hostsSharing(location, 'user').length > 0
      printPlain(options, { removed }, () => [
        ...(lines.length > 0 ? lines : ['The hook was not installed']),
        ...(isLeft ? ['The one for every project stays. To take it out too: capchain hook uninstall --global'] : []),
      ])
    })
}
