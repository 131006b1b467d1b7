import { importJWK, SignJWT } from 'jose'
import { keysFor } from '../../core/crypto/trust.js'
import { type Duration, formatTime, parseDuration } from '../../core/duration.js'
import { CapchainError, invalidInput } from '../../core/errors.js'
import type { Chain } from '../../core/format/chain.js'
import type { EffectiveRights } from '../../core/verify/effective-rights.js'
import { outrightRules } from '../../policy/rule-sets/unconditional.js'
import { holdersOf } from '../agents/tokens.js'
import { auditChain } from '../audit/chain.js'
import { loadPrincipal, ownCircumstances } from '../decide/load-principal.js'
import { verifyToken } from '../decide/verify-token.js'
import { ensureKey } from '../keys/keys.js'
import { refreshRevocations } from '../revocation/refresh.js'
import type { Workspace } from '../workspace/workspace.js'

interface JwtOptions {
  /** By default the chain's own audience, if it has one. */
  readonly audience?: string | undefined
  /** Cut to five minutes, since nothing can revoke a JWT, and to the chain's end. */
  readonly ttl?: Duration | undefined
  /** Which of the agent's tokens, by the start of its id. By default the oldest. */
  readonly id?: string | undefined
}

/** RFC 8693: the one who acts now, with those who acted before it nested inside. */
interface Actor {
  readonly sub: string
  readonly act?: Actor | undefined
}

const JWT_VERSION = 1
const DEFAULT_SECONDS = 120
const LONGEST_SECONDS = 300

/**
 * Trades one of an agent's chains for a JWT that is signed by this workspace's `jwt` key.
 *
 * @example
 * ```js
 * const jwt = await exportJwt(guard.workspace, 'lead', { audience: 'billing', ttl: '1m' })
 * assert.equal(jwt.split('.').length, 3)
 * ```
 */
export async function exportJwt(workspace: Workspace, name: string, options: JwtOptions = {}): Promise<string> {
  const ttl = Math.min(parseDuration(options.ttl ?? DEFAULT_SECONDS), LONGEST_SECONDS)
  const holder = (await holdersOf(workspace, name)).find(({ id }) => id.startsWith(options.id ?? ''))
  if (!holder) throw invalidInput(`${name} holds no live token ${options.id}`, 'See them: capchain claims list')
  const policy = await workspace.policy()
  await refreshRevocations(workspace)
  const query = {
    caller: { agent: name },
    ...ownCircumstances(holder.chain),
    policy,
    now: workspace.now(),
    isPaid: true,
  }
  const { agent, localDenies } = await loadPrincipal(workspace, query)
  const { revocations, db } = workspace.store
  const key = ensureKey(workspace, 'jwt')
  if (revocations.hasKey(key.publicKey)) {
    throw new CapchainError('revoked', 'The jwt key was revoked', 'Run: capchain key rotate --purpose jwt')
  }
  // Under the lock, so that no revocation comes between the check and the record.
  const claims = db.transaction(() => {
    const rights = verifyToken(workspace, holder.token)
    const { chain } = rights
    const rules = outrightRules(rights, revocations, localDenies)
    const stated = claimsOf(workspace, rights, agent?.id ?? name, rules, { ...options, ttl })
    workspace.record({
      event: 'operator',
      decision: 'grant',
      reason: `Exported the JWT ${stated.jti} for ${stated.aud ?? 'any audience'}, until ${formatTime(stated.exp)}`,
      agent: stated.sub,
      task: chain.leaf.task,
      accesses: rules,
      chain: auditChain(chain),
      link: chain.leaf.id,
      policy: policy.hash,
    })
    return stated
  })
  const header = { alg: 'EdDSA', typ: 'JWT', kid: key.publicKey }
  return new SignJWT(claims).setProtectedHeader(header).sign(await importJWK(key.exportJwk(), 'EdDSA'))
}

function claimsOf(
  workspace: Workspace,
  { chain }: EffectiveRights,
  agent: string,
  rules: readonly string[],
  { audience, ttl }: JwtOptions & { readonly ttl: number },
) {
  const iat = workspace.now()
  const rootEnds = keysFor(workspace.trust(), 'root').get(chain.root.signer) as number
  // A scope is a list with spaces between, so a name with one in it would read as two.
  const names = rules.filter((rule) => /^(?:scope|capability):[^\s*]+$/.test(rule))
  return {
    capchain_version: JWT_VERSION,
    iss: `capchain:${chain.root.signer}`,
    sub: agent,
    aud: audienceOf(chain, audience),
    iat,
    exp: Math.min(iat + ttl, chain.expires, rootEnds),
    jti: crypto.randomUUID(),
    act: actorOf(chain, agent),
    scope: names.join(' ') || undefined,
    allow: rules.filter((rule) => !/^(?:scope|capability):/.test(rule)),
    task: chain.leaf.task,
    person: chain.person && { iss: chain.person.issuer, sub: chain.person.subject },
    link: chain.leaf.id,
  }
}

function audienceOf({ links }: Chain, wanted: string | undefined): string | undefined {
  const audience = wanted ?? links.find((link) => link.audience !== undefined)?.audience
  const other = links.find((link) => (link.audience ?? audience) !== audience)
  if (other) throw new CapchainError('wrong_audience', `The token of ${other.agent} is only for ${other.audience}`)
  return audience
}

/** An agent that delegates has two links, and acts once. */
function actorOf({ links, leaf }: Chain, agent: string): Actor | undefined {
  const names = links.map((link) => (link.agent === leaf.agent ? agent : link.agent))
  return names.reduce<Actor | undefined>((act, sub) => (act?.sub === sub ? act : { sub, act }), undefined)
}
