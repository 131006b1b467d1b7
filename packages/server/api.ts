import * as z from 'zod'
import { EXCHANGE } from '../list-client/exchange.js'
import { LIST_PATH } from '../list-client/source.js'

const value = z.union([z.string(), z.number(), z.boolean()])

export const Submission = z.strictObject({ statement: z.string().describe('A signed revocation: caprevoke1.…') })

export const AuthorizeBody = z.strictObject({
  presentation: z.string().describe('capproof1.…, signed over `audience` and `request`'),
  audience: z.string().describe("The asking tool's own name"),
  // It is hashed as it was signed, so it passes through untouched. The verifier checks its shape.
  request: z.unknown().describe('{ scope, resource, attributes? } or { claim } or { method, url, digest? }'),
  context: z.record(z.string(), z.string()).optional().describe('Stated by the tool, never by its caller'),
  facts: z.record(z.string(), value).optional().describe('resource.* and environment.* attributes'),
})
export type AuthorizeBody = z.infer<typeof AuthorizeBody>

const Refusal = z.looseObject({
  authorized: z.boolean(),
  code: z.string(),
  reason: z.string(),
  suggestion: z.string().optional(),
})

const ExchangeForm = z.object({
  grant_type: z.literal(EXCHANGE.grantType),
  subject_token_type: z.literal(EXCHANGE.subjectType),
  subject_token: z.string().describe('An OpenID Connect ID token. It is taken once'),
  req_cnf: z.string().describe('JSON with the public Ed25519 key that is to hold the token, under "jwk"'),
  scope: z.string().optional().describe("One of the person's roles"),
  audience: z.string().optional().describe('The only verifier at which the token holds'),
})
const Exchanged = z.looseObject({ access_token: z.string(), expires_in: z.int(), scope: z.string() })
const OAuthError = z.looseObject({ error: z.string(), error_description: z.string(), code: z.string() })

const json = (schema: z.ZodType): object => ({ 'application/json': { schema: z.toJSONSchema(schema) } })
const text = { 'text/plain': { schema: { type: 'string' } } }
const answer = (description: string, content: object = json(Refusal)): object => ({ description, content })
const query = (name: string, type: string, description: string): object => ({
  name,
  in: 'query',
  description,
  schema: { type },
})

export function openApi(): object {
  const faults = {
    400: answer('The request is malformed'),
    413: answer('The body is too large'),
    429: answer('Over the rate, or over a quota'),
    503: answer('The store failed. Try again'),
  }
  const post = (summary: string, body: z.ZodType, responses: object): object => ({
    summary,
    requestBody: { required: true, content: json(body) },
    responses: { ...faults, ...responses },
  })
  const get = (summary: string, content: object): object => ({
    get: { summary, responses: { 200: answer(summary, content) } },
  })
  return {
    openapi: '3.1.0',
    info: { title: 'capchain revocation service', version: '1' },
    paths: {
      [LIST_PATH]: {
        get: {
          summary: 'The signed revocation list',
          parameters: [
            query('after', 'integer', 'Only the entries above this sequence number'),
            query('log', 'string', 'The log that `after` counts in. If this is another, the whole list is sent'),
            query('watch', 'boolean', 'Stay open, and send each change as it happens'),
          ],
          responses: { ...faults, 200: answer('One signed page a line', text), 304: { description: 'Unchanged' } },
        },
        post: post('Revoke a link, a claim, a key or a person', Submission, {
          200: answer('The revocation is durable', json(z.object({ added: z.boolean() }))),
          403: answer('The signer may not revoke this'),
        }),
      },
      '/v1/authorize': {
        post: post('Decide one call, and spend its budgets and its nonce', AuthorizeBody, {
          200: answer('The Decision: allowed'),
          403: answer('The Decision: refused'),
        }),
      },
      [EXCHANGE.path]: {
        post: {
          summary: "Trade a person's ID token for a token (RFC 8693)",
          requestBody: {
            required: true,
            content: { 'application/x-www-form-urlencoded': { schema: z.toJSONSchema(ExchangeForm) } },
          },
          responses: {
            200: answer('The token', json(Exchanged)),
            400: answer('Refused', json(OAuthError)),
            429: faults[429],
            503: answer('The service or the issuer failed', json(OAuthError)),
          },
        },
      },
      '/v1/forward-auth': {
        get: {
          summary: "Decide a proxy's request, from its Authorization, X-Forwarded-Method and X-Forwarded-Uri headers",
          parameters: [{ ...query('origin', 'string', 'The origin that callers use'), required: true }],
          responses: {
            ...faults,
            200: { description: 'Allowed. The Capchain-* headers say who calls' },
            401: answer('There is no presentation'),
            403: answer('The Decision: refused'),
          },
        },
      },
      '/.well-known/jwks.json': get('The public keys, each with its purpose', json(z.looseObject({}))),
      '/healthz': get('Whether the store takes writes', json(z.looseObject({ status: z.string() }))),
      '/metrics': get('Prometheus metrics', text),
      '/openapi.json': get('This description', json(z.looseObject({}))),
    },
  }
}
