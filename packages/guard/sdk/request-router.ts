import { refusalOf } from '../../core/decision.js'
import { isStatement } from '../../core/format/signed-revocation.js'
import type { Holder } from '../../core/mint/holder.js'
import { isNameKind } from '../../core/rules/rule.js'
import { formatRules } from '../../policy/rule-sets/algebra.js'
import { holdersOf, importToken } from '../agents/tokens.js'
import { verifyToken } from '../decide/verify-token.js'
import { answerRequest } from '../requests/answer.js'
import { decidersOf } from '../requests/deciders.js'
import type { Superiors, Upstream } from '../requests/escalate.js'
import type { Answer, Decider } from '../requests/request.js'
import { Requester, type Transport } from '../requests/requester.js'
import { acceptRevocation } from '../revocation/accept.js'
import { deliver } from '../revocation/outbox.js'
import type { ToolWorkspace } from './registry.js'

/** Carries signed requests and revocations between a guard's agents and their superiors, here or elsewhere. */
export class RequestRouter implements Superiors {
  readonly workspace: ToolWorkspace
  readonly deciders: Map<string, Decider>
  readonly upstream = new Map<string, Upstream>()
  readonly #requesters = new Map<string, Requester>()

  constructor(workspace: ToolWorkspace) {
    this.workspace = workspace
    this.deciders = decidersOf(workspace)
  }

  async answer(message: string): Promise<Answer> {
    if (typeof message !== 'string' || !isStatement(message)) return answerRequest(this.workspace, message, this)
    try {
      const { auditKey, named } = acceptRevocation(this.workspace, message)
      await deliver(this.workspace, named)
      return { authorized: true, code: 'allowed', reason: 'Revoked', audit_key: auditKey }
    } catch (error) {
      return refusalOf(error)
    }
  }

  /** An agent here asks just as one elsewhere does, with a signed message. */
  requesterOf(id: string): Requester {
    const holder = async (): Promise<Holder> => (await holdersOf(this.workspace, id))[0]
    return this.#requesters.get(id) ?? this.#connect(id, holder, (message) => this.answer(message))
  }

  join(holder: Holder, superior: Transport): void {
    verifyToken(this.workspace, holder.token)
    importToken(this.workspace, holder)
    const requester = this.#connect(holder.agent, holder, superior)
    this.upstream.set(holder.agent, async ({ tool, task, type, purpose }, { allow, ttl }, maxDepth) => {
      const plain = allow.map(({ scopes, kind, patterns }) => ({ scopes, kind, patterns }))
      const [claims, rules] = [true, false].map((names) =>
        formatRules(plain.filter(({ kind }) => isNameKind(kind) === names)),
      )
      const lease = await requester.request({ tool, task, type, purpose, ttl, maxDepth, claims, allow: rules })
      importToken(this.workspace, lease.holder)
    })
  }

  #connect(id: string, holder: Holder | (() => Promise<Holder>), send: Transport): Requester {
    const { clock, store } = this.workspace
    const requester = new Requester(holder, send, { clock, isRevoked: (link) => store.revocations.hasLink(link) })
    this.#requesters.set(id, requester)
    return requester
  }
}
