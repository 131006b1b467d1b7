export const LONGEST_INPUT = 8192

const ODD = ['\0', '\r\n', '\t', '\u001b', '\u00a0', '\ufeff', '\ud800', '\u0301', '\u212a', '\u2028', '\u{1f600}']
const NAMES = ['__proto__', 'constructor', '-1', '4294967296', '1e999']

/** `below(n)` gives 0 to n - 1, from a xorshift generator. */
export function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1
  return (limit) => {
    state ^= state << 13
    state ^= state >>> 17
    state ^= state << 5
    return Math.floor(((state >>> 0) / 2 ** 32) * limit)
  }
}

/** One of the corpus, with one to four parts replaced. */
export function mutate(corpus, words, below) {
  const pick = (list) => list[below(list.length)]
  const partOf = (text, most) => {
    const start = below(text.length)
    return text.slice(start, start + 1 + below(most))
  }
  const replacements = [
    () => '',
    () => pick(words),
    () => pick(words),
    () => pick(words) + pick(words),
    () => pick(below(2) ? ODD : NAMES),
    () => String.fromCharCode(below(below(2) ? 128 : 256)),
    () => partOf(pick(corpus), 40),
    (text) => partOf(text, 8).repeat(below(50) === 0 ? below(1000) : 2),
  ]
  let text = pick(corpus)
  for (let edits = below(2) ? 1 : 1 + below(4); edits > 0; edits--) {
    const at = below(text.length + 1)
    const fresh = below(8) ? pick(replacements)(text) : String.fromCharCode(text.charCodeAt(at) ^ (1 << below(8)))
    // Keeping the length keeps a binary format's own lengths right.
    text = text.slice(0, at) + fresh + text.slice(at + pick([0, 0, 1, fresh.length, below(12)]))
  }
  return text.slice(0, LONGEST_INPUT)
}
