// capchain's side of the workload. biscuit.mjs has the same exports.
import { generateKey, issue, RevocationSet, Verifier } from '../../../dist/lib/core/index.js'

const root = generateKey()

export const prepare = ({ agent, tools, folder, ttl }) => ({
  agent,
  ttl,
  allow: [`write file:${folder}**`, ...tools.map((tool) => `execute tool:${tool}`)],
})

export const mint = (parent, terms) => (parent ? parent.delegate(terms) : issue(root, terms))
export const textOf = (holder) => holder.credential
export const release = () => {}

export function createChecker() {
  const revocations = new RevocationSet()
  let skew = 0
  const verifier = new Verifier({ trust: [root.publicKey], revocations, clock: () => Date.now() + skew })
  const check = (text, scope, resource) => verifier.check(text, { scope, resource }).authorized
  return {
    first: check,
    again: check,
    revoke: (holder) => revocations.add(holder.id),
    skewClock: (milliseconds) => {
      skew = milliseconds
    },
  }
}
