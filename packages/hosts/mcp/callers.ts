import { CapchainError } from '../../core/errors.js'
import { inspect } from '../../core/format/chain.js'
import { badProof, hashRequest } from '../../core/format/proof.js'
import { quote } from '../../core/quote.js'
import type { Context } from '../../core/rules/claim.js'
import type { Call, Workspace } from '../../guard/doors.js'
import type { HostCaller } from '../../guard/operator.js'
import { hostSpelling } from '../../policy/tools.js'
import { type CallTicket, CallTickets } from '../../store/call-tickets.js'
import { RESOURCE_TOOL } from './call-ticket.js'
import { META, type Message, metaOf, type Request, signedPartOf } from './message.js'
import { prefixedName, UNNAMED_SERVER } from './subjects.js'

/** Which workspace guards an MCP server, and the name that its rules know the server by. */
export interface GuardOptions {
  readonly workspace: Workspace
  /** The server's name in rules: `tool:mcp__NAME__…` and `mcp:NAME/…`. */
  readonly name?: string | undefined
  /** What presentations must be signed for. By default the name. */
  readonly audience?: string | undefined
  readonly context?: Context | undefined
  /** The server's working folder. By default the workspace. */
  readonly cwd?: string | undefined
  /** Names a server whose tasks outlive a connection, such as its URL. Their owners are then kept in the store. */
  readonly lastingServer?: string | undefined
  /** Only where the client is the process that started the server. Without it, every request needs a presentation. */
  readonly stdio?: { readonly agent?: string | undefined } | undefined
}

/** Who calls. `server` is the name that rules know the server by for this caller. */
export interface Identity extends Pick<Call, 'caller' | 'server' | 'cwd' | 'env' | 'context' | 'audience' | 'canAsk'> {
  /** The call has been decided and paid for already, by the hook or before the server asked for input. */
  readonly isPaid?: boolean | undefined
}

export const hasPresentation = (message: Message): boolean => metaOf(message)[META.presentation] !== undefined

/** The key that a presentation claims. Those who sign nothing share one connection, and count as one. */
export const holderOf = (message: Message): string | undefined =>
  hasPresentation(message) ? inspect(metaOf(message)[META.presentation] as string).leaf.holder : undefined

/** The three ways of knowing who calls. One that is offered and fails never falls back on the next. */
export class Callers {
  readonly #options: GuardOptions
  readonly #tickets: CallTickets<HostCaller>

  constructor(options: GuardOptions) {
    this.#options = options
    this.#tickets = new CallTickets(options.workspace.store.db)
  }

  /** For a request that `decide` will judge. It uses up the hook's pass. */
  identify(request: Request): Identity {
    const identity = this.presenter(request) ?? this.#toolCaller(request) ?? this.#reader(request) ?? this.fixed()
    if (identity) return identity
    const suggestion =
      "The person can start the guard with --agent ID. For a model's own calls, the hook will do: capchain hook install"
    throw new CapchainError('unknown_agent', 'Cannot tell which agent is calling', suggestion)
  }

  fixed(): Identity | undefined {
    const agent = this.#options.stdio?.agent
    return agent === undefined ? undefined : this.#stated({ agent })
  }

  /** Nothing is verified yet. Throws if the request needs a presentation and has none. */
  presenter(request: Request): Identity | undefined {
    const proof = metaOf(request)[META.presentation]
    if (typeof proof === 'string') {
      return this.#stated({ proof, request: signedPartOf(request), requirePresentation: true })
    }
    if (proof === undefined && this.#options.stdio) return undefined
    const suggestion = 'Sign each request, as signCalls from capchain/mcp does.'
    throw badProof(`The request has no presentation in _meta["${META.presentation}"]`, suggestion)
  }

  #stated(caller: Call['caller']): Identity {
    const { name, audience = name ?? UNNAMED_SERVER, context, cwd } = this.#options
    return { caller, server: name, audience, context, cwd, env: process.env }
  }

  #reader({ method, params }: Request): Identity | undefined {
    if (method !== 'resources/read') return undefined
    const { workspace, name } = this.#options
    const now = workspace.now()
    const ticket = this.#tickets
      .waiting(RESOURCE_TOOL, hashRequest({ uri: params?.uri }), now)
      .find(({ id, server }) => server === (name ?? server) && this.#tickets.redeem(id, now))
    return ticket && callerOfTicket(ticket, ticket.server)
  }

  #toolCaller(request: Request): Identity | undefined {
    const id = metaOf(request)[META.toolUseId]
    const ticket = request.method === 'tools/call' && typeof id === 'string' ? this.#tickets.get(id) : undefined
    if (!ticket) return undefined
    const { workspace, name } = this.#options
    const tool = hostSpelling(request.params?.name as string)
    // Older hosts name the server only inside the tool's name.
    const hostsName = ticket.server ?? ticket.tool.slice('mcp__'.length, -`__${tool}`.length)
    const isFor = (server: string): boolean => ticket.tool === prefixedName(server, tool)
    if (name !== undefined && !isFor(name) && isFor(hostsName)) {
      const suggestion = `The person makes them agree, by starting the guard with: --name ${quote(hostsName)}`
      throw badProof(`The host calls this server ${hostsName}, and the guard calls it ${name}`, suggestion)
    }
    if (!isFor(name ?? hostsName) || ticket.argumentHash !== hashRequest(request.params?.arguments ?? {})) {
      throw badProof('The hook passed another tool, or other arguments, under this id', 'Make the call again.')
    }
    if (!this.#tickets.redeem(id as string, workspace.now())) {
      throw new CapchainError('replayed', "The hook's pass for this call is used or too old", 'Make the call again.')
    }
    return callerOfTicket(ticket, name ?? hostsName)
  }
}

function callerOfTicket({ caller: host, cwd, asked }: CallTicket<HostCaller>, server: string | undefined): Identity {
  return { caller: { host }, server, cwd, env: process.env, isPaid: true, canAsk: asked }
}
