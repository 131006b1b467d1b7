// The door for programs. Whatever they pass is checked here, and none of the other doors' options gets through.

import type { Environment, Need } from '../../accesses/need.js'
import { malformed } from '../../core/errors.js'
import { badProof, hashRequest } from '../../core/format/proof.js'
import type { Context } from '../../core/rules/claim.js'
import { refuseUnknownKeys } from '../../core/rules/rule-text.js'
import { isObject } from '../../core/values.js'
import type { HostCaller } from '../agents/sessions.js'
import type { Call as DoorCall, GuardDecision } from '../decide/call.js'
import { decide as decideCall } from '../decide/decide.js'
import { refuseCall } from '../decide/record.js'
import type { Workspace } from '../workspace/workspace.js'

/** Who calls. */
export type Caller =
  /** An agent of this workspace, on the word of the program that holds the guard. */
  | { readonly agent: string }
  /** An agent that a host, such as Claude Code, vouches for. */
  | { readonly host: HostCaller }
  /**
   * A credential, or a presentation that was signed over this call's `{ tool, input }`.
   * If `request` is given, it must be that too.
   */
  | { readonly proof: string; readonly request?: unknown; readonly requirePresentation?: boolean | undefined }

/** One call of a tool, by any caller. */
export interface Call {
  readonly caller: Caller
  /** A tool that has the name of one of Claude Code's, such as `Bash`, is analysed as that tool. */
  readonly tool?: string | undefined
  /** The MCP server that has the tool. */
  readonly server?: string | undefined
  readonly input?: Readonly<Record<string, unknown>> | undefined
  /** Needs beside the tool's, or in place of a tool. */
  readonly needs?: readonly Need[] | undefined
  /** Where relative paths start. By default the project's folder. */
  readonly cwd?: string | undefined
  /** The variables that a shell line would run with. By default this process's. */
  readonly env?: Environment | undefined
  /** The context that the call runs in. State it yourself; never take it from the caller. */
  readonly context?: Context | undefined
  /** Your own name, which a presentation must have been signed for. */
  readonly audience?: string | undefined
  /** Only asks: nothing is spent, and neither a pause nor observe mode changes the answer. */
  readonly dryRun?: boolean | undefined
  /** You can put a doubtful call to a person. The decision then has `ask`, and the call counts as a use. */
  readonly canAsk?: boolean | undefined
  /** The W3C trace that the call is part of, for its audit entry and its span. One that is not valid is left out. */
  readonly traceparent?: string | undefined
}

/**
 * Decides and records one call, as `Guard.check` does. It never throws: a mistake in the call is a refusal too.
 *
 * @example
 * ```js
 * const call = { caller: { agent: 'lead' }, tool: 'Read', input: { file_path: 'README.md' } }
 * assert.equal((await decide(guard.workspace, call)).authorized, true)
 * ```
 */
export async function decide(workspace: Workspace, call: Call): Promise<GuardDecision> {
  try {
    return decideCall(workspace, checked(call))
  } catch (error) {
    return refuseCall(workspace, error, {})
  }
}

function checked(call: Call): DoorCall {
  if (!isObject(call)) throw malformed('A call is an object, such as { caller, tool, input }')
  const { caller, tool, server, input, needs, cwd, env = process.env, context, audience, ...flags } = call
  const { dryRun, canAsk, traceparent: _, ...unknown } = flags
  refuseUnknownKeys(
    unknown,
    'caller, tool, server, input, needs, cwd, env, context, audience, dryRun, canAsk and traceparent',
  )
  assertEach({ tool, server, cwd, audience }, 'text', (value) => typeof value === 'string')
  assertEach({ input, env, context }, 'an object', isObject)
  assertEach({ dryRun, canAsk }, 'true or false', (value) => typeof value === 'boolean')
  assertEach({ needs }, 'a list of objects', (value) => Array.isArray(value) && value.every(isObject))
  return { ...call, env, caller: checkedCaller(call) }
}

function assertEach(fields: Record<string, unknown>, what: string, test: (value: unknown) => boolean): void {
  const wrong = Object.keys(fields).find((name) => fields[name] !== undefined && !test(fields[name]))
  if (wrong) throw malformed(`A call's "${wrong}" must be ${what}`)
}

function checkedCaller(call: Call): DoorCall['caller'] {
  const caller: Record<string, unknown> = isObject(call.caller) ? call.caller : {}
  const { agent, host, proof, request, requirePresentation, ...unknown } = caller
  refuseUnknownKeys(unknown, 'agent, host, proof, request and requirePresentation')
  if ([agent, host, proof].filter((each) => each !== undefined).length === 1) {
    if (typeof agent === 'string') return { agent }
    if (typeof (host as HostCaller | undefined)?.session === 'string') return { host: host as HostCaller }
    if (typeof proof === 'string') {
      return { proof, request: signedRequest(call, request), requirePresentation: Boolean(requirePresentation) }
    }
  }
  throw malformed('A call needs one "caller": { agent: ID } or { proof: TEXT }')
}

/** A presentation is checked against the call that is decided, so one that was signed for another call cannot pass. */
function signedRequest({ tool, server, input, needs = [] }: Call, stated: unknown): unknown {
  const request = tool === undefined ? accessRequest(needs) : { tool, server, input }
  if (stated === undefined || hashRequest(stated) === hashRequest(request)) return request
  throw badProof("The caller's request is not this call", 'Sign { tool, input }, and leave "request" out.')
}

/** A single access or claim is signed as it is for a `Verifier`. */
function accessRequest(needs: readonly Need[]): object {
  const need = needs.length === 1 ? needs[0] : undefined
  if (need?.need === 'resource') return { scope: need.scope, resource: need.resource, attributes: need.attributes }
  if (need?.need === 'path') return { scope: need.scope, resource: `file:${need.path}`, attributes: need.attributes }
  return need?.need === 'claims' && need.claims.length === 1 ? { claim: need.claims[0] } : { needs }
}
