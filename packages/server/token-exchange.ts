// The token endpoint: OAuth 2.0 Token Exchange (RFC 8693), from an ID token to a capchain token.
import { refusalOf } from '../core/decision.js'
import { attempt, CapchainError, malformed } from '../core/errors.js'
import type { Workspace } from '../guard/doors.js'
import { loadExchange } from '../guard/lazy.js'
import { readPublicKey } from '../guard/operator.js'
import { EXCHANGE } from '../list-client/exchange.js'

interface Answer {
  readonly status: 200 | 400 | 503
  readonly body: Readonly<Record<string, unknown>>
  /** For the log, which may name the cause of a fault. */
  readonly logged: object
}

/** A refusal that the RFCs have a name for, other than `invalid_request`. */
class NamedError extends CapchainError {
  readonly error: string

  constructor(error: string, reason: string) {
    super('invalid_input', reason)
    this.error = error
  }
}

const FAULTS = ['internal_error', 'invalid_policy', 'invalid_trust', 'missing_key', 'stale_revocations', 'unreachable']

export async function exchangeToken(
  workspace: Workspace,
  type: string | undefined,
  text: string | undefined,
): Promise<Answer> {
  let role: string | undefined
  try {
    if (text === undefined) throw new CapchainError('too_large', 'The body is too large')
    if (!/^application\/x-www-form-urlencoded\s*(?:;|$)/i.test(type ?? '')) {
      throw malformed('The body must be application/x-www-form-urlencoded')
    }
    const { idToken, ...options } = requestIn(new URLSearchParams(text))
    role = options.role
    const { token, chain } = await (await loadExchange()).exchange(workspace, idToken, options)
    const body = {
      access_token: token,
      issued_token_type: EXCHANGE.issuedType,
      // It is no bearer token: each call needs a signature by its key.
      token_type: 'N_A',
      expires_in: chain.expires - workspace.now(),
      scope: chain.leaf.role,
    }
    return { status: 200, body, logged: { code: 'allowed', agent: chain.leaf.agent, person: chain.person } }
  } catch (thrown) {
    const { code, reason, suggestion } = refusalOf(thrown)
    if (FAULTS.includes(code)) {
      const body = { error: 'temporarily_unavailable', error_description: 'The service failed. Try again.', code }
      return { status: 503, body, logged: { code, reason } }
    }
    const isScope = code === 'not_granted' && role !== undefined
    const error = thrown instanceof NamedError ? thrown.error : isScope ? 'invalid_scope' : 'invalid_request'
    // RFC 6749 allows only some of ASCII here.
    const description = [reason, suggestion]
      .filter(Boolean)
      .join('. ')
      .replace(/[^ !#-[\]-~]/g, "'")
    return { status: 400, body: { error, error_description: description, code }, logged: { code } }
  }
}

function requestIn(form: URLSearchParams) {
  const valuesOf = (name: string): string[] => form.getAll(name).filter(Boolean)
  const optional = (name: string): string | undefined => {
    if (valuesOf(name).length > 1) throw malformed(`${name} is given twice`)
    return valuesOf(name)[0]
  }
  const required = (name: string): string => {
    const value = optional(name)
    if (value === undefined) throw malformed(`${name} is missing`)
    return value
  }
  if (required('grant_type') !== EXCHANGE.grantType) {
    throw new NamedError('unsupported_grant_type', `grant_type must be ${EXCHANGE.grantType}`)
  }
  if (required('subject_token_type') !== EXCHANGE.subjectType) {
    throw malformed(`subject_token_type must be ${EXCHANGE.subjectType}`)
  }
  if ((optional('requested_token_type') ?? EXCHANGE.issuedType) !== EXCHANGE.issuedType) {
    throw malformed(`requested_token_type must be ${EXCHANGE.issuedType}`)
  }
  if (optional('actor_token') ?? optional('actor_token_type')) {
    throw malformed('actor_token is not taken: delegate from the token that you get')
  }
  const [audience, another] = new Set([...valuesOf('audience'), ...valuesOf('resource')])
  if (another) throw new NamedError('invalid_target', 'A token is for one audience or resource, or for all')
  const confirmation = required('req_cnf')
  const holder = attempt(() => publicKeyIn(JSON.parse(confirmation).jwk))
  if (!holder) throw malformed('req_cnf must be JSON with a public Ed25519 key under jwk')
  return { idToken: required('subject_token'), role: optional('scope'), audience, holder }
}

const publicKeyIn = (jwk: object): string | undefined => ('d' in jwk ? undefined : readPublicKey(JSON.stringify(jwk)))
