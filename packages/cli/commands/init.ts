import fs from 'node:fs'
import path from 'node:path'
import { attempt } from '../../core/errors.js'
import { printable } from '../../guard/display.js'
import { findWorkspace, type Location, locate, userPolicyOf } from '../../guard/doors.js'
import {
  confirmMovedFolders,
  finishRotation,
  NOT_ACCEPTED,
  policyFoldersOf,
  setUpProject,
} from '../../guard/operator.js'
import { HOST_NAMES, hostNamed } from '../../hosts/hosts.js'
import { DEFAULT_FILE, DEFAULT_TEXT } from '../../policy/default-text.js'
import { AGENTS_FOLDER, readPolicyFiles } from '../../policy/files.js'
import type { PolicyFile } from '../../policy/policy.js'
import type { Problem } from '../../policy/source.js'
import type { Pin } from '../../store/settings.js'
import { type Command, define, type GlobalOptions, locationOf, withWorkspace } from '../command.js'
import { print, printPlain } from '../output.js'
import { levelToInstall, SANDBOX, sandboxLines } from './sandbox-level.js'

/** With these a policy loads, but a role in it gets no token, or not what it lists. The default one has none. */
async function errorsIn(location: Location): Promise<{ problems: Problem[]; lines: string[] }> {
  const files = readPolicyFiles(location.root)
  if (files.every(({ text }) => text === DEFAULT_TEXT)) return { problems: [], lines: [] }
  const { problemLines, problemsIn } = await import('./policy-check.js')
  const problems = problemsIn(files, location).filter(({ severity }) => severity !== 'warning')
  return { problems, lines: problems.flatMap(problemLines) }
}

/** Only a project with agents of its own needs the YAML parser. */
async function loadDefaults({ root }: Location): Promise<(root: string) => PolicyFile[]> {
  if (!fs.existsSync(path.join(root, AGENTS_FOLDER))) return () => [DEFAULT_FILE]
  return (await import('../../policy/default-policy.js')).defaultPolicyFiles
}

const repinnedLine = ({ folder, target }: Pin): string => `${folder} may now lead to ${target}`

const runsOnUsersPolicy = (options: GlobalOptions): boolean =>
  attempt(() => policyFoldersOf(locationOf(options)).project === undefined) ?? false

/** Setting the project up would write it a policy that takes the place of the user's. */
const repinOnly = (options: GlobalOptions): Promise<void> =>
  withWorkspace(options, (workspace) => {
    const repinned = confirmMovedFolders(workspace)
    printPlain(options, { repinned }, () => repinned.map(repinnedLine))
  })

export function register(program: Command): void {
  define(program, 'init', 'set up a policy and keys; running it again replaces nothing', [
    'init',
    'init --host claude-code',
    'init --global --host claude-code',
  ])
    .option('--host <name>', `also install the hook: ${HOST_NAMES.join(', ')}`, { parse: hostNamed })
    .option('--global', 'for all your projects, with no file added to any', { conflicts: ['repin', 'reset'] })
    .option(...SANDBOX)
    .option('--repin', "accept where the rules' symlinked folders lead now")
    .option('--reset', 'set damaged keys and store aside and start again; every token so far stops working')
    .runs(async (options) => {
      if (options.global) {
        return (await import('./init-global.js')).installEverywhere(options, options.host ? [options.host] : [], 'user')
      }
      if (options.repin && !options.host && !options.reset && runsOnUsersPolicy(options)) return repinOnly(options)
      const root = options.workspace ?? findWorkspace(process.cwd()) ?? process.cwd()
      const project = { workspace: root, reset: options.reset }
      const { workspace, written, newKeys, setAside } = setUpProject(project, await loadDefaults(locate(project)))
      try {
        const { location } = workspace
        finishRotation(workspace)
        const repinned = options.repin ? confirmMovedFolders(workspace) : []
        await workspace.policy()
        const { accepted } = await workspace.layers()
        const { problems, lines } = await errorsIn(location)
        const rootKey = workspace.keyring.current('root').key
        const { installHook, refreshHooks } = await import('../../hosts/install/install.js')
        const { installedLine, nextSteps } = await import('./hook-report.js')
        const level = await levelToInstall(location, options.host, options.sandbox)
        const named = options.host ? [installHook(location, options.host, undefined, level)] : []
        const hooks = [...named, ...refreshHooks(location).filter(({ host }) => host !== options.host)]
        const sandbox = await sandboxLines(location, level)
        const report = { workspace: location.root, state: location.state, rootKey, newKeys, written, setAside }
        print(options, { ...report, accepted, repinned, hooks, sandbox: level, problems }, () => [
          ...[
            ...(setAside ? [`Set the old keys and store aside in ${setAside}`] : []),
            ...written.map((file) => `Wrote ${path.relative(location.root, file)} (commit it)`),
            `${newKeys ? 'Made' : 'Kept'} the root key ${rootKey} in ${location.state}`,
            ...(accepted && written.length > 0 && fs.existsSync(userPolicyOf(location))
              ? ['Here that policy takes the place of your own, denies included']
              : []),
            ...(accepted ? [] : [`${NOT_ACCEPTED.reason}. ${NOT_ACCEPTED.suggestion}`]),
            ...repinned.map(repinnedLine),
            ...hooks.map((hook) => installedLine(location, hook)),
            ...sandbox,
            ...nextSteps(hooks),
          ].map(printable),
          ...lines,
        ])
      } finally {
        workspace.close()
      }
    })
}
