import type { Command } from 'commander'
import { printable } from '../../guard/workspace/printable.js'
import { HOST_NAMES, type HostName, hostNamed } from '../../hosts/hosts.js'
import { action, define, inWorkspace } from '../command.js'
import { print } from '../output.js'
import { locationOf } from './hook-location.js'

interface Options {
  readonly host?: HostName
  readonly autoDeny?: boolean
}

const installer = () => import('../../hosts/install/install.js')
const report = () => import('./hook-report.js')

export function register(program: Command): void {
  const hook = define(program, 'hook', "answer a host's event on standard input: exit 0 lets it pass, 2 refuses", [
    'hook install --host claude-code',
    'hook --workspace . < event.json',
  ])
    .option('--host <name>', HOST_NAMES.join(', '), hostNamed)
    .option('--auto-deny', 'refuse what would be put to the person')
    .action(
      action<Options>(async ({ workspace, host, autoDeny }) => {
        const { runHook } = await import('../../hosts/hook/process.js')
        runHook([
          ...(workspace === undefined ? [] : [`--workspace=${workspace}`]),
          ...(host ? [`--host=${host}`] : []),
          ...(autoDeny ? ['--auto-deny'] : []),
        ])
      }),
    )

  define(hook, 'install', "add the hook to a host's settings in this project (default: claude-code)", [
    'hook install',
    'hook install --host gemini',
  ]).action(
    // With no store the hook would refuse every call.
    inWorkspace<Options>(async ({ location }, options) => {
      const installed = (await installer()).installHook(location, options.host ?? 'claude-code', options.autoDeny)
      const { installedLine, nextSteps } = await report()
      print(options, installed, () => [installedLine(location, installed), ...nextSteps([installed])].map(printable))
    }),
  )

  define(hook, 'uninstall', "take the hook out of a host's settings (default: of every host)", [
    'hook uninstall',
    'hook uninstall --host gemini',
  ]).action(
    // It is the last way out of a lock-out, so it needs neither policy nor store.
    action<Options>(async (options) => {
      const location = locationOf(options)
      const { hostsWithHook, uninstallHook } = await installer()
      const hosts = options.host ? [options.host] : hostsWithHook(location)
      const removed = hosts.map((host) => uninstallHook(location, host)).filter(({ changed }) => changed)
      const lines = removed.map(({ file }) => printable(`Took the hook out of ${file}`))
      print(options, { removed }, () => (lines.length > 0 ? lines : ['The hook was not installed']))
    }),
  )
}
