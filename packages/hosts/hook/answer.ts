import type { Environment } from '../../accesses/need.js'
import { refusalOf } from '../../core/decision.js'
import { CapchainError, malformed } from '../../core/errors.js'
import { parseJson } from '../../core/json-limiter.js'
import { copyAt } from '../../guard/workspace/copies.js'
import { findWorkspace } from '../../guard/workspace/location.js'
import { Workspace, type WorkspaceOptions } from '../../guard/workspace/workspace.js'
import { isObject, type Payload } from '../common/payload.js'
import { type Reply, refuse } from '../common/reply.js'
import { hostFor, projectFolder } from '../hosts.js'

export interface HookOptions extends WorkspaceOptions {
  /** The variables that the host gave its hook. */
  readonly env: Environment
  readonly host?: string | undefined
  readonly autoDeny?: boolean | undefined
  /** The process ends with the answer. It leaves the store open, as closing that would wait for the disk four times. */
  readonly exitsNext?: boolean | undefined
}

/** Answers one event of a host. It never throws: any fault is a refusal. */
export async function answerHook(input: string, options: HookOptions): Promise<Reply> {
  let workspace: Workspace | undefined
  try {
    const payload = parsePayload(input)
    const open = (): Workspace => {
      workspace ??= new Workspace({ ...options, workspace: workspaceOf(payload, options) })
      return workspace
    }
    const host = await hostFor(options.host, payload)
    return await host(payload, { open, env: options.env, autoDeny: options.autoDeny === true })
  } catch (error) {
    return refuse(refusalOf(error))
  } finally {
    if (options.exitsNext) workspace?.store.db.trimLog()
    else workspace?.close()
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

function workspaceOf(payload: Payload, { env, workspace: stated }: HookOptions): string {
  const project = projectFolder(payload, env)
  // A copied project brings along a hook that names the original, whose policy must not judge it.
  if (stated !== undefined) return (project !== undefined && project !== stated && copyAt(project, stated)) || stated
  if (project !== undefined) return findWorkspace(project) ?? project
  const suggestion = 'In a terminal in the project, run: capchain hook install'
  throw new CapchainError('no_workspace', 'The hook got no --workspace, and the host named no project', suggestion)
}
