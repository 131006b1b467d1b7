import { malformed } from './errors.js'

const DEEPEST = 1000
/** Each takes two characters to write and some sixty bytes to hold. */
const MOST_CONTAINERS = 1_000_000

const STRUCTURE = /["[\]{}]/g
const STRING_END_OR_ESCAPE = /["\\]/g

/** Measures JSON piece by piece without building it, and refuses what would exhaust the memory or the stack. */
export class JsonLimiter {
  #depth = 0
  #containers = 0
  #inString = false
  /** 1 when the last piece ended in the middle of an escape. */
  #skip = 0

  /** Whether the outermost list or object has been closed. */
  get isClosed(): boolean {
    return this.#containers > 0 && this.#depth <= 0
  }

  add(piece: string): void {
    let at = this.#skip
    for (;;) {
      const next = this.#inString ? STRING_END_OR_ESCAPE : STRUCTURE
      next.lastIndex = at
      if (!next.test(piece)) break
      at = next.lastIndex
      const found = piece[at - 1]
      if (found === '\\') at++
      else if (found === '"') this.#inString = !this.#inString
      else if (found === ']' || found === '}') this.#depth--
      else if (++this.#depth > DEEPEST || ++this.#containers > MOST_CONTAINERS) {
        throw malformed(`The JSON is nested over ${DEEPEST} deep, or has over ${MOST_CONTAINERS} lists and objects`)
      }
    }
    this.#skip = Math.max(0, at - piece.length)
  }
}

/** `JSON.parse` for text from outside. Past those limits it throws `malformed`, and else as `JSON.parse` does. */
export function parseJson(text: string): unknown {
  if (text.length > DEEPEST) new JsonLimiter().add(text)
  return JSON.parse(text)
}
