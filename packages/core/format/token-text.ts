import { malformed } from '../errors.js'
import { LIMITS } from '../limits.js'
import { isPacked, packLinks, unpackLinks } from './packed-links.js'

/** Each form is its prefix and its links, joined by dots. A credential ends in a key, a presentation in a proof. */
export const PREFIXES = { token: 'cap1', credential: 'capsecret1', presentation: 'capproof1' } as const
export type Form = keyof typeof PREFIXES

interface TokenText {
  readonly form: Form
  readonly links: readonly string[]
  /** The key or the proof. */
  readonly tail: string | undefined
}

/** A longer presentation has its links packed, to get through proxies as a header. */
const HEADER_CHARACTERS = 4096
const PACKED = new WeakMap<readonly string[], string>()

const FORMS = new Map(Object.entries(PREFIXES).map(([form, prefix]) => [prefix as string, form as Form]))

/** White space is dropped, so a token survives a trailing newline, CRLF, a byte order mark and line wrapping. */
export function splitToken(text: string): TokenText {
  if (typeof text !== 'string') throw malformed('A token is text')
  const tooLong = (): Error => malformed(`A token is at most ${LIMITS.tokenCharacters} characters`)
  if (text.length > 2 * LIMITS.tokenCharacters) throw tooLong()
  const compact = text.replace(/\s+/g, '')
  if (compact.length > LIMITS.tokenCharacters) throw tooLong()
  const parts = compact.split('.')
  const form = FORMS.get(parts.shift() as string)
  if (!form) throw malformed(`That is not a capchain token: one starts with ${Object.values(PREFIXES).join('. or ')}.`)
  const tail = form === 'token' ? undefined : parts.pop()
  const links =
    form === 'presentation' && parts.length === 1 && isPacked(parts[0] as string)
      ? unpackLinks(parts[0] as string)
      : parts
  if (links.length === 0) throw malformed('The token has no links')
  if (links.length > LIMITS.links) throw malformed(`A token has at most ${LIMITS.links} links`)
  return { form, links, tail }
}

export function joinToken(form: Form, links: readonly string[], tail?: string): string {
  const join = (middle: string): string => `${PREFIXES[form]}.${middle}${tail === undefined ? '' : `.${tail}`}`
  const text = join(links.join('.'))
  if (form !== 'presentation' || text.length <= HEADER_CHARACTERS) return text
  const packed = PACKED.get(links) ?? packLinks(links)
  PACKED.set(links, packed)
  return join(packed)
}
