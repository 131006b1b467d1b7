import { RevocationSet, Verifier } from '../../packages/core/index.js'
import { NOW, testKey } from './forge.mjs'

/** A verifier that trusts the test root, with a clock that the test moves. */
export function testVerifier(options = {}) {
  const time = { now: NOW }
  const clock = () => time.now * 1000
  const revocations = new RevocationSet()
  const verifier = new Verifier({ trust: [testKey('root').publicKey], revocations, clock, ...options })
  const codeOf = (text, access, circumstances?) => verifier.check(text, requestOf(access), circumstances).code
  return { verifier, revocations, time, clock, codeOf }
}

/** `write file:/a`, `capability:x`, or a request as it is. */
export function requestOf(access) {
  if (typeof access !== 'string') return access
  const [, scope, resource] = /^(\w+) (.*)$/s.exec(access) ?? []
  return scope ? { scope, resource } : { claim: access }
}

export function thrownBy(action) {
  try {
    action()
  } catch (error) {
    return error
  }
  throw new Error('Nothing was thrown')
}
