import { globFromText, globToText, nameMatcher, sampleOfGlob } from '../glob.js'
import type { Kind } from './kind.js'

/** Names in a namespace: `tool:`, `agents:`, `env:`, `memory:` and any other. */
export const plain: Kind = {
  everything: '*',
  patternOf: (text) => globFromText(text.normalize()).replace(/\*+/g, '*'),
  textOf: globToText,
  isPattern: (pattern) => pattern !== '',
  isCanonical: (name) => name !== '',
  matcher: nameMatcher,
  sample: sampleOfGlob,
}
