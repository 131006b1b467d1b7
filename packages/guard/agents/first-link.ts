// A root key in a KMS answers later, and a transaction cannot wait. So a transaction that needs its signature is undone,
// the link is signed, and the transaction runs again.
import { type Signer, signWith } from '../../core/crypto/keys.js'
import type { Chain } from '../../core/format/chain.js'
import { draftLink } from '../../core/mint/mint.js'
import type { LinkTerms } from '../../core/mint/terms.js'
import type { Workspace } from '../workspace/workspace.js'

class SignatureNeeded extends Error {
  readonly signer: Signer
  readonly terms: LinkTerms

  constructor(signer: Signer, terms: LinkTerms) {
    super("A token needs the root signer's signature")
    this.signer = signer
    this.terms = terms
  }
}

/** The links that were signed for the transaction that is running. */
let signed: ReadonlyMap<string, Chain> | undefined

const nameOf = (key: string, { notBefore, expires, ...terms }: LinkTerms): string => JSON.stringify([key, terms])

/** Runs `work` in a transaction, perhaps more than once. Each run must ask for the same keys. */
export async function issuing<Result>(workspace: Workspace, work: () => Result): Promise<Result> {
  const links = new Map<string, Chain>()
  const attempt = (): Result => {
    signed = links
    try {
      return workspace.store.db.transaction(work)
    } finally {
      signed = undefined
    }
  }
  for (;;) {
    try {
      return attempt()
    } catch (error) {
      if (!(error instanceof SignatureNeeded)) throw error
      links.set(nameOf(error.signer.publicKey, error.terms), await signLater(error))
    }
  }
}

async function signLater({ signer, terms }: SignatureNeeded): Promise<Chain> {
  const draft = draftLink(undefined, signer.publicKey, terms)
  return draft.seal(await signWith(signer, draft.toBeSigned))
}

/** A link from the root. If the root is a signer, call it inside `issuing`. */
export function firstLink(workspace: Workspace, terms: LinkTerms): Chain {
  const { keyring, rootSigner } = workspace
  const { key, seed } = keyring.current('root')
  if (seed !== undefined || rootSigner?.publicKey !== key) {
    const draft = draftLink(undefined, key, terms)
    return draft.seal(keyring.signer('root').sign(draft.toBeSigned))
  }
  // One that was signed a moment ago ends a moment sooner, which is safe.
  const ready = signed?.get(nameOf(key, terms))
  if (ready && ready.expires <= terms.expires) return ready
  throw new SignatureNeeded(rootSigner, terms)
}
