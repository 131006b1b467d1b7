import { malformed } from '../errors.js'
import { LIMITS } from '../limits.js'

/** Each form is its prefix and its links, joined by dots. A credential ends in a key, a presentation in a proof. */
export const PREFIXES = { token: 'cap1', credential: 'capsecret1', presentation: 'capproof1' } as const
export type Form = keyof typeof PREFIXES

interface TokenText {
  readonly form: Form
  readonly links: readonly string[]
  /** The key or the proof. */
  readonly tail: string | undefined
}

const FORMS = new Map(Object.entries(PREFIXES).map(([form, prefix]) => [prefix as string, form as Form]))

/** White space is dropped, so a token survives a trailing newline, CRLF, a byte order mark and line wrapping. */
export function splitToken(text: string): TokenText {
  if (typeof text !== 'string') throw malformed('A token is text')
  const tooLong = (): Error => malformed(`A token is at most ${LIMITS.tokenCharacters} characters`)
  if (text.length > 2 * LIMITS.tokenCharacters) throw tooLong()
  const compact = text.replace(/\s+/g, '')
  if (compact.length > LIMITS.tokenCharacters) throw tooLong()
  const links = compact.split('.')
  const form = FORMS.get(links.shift() as string)
  if (!form) throw malformed(`That is not a capchain token: one starts with ${Object.values(PREFIXES).join('. or ')}.`)
  const tail = form === 'token' ? undefined : links.pop()
  if (links.length === 0) throw malformed('The token has no links')
  if (links.length > LIMITS.links) throw malformed(`A token has at most ${LIMITS.links} links`)
  return { form, links, tail }
}

export const joinToken = (form: Form, links: readonly string[], tail?: string): string =>
  `${PREFIXES[form]}.${links.join('.')}${tail === undefined ? '' : `.${tail}`}`
