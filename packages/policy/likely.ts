import { distance } from 'fastest-levenshtein'

/** The known word that this one is probably a slip for. */
export function likelyWord(word: string, known: readonly string[]): string | undefined {
  const plain = (text: string): string => text.toLowerCase().replace(/[_-]/g, '')
  const ranked = known.map((candidate) => ({ candidate, edits: distance(plain(word), plain(candidate)) }))
  const [best] = ranked.sort((a, b) => a.edits - b.edits)
  return best && best.edits <= 2 && best.edits < word.length - 1 ? best.candidate : undefined
}

/** `Did you mean "allow"?`, or else the words to choose from. */
export function hintFor(word: string, known: readonly string[], plural: string): string {
  const likely = likelyWord(word, known)
  return likely === undefined ? `The ${plural} are: ${known.join(', ')}.` : `Did you mean "${likely}"?`
}
