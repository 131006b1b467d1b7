import type { PublicKey } from '../crypto/keys.js'
import { CapchainError, invalidInput } from '../errors.js'
import { Chain } from '../format/chain.js'
import { type Draft, draftMessage } from '../format/draft.js'
import type { Content } from '../format/envelope.js'
import { LINK, type Link, readLink } from '../format/link.js'
import { LIMITS } from '../limits.js'
import { joinRules, type Rule } from '../rules/rule.js'
import { formatRule } from '../rules/rule-text.js'
import { type Sample, samplesOf, singleRules } from '../rules/samples.js'
import type { UnverifiedRights } from '../verify/effective-rights.js'
import type { LinkTerms } from './terms.js'

/** Room for a credential's key or a presentation's proof after the links. */
const TAIL_CHARACTERS = 1600

/** A link for `signer` to sign, under `parent` or as a root. Expiry and depth are cut to the parent's. */
export function draftLink(parent: Chain | undefined, signer: PublicKey, terms: LinkTerms): Draft<Chain> {
  const above = parent?.links ?? []
  const room = Math.min(
    LIMITS.links - 1 - above.length,
    ...above.map((link, index) => link.maxDepth - (above.length - index)),
  )
  if (room < 0) throw new CapchainError('too_deep', `${parent?.leaf.agent} may not delegate any further`)
  if (parent && signer !== parent.leaf.holder) {
    throw new CapchainError('bad_signature', `Only the holder of ${parent.leaf.agent}'s token can sign a link under it`)
  }
  const { content, toBeSigned, seal } = draftMessage(LINK, {
    // Drawn at random when written. It stands first because V8 is slow to add keys to a literal that opens with a spread.
    nonce: undefined,
    ...terms,
    signer: parent ? undefined : signer,
    parent: parent?.leaf.id,
    expires: Math.min(terms.expires, parent?.expires ?? terms.expires),
    maxDepth: Math.min(terms.maxDepth ?? room, room),
    allow: joinRules(terms.allow),
    deny: joinRules(terms.deny),
  })
  const link = readOwnLink(content, parent?.leaf)
  return {
    toBeSigned,
    seal(signature) {
      const texts = [...(parent?.texts ?? []), seal(signature)]
      if (texts.reduce((sum, text) => sum + text.length, TAIL_CHARACTERS) > LIMITS.tokenCharacters) {
        throw invalidInput(`The token would be over ${LIMITS.tokenCharacters} characters`, 'Use fewer, wider rules.')
      }
      return new Chain([...above, link], texts)
    },
  }
}

/** The verifier's own reader checks the terms, so nothing is signed that it would refuse. */
function readOwnLink(content: Content, above: Link | undefined): Link {
  try {
    return readLink(content, above)
  } catch (error) {
    throw error instanceof CapchainError ? invalidInput(`Cannot mint this token. ${error.message}`) : error
  }
}

/** Up to this many patterns, trying each costs less than indexing the parent's. */
const SHORT_LIST = 32

/**
 * The first part of `rules` that the parent plainly lacks. It may miss some, which the verifier then refuses.
 * Conditions are not tested, as there are no arguments yet.
 */
export function firstLacking(parent: UnverifiedRights, rules: readonly Rule[]): string | undefined {
  // Trying every pattern of every link is slow for long lists, and most rules are handed on unchanged.
  const isLong = rules.reduce((sum, { patterns }) => sum + patterns.length, 0) > SHORT_LIST
  const heldByLink = isLong
    ? parent.chain.links.map(({ allow }) => new Set(singleRules(allow.filter(isPlain)).map(keyOf)))
    : undefined
  const isLacking = ({ part, target }: Sample): boolean =>
    heldByLink?.every((held) => held.has(keyOf(part)))
      ? parent.forbid(target) !== undefined
      : parent.evaluate(target).code !== 'allowed'
  for (const rule of rules) {
    const lacking = samplesOf(rule).find(isLacking)
    if (lacking) return formatRule(lacking.part).join()
  }
  return undefined
}

const isPlain = ({ except, capability }: Rule): boolean => except === undefined && capability === undefined
const keyOf = ({ scopes, kind, patterns }: Rule): string => `${scopes} ${kind}:${patterns[0]}`

/** The error for delegating a rule that the agent does not hold. */
export const lacks = (agent: string, rule: string): CapchainError =>
  new CapchainError('not_granted', `${agent} does not hold "${rule}", so it cannot hand that on`, 'Ask for less.')
