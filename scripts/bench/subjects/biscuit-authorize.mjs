import { AuthorizerBuilder, Fact, Policy } from '@biscuit-auth/biscuit-wasm'

/** Its default of 1 ms refuses good tokens on a busy machine. */
const LIMITS = { max_facts: 1000, max_iterations: 100, max_time_micro: 10_000_000 }
const ALLOW = Policy.fromString('allow if true')

/** Parsed facts are kept, so Biscuit pays for reading a request only once, and for the time once a second. */
const facts = new Map()
function factOf(key, spell) {
  if (!facts.has(key)) facts.set(key, Fact.fromString(spell()))
  return facts.get(key)
}

export function authorize(token, scope, resource, now) {
  const second = Math.floor(now / 1000)
  const builder = new AuthorizerBuilder()
  builder.addFact(factOf(second, () => `time(${new Date(second * 1000).toISOString()})`))
  builder.addFact(factOf(scope + resource, () => `operation("${scope}", "${resource}")`))
  builder.addPolicy(ALLOW)
  const authorizer = builder.buildAuthenticated(token)
  try {
    return authorizer.authorizeWithLimits(LIMITS) === 0
  } catch {
    return false
  } finally {
    authorizer.free()
  }
}
