import { CapchainError } from '../../core/errors.js'
import type { Person } from '../../core/format/link.js'
import { PREFIXES } from '../../core/format/token-text.js'
import { foldJsonKey } from '../../core/rules/case-folding.js'
import { META, type Message, metaOf, textOf } from './message.js'

/** A link is longer than its signature. */
const TOKEN = new RegExp(`(?:${Object.values(PREFIXES).join('|')})\\.[\\w-]{64}`)

const OWN_KEYS = foldJsonKey('capchain/')
const isMeta = (key: string): boolean => foldJsonKey(key) === foldJsonKey('_meta')

/** The message as the server may see it. Throws if a token is somewhere that it cannot be taken from. */
export function withoutSecrets(message: Message): Message {
  const entries = Object.entries(metaOf(message))
  // Go's JSON reader matches keys in any case, and must not take the caller's word on the person for ours.
  const kept = entries.filter(([key]) => !foldJsonKey(key).startsWith(OWN_KEYS))
  const hasOtherMeta = Object.keys(message.params ?? {}).some((key) => key !== '_meta' && isMeta(key))
  const clean = kept.length === entries.length && !hasOtherMeta ? message : withMeta(message, kept)
  if (!TOKEN.test(textOf(clean))) return clean
  const reason = 'The message holds a capchain token, credential or presentation, which no server may see'
  throw new CapchainError('protected', reason, 'Leave it out.')
}

/** Tells the server on whose behalf a call is made. `withoutSecrets` has taken out any such word of the caller's. */
export const withPerson = (message: Message, person: Person | undefined): Message =>
  person ? withMeta(message, [...Object.entries(metaOf(message)), [META.person, person]]) : message

function withMeta(message: Message, entries: [string, unknown][]): Message {
  const rest = Object.fromEntries(Object.entries(message.params ?? {}).filter(([key]) => !isMeta(key)))
  return { ...message, params: entries.length > 0 ? { ...rest, _meta: Object.fromEntries(entries) } : rest }
}

export const environmentWithoutSecrets = (environment: NodeJS.ProcessEnv): NodeJS.ProcessEnv =>
  Object.fromEntries(
    Object.entries(environment).filter(([name, value = '']) => !/^CAPCHAIN_/i.test(name) && !TOKEN.test(value)),
  )
