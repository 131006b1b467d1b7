import { randomBytes, toHex } from '../../core/bytes.js'
import { generateKey, type PublicKey, publicKeyBytes } from '../../core/crypto/keys.js'
import { CapchainError, invalidInput } from '../../core/errors.js'
import type { Person } from '../../core/format/link.js'
import { isLabelText } from '../../core/values.js'
import { formatPerson, isSamePerson } from '../../core/verify/person.js'
import type { Policy, Subject } from '../../policy/policy.js'
import type { AgentRecord } from '../../store/agents.js'

/** The host's id for a session's top-level agent, which has none of its own. */
export const MAIN = ''

/** A teammate's session has a top-level agent too, but that one has a parent. */
export const isMain = (agent: AgentRecord | undefined): boolean => agent?.hostId === MAIN && agent.parent === undefined

export const subjectOf = (agent: AgentRecord, policy: Policy): Subject => ({
  ...agent,
  isMain: isMain(agent),
  role: isMain(agent) ? policy.main : agent.role,
})

type NewAgent = Omit<AgentRecord, 'holder' | 'seed' | 'upperSeed' | 'life' | 'revision' | 'created' | 'state'>

/** A record with fresh keys, or with only the public half of the agent's own. */
export function newAgent(fields: NewAgent, now: number, holder?: PublicKey): AgentRecord {
  if (!isLabelText(fields.id)) throw invalidInput("An agent's id must be 1 to 256 characters, on one line")
  if (holder !== undefined) publicKeyBytes(holder)
  const key = generateKey()
  return {
    ...fields,
    state: 'live',
    holder: holder ?? key.publicKey,
    seed: holder === undefined ? key.exportSeed() : undefined,
    upperSeed: generateKey().exportSeed(),
    life: toHex(randomBytes(8)),
    revision: 0,
    created: now,
  }
}

/** An agent with tokens for two people, or with one for nobody, could choose in whose name it acts. */
export function assertActsFor({ id, signIn }: AgentRecord, person: Person | undefined): void {
  if (isSamePerson(signIn?.person, person)) return
  const [own, other] = [signIn?.person, person].map((each) => (each ? formatPerson(each) : 'no person'))
  throw invalidInput(`${id} acts for ${own}, and that token is for ${other}`, 'Give it to an agent with another id.')
}

export const revokedError = (agent: string): CapchainError =>
  new CapchainError('revoked', `${agent} was revoked`, 'Stop, and report this. A revocation is final.')
