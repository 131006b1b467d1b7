import fs from 'node:fs'
import type { Environment } from '../../accesses/need.js'
import { refusalOf } from '../../core/decision.js'
import { CapchainError, malformed } from '../../core/errors.js'
import { parseJson } from '../../core/json-limiter.js'
import { isObject } from '../../core/values.js'
import {
  type Attempt,
  beginAttempt,
  endAttempt,
  keyringFileOf,
  type Location,
  locate,
  projectAt,
  userPolicyOf,
  Workspace,
  type WorkspaceOptions,
} from '../../guard/doors.js'
import { loadFirstSight } from '../../guard/lazy.js'
import { copyAt } from '../../guard/operator.js'
import { levelOf } from '../claude-code/level.js'
import type { Scope } from '../common/host.js'
import { optionalTextIn, type Payload } from '../common/payload.js'
import { NO_OBJECTION, type Reply, refuse } from '../common/reply.js'
import { hostFor, projectFolder } from '../hosts.js'
import { shareEvent } from './duplicates.js'

export interface HookOptions extends WorkspaceOptions {
  /** The variables that the host gave its hook. */
  readonly env: Environment
  readonly host?: string | undefined
  /** By default the project's own. */
  readonly scope?: Scope | undefined
  readonly autoDeny?: boolean | undefined
  readonly attempt?: Attempt | undefined
  /** Lends a workspace that stays open. Without it, one is opened and closed for this event. */
  readonly openWorkspace?: ((location: Location, options: WorkspaceOptions) => Workspace) | undefined
}

/** Answers one event of a host. It never throws: any fault is a refusal. */
export async function answerHook(input: string, options: HookOptions): Promise<Reply> {
  let workspace: Workspace | undefined
  try {
    const payload = parsePayload(input)
    const { env, scope = 'project', autoDeny = false, openWorkspace } = options
    const host = hostFor(options.host, payload)
    const project = (): Location =>
      locationFor(
        scope !== 'project' && host.namesProjectAsCwd ? optionalTextIn(payload, 'cwd') : projectFolder(payload, env),
        options,
      )
    if (scope !== 'project') await setUp(project(), options)
    let open: () => Workspace
    try {
      const location = project()
      const opened = openWorkspace?.(location, options) ?? new Workspace({ ...options, workspace: location.root })
      workspace = opened
      // A hook that refuses what another would put to the person must have its own say. So must one with a sandbox.
      const manner = `${autoDeny} ${levelOf(env) === 'none'}`
      const { isAnswered, attempt } = shareEvent(opened, input, { scope, manner }, options.attempt)
      if (isAnswered) return host.noObjection ?? NO_OBJECTION
      beginAttempt(opened, attempt)
      open = () => opened
    } catch (error) {
      // Some events need no workspace, and each host has its own way to refuse.
      open = () => {
        throw error
      }
    }
    return await (await host.adapter())(payload, { open, env, autoDeny })
  } catch (error) {
    return refuse(refusalOf(error))
  } finally {
    if (workspace) endAttempt(workspace)
    if (!options.openWorkspace) workspace?.close()
  }
}

function parsePayload(input: string): Payload {
  try {
    const payload = parseJson(input)
    if (isObject(payload)) return payload
  } catch (error) {
    if (error instanceof CapchainError) throw error
    // The parser's message would quote the input, which may hold a file's content.
  }
  throw malformed("The hook's input is not a JSON object")
}

function locationFor(project: string | undefined, options: HookOptions): Location {
  const { workspace: stated } = options
  if (stated !== undefined) {
    // A copied project brings along a hook that names the original, whose policy must not judge it.
    const copy = project !== undefined && project !== stated ? copyAt(project, stated) : undefined
    return locate({ ...options, workspace: copy ?? stated })
  }
  if (project !== undefined) return projectAt(project, options)
  const suggestion = 'In a terminal in the project, run: capchain hook install'
  throw new CapchainError('no_workspace', 'The hook got no --workspace, and the host named no project', suggestion)
}

async function setUp(location: Location, options: HookOptions): Promise<void> {
  if (fs.existsSync(keyringFileOf(location)) && fs.existsSync(userPolicyOf(location))) return
  const { setUpOnFirstSight } = await loadFirstSight()
  setUpOnFirstSight(location, options)
}
