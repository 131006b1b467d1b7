import { fromBase64Url, fromHex, toBase64Url, toHex } from '../bytes.js'
import type { PrivateKey, PublicKey } from '../crypto/keys.js'
import { formatTime } from '../duration.js'
import { CapchainError, malformed } from '../errors.js'
import { CLOCK_SKEW_SECONDS } from '../limits.js'
import { isCount } from '../values.js'
import { draftMessage } from './draft.js'
import { count, hex, list, optional, plain, publicKey } from './fields.js'
import type { ListCursor } from './list-cursor.js'
import type { RevocationEntry } from './revocation-entry.js'
import { defineSignedMessage, SIGNER_LABEL } from './signed-message.js'

const PAGE = defineSignedMessage('list', {
  expires: count(4),
  issued: count(6),
  publisher: publicKey(SIGNER_LABEL),
  log: hex(-3, 16),
  after: count(-4),
  through: count(-5),
  latest: count(-6),
  links: optional(plain(-7, isPackedLinks, 'ids with their expiries')),
  keys: list(-8, unpackKey, ({ target }: RevocationEntry) => fromBase64Url(target)),
  claims: list(-9, unpackClaim, ({ target, claim, expires = NEVER }: RevocationEntry) => [
    fromHex(target),
    claim,
    expires,
  ]),
})
const PREFIX = 'caplist1.'
/** A link's id, then its expiry. */
const LINK_BYTES = 36
const NEVER = 0xffff_ffff

export const PAGE_ENTRIES = 4096
export const PAGE_CHARACTERS = 48 * 1024 * 1024

/** A publisher's log at one moment. */
export interface ListHeader {
  /** A random name, in hex. Sequence numbers count within one log. */
  readonly log: string
  readonly latest: number
  /** Seconds since 1970, as is `expires`. */
  readonly issued: number
  readonly expires: number
}

/** Every live entry whose sequence number is above `after`, up to `through`. A list, or a delta, is a run of pages. */
export interface Page extends ListHeader {
  readonly publisher: PublicKey
  readonly after: number
  readonly through: number
  readonly entries: readonly RevocationEntry[]
}

/** One line of text, without its end. */
export function signPage(key: PrivateKey, { entries, ...page }: Omit<Page, 'publisher'>): string {
  const ofKind = (wanted: RevocationEntry['kind']): RevocationEntry[] => entries.filter(({ kind }) => kind === wanted)
  const links = ofKind('link').map(linkInHex).join('')
  const { toBeSigned, seal } = draftMessage(PAGE, {
    ...page,
    publisher: key.publicKey,
    links: links === '' ? undefined : fromHex(links),
    keys: ofKind('key'),
    claims: ofKind('claim'),
  })
  return PREFIX + seal(key.sign(toBeSigned))
}

/** Throws unless a publisher that `isTrusted` signed it. */
export function verifyPage(line: string, isTrusted: (publisher: PublicKey) => boolean): Page {
  if (!line.startsWith(PREFIX)) throw malformed(`That is not a revocation list: each line of one starts with ${PREFIX}`)
  const fields = PAGE.verify(PAGE.envelope.open(line.slice(PREFIX.length)))
  const { publisher, log, after, through, latest, issued, expires, links, keys, claims } = fields
  if (!isTrusted(publisher)) {
    const suggestion = "Name its key with --publisher, or add the publisher's trust.json: capchain key trust FILE"
    throw new CapchainError('untrusted_publisher', `The list is signed by ${publisher}, no publisher here`, suggestion)
  }
  const entries = [...(links ? unpackLinks(links) : []), ...keys, ...claims]
  if (after > through || through > latest) throw malformed("The list's numbers are out of order")
  if (entries.length > PAGE_ENTRIES) throw malformed(`A page holds at most ${PAGE_ENTRIES} entries`)
  return { publisher, log, after, through, latest, issued, expires, entries }
}

/**
 * The mark once the page is taken in. Throws if the page is older than `seen`, or if entries before it are missing.
 * Replicas sign the same entries at different times, so an earlier page from one is accepted but extends no expiry.
 */
export function advance(seen: ListCursor | undefined, page: Page, now: number, mayBeReplica = false): ListCursor {
  const { log, after, through, latest } = page
  const { issued = 0, expires = 0 } = seen ?? {}
  const sequence = seen?.log === log ? seen.sequence : 0
  if (page.issued > now + CLOCK_SKEW_SECONDS) {
    const reason = `The list was issued at ${formatTime(page.issued)}, which is still to come`
    throw new CapchainError('not_yet_valid', reason, "Check this machine's clock, and the publisher's.")
  }
  // Clocks differ a little, so within one log the sequence number decides first.
  const isIssuedEarlier = !mayBeReplica && latest === sequence && page.issued + CLOCK_SKEW_SECONDS < issued
  const isEarlier = seen?.log === log ? isIssuedEarlier : page.issued < issued
  if (latest < sequence || isEarlier) {
    const reason = `The list (number ${latest}) is older than one already seen (number ${seen?.sequence})`
    throw new CapchainError('older_list', reason, 'Get the latest list from its publisher.')
  }
  if (after > sequence) throw withheld(sequence, after)
  const isNewest = through === latest && (latest > sequence || page.issued >= issued)
  return { log, sequence: Math.max(sequence, through), ...(isNewest ? timesOf(page) : { issued, expires }) }
}

export const withheld = (after: number, through: number): CapchainError =>
  new CapchainError('list_gap', `Entries ${after + 1} to ${through} of the list are missing`, 'Get the whole list.')

const timesOf = ({ issued, expires }: Page): Pick<ListCursor, 'issued' | 'expires'> => ({ issued, expires })

const linkInHex = ({ target, expires = NEVER }: RevocationEntry): string =>
  target + expires.toString(16).padStart(8, '0')

function unpackLinks(bytes: Uint8Array): RevocationEntry[] {
  const digits = toHex(bytes)
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length)
  const entries: RevocationEntry[] = []
  for (let at = 0; at < bytes.length; at += LINK_BYTES) {
    entries.push({
      kind: 'link',
      target: digits.slice(2 * at, 2 * at + 64),
      expires: expiryOf(view.getUint32(at + 32)),
    })
  }
  return entries
}

function unpackKey(key: unknown): RevocationEntry {
  if (!is32Bytes(key)) throw malformed('A revoked key is 32 bytes')
  return { kind: 'key', target: toBase64Url(key) }
}

function unpackClaim(packed: unknown): RevocationEntry {
  const [link, claim, expires] = Array.isArray(packed) && packed.length === 3 ? packed : []
  if (!is32Bytes(link) || typeof claim !== 'string' || !isCount(expires)) {
    throw malformed("A revoked claim is a link's id, text and an expiry")
  }
  return { kind: 'claim', target: toHex(link), claim, expires: expiryOf(expires) }
}

const expiryOf = (packed: number): number | undefined => (packed === NEVER ? undefined : packed)
const is32Bytes = (value: unknown): value is Uint8Array => value instanceof Uint8Array && value.length === 32

function isPackedLinks(value: unknown): value is Uint8Array {
  const entries = value instanceof Uint8Array ? value.length / LINK_BYTES : 0
  return Number.isInteger(entries) && entries > 0 && entries <= PAGE_ENTRIES
}
