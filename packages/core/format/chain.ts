import { LinkError } from '../decision.js'
import { attempt, CapchainError, malformed } from '../errors.js'
import { decodeLink, type Link, type Person } from './link.js'
import { joinToken, splitToken } from './token-text.js'

/** Links, root first, each naming the one before. Its signatures are unchecked, unless it is a `VerifiedChain`. */
export class Chain {
  readonly links: readonly Link[]
  /** Each link as it stands in the token. */
  readonly texts: readonly string[]
  /** The earliest expiry of any link. */
  readonly expires: number

  /** Throws unless the links fit together. Signatures and trust are the verifier's to check. */
  constructor(links: readonly Link[], texts: readonly string[]) {
    let expires = Number.POSITIVE_INFINITY
    for (let index = 0; index < links.length; index++) {
      const link = links[index] as Link
      assertFollows(link, links, index)
      if (links.length - 1 - index > link.maxDepth) {
        throw new LinkError('too_deep', `${link.agent} may delegate only ${link.maxDepth} levels down`, link.id)
      }
      expires = Math.min(expires, link.expires)
    }
    this.links = links
    this.texts = texts
    this.expires = expires
  }

  /** The first link, which a root key signs. */
  get root(): Link {
    return this.links[0] as Link
  }

  /** The last link: the holder's own. */
  get leaf(): Link {
    return this.links[this.links.length - 1] as Link
  }

  /** On whose behalf every agent in the chain acts, if its root link says. */
  get person(): Person | undefined {
    return this.root.person
  }

  get token(): string {
    return joinToken('token', this.texts)
  }
}

function assertFollows(link: Link, links: readonly Link[], index: number): void {
  const parent = index > 0 ? links[index - 1] : undefined
  if (link.parent !== parent?.id) {
    throw malformed(`Link ${index + 1} does not follow from ${parent ? 'the one before' : 'a root'}`)
  }
  if (parent && link.signer !== parent.holder) {
    throw new LinkError('bad_signature', `Link ${index + 1} is not signed by the holder of the one before`, link.id)
  }
}

/** Reads each link with `read`. It stops at the first fault, so a stranger's long chain costs one signature check. */
export function readLinks(texts: readonly string[], read: (text: string, above: Link | undefined) => Link): Link[] {
  const links: Link[] = []
  for (const [index, text] of texts.entries()) {
    const above = links.at(-1)
    try {
      links.push(read(text, above))
    } catch (error) {
      if (!(error instanceof CapchainError)) throw error
      const id = attempt(() => decodeLink(text, above).id)
      throw new LinkError(error.code, `Link ${index + 1}: ${error.message}`, id, error.suggestion)
    }
    assertFollows(links[index] as Link, links, index)
  }
  return links
}

/**
 * Reads a token, credential or presentation with no key. It checks no signature, so use a `Verifier` to decide
 * anything.
 *
 * @throws {CapchainError} If the text is malformed, or its links do not fit together.
 * @example
 * ```js
 * const { links, leaf } = inspect(holder.token)
 * assert.equal(links.length, 1)
 * assert.equal(leaf.agent, holder.agent)
 * ```
 */
export function inspect(text: string): Chain {
  const { links } = splitToken(text)
  return new Chain(readLinks(links, decodeLink), links)
}
