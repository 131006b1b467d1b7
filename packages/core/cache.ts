/**
 * Keeps what was used lately, bounded by the total length of the keys. Two generations stand in for a
 * least-recently-used list, so a hit is one look-up and moves nothing.
 */
export class TextCache<Value> {
  readonly #generationCharacters: number
  #young = new Map<string, Value>()
  #old = new Map<string, Value>()
  #characters = 0

  constructor(characters: number) {
    this.#generationCharacters = characters / 2
  }

  get(key: string): Value | undefined {
    const young = this.#young.get(key)
    if (young !== undefined) return young
    const old = this.#old.get(key)
    if (old !== undefined) this.set(key, old)
    return old
  }

  /** `weight` counts a longer text that the key is a slice of, and so keeps alive. */
  set(key: string, value: Value, weight = key.length): void {
    if (weight > this.#generationCharacters) return
    if (this.#characters + weight > this.#generationCharacters) {
      this.#old = this.#young
      this.#young = new Map()
      this.#characters = 0
    }
    this.#young.set(key, value)
    this.#characters += weight
  }

  get size(): number {
    return this.#young.size + this.#old.size
  }
}
