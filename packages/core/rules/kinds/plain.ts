import { compose, globFromText, globToText, isGlob, nameMatcher, sampleOfGlob } from '../../glob.js'
import { LIMITS } from '../../limits.js'
import type { Kind } from './kind.js'

/** Names in a namespace: `tool:`, `agents:`, `env:`, `memory:` and any other. */
export const plain: Kind = {
  everything: '*',
  patternOf: (text) => globFromText(compose(text)).replace(/\*{2,}/g, '*'),
  textOf: globToText,
  isPattern: (pattern) => pattern !== '' && isGlob(pattern),
  isCanonical: (name) => name !== '' && name.length <= LIMITS.pathCharacters,
  matcher: nameMatcher,
  sample: sampleOfGlob,
}
