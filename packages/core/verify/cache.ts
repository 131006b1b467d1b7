/**
 * Keeps what was used lately, bounded by the total size of the entries. Two generations stand in for a
 * least-recently-used list, so a hit is one look-up and moves nothing.
 */
export class TextCache<Value> {
  readonly #generationCharacters: number
  readonly #sizeOf: (key: string, value: Value) => number
  #young = new Map<string, Value>()
  #old = new Map<string, Value>()
  #characters = 0

  /** An entry's size is by default the length of its key. */
  constructor(characters: number, sizeOf: (key: string, value: Value) => number = (key) => key.length) {
    this.#sizeOf = sizeOf
    this.#generationCharacters = characters / 2
  }

  get(key: string): Value | undefined {
    const young = this.#young.get(key)
    if (young !== undefined) return young
    const old = this.#old.get(key)
    if (old !== undefined) this.set(key, old)
    return old
  }

  getOrMake(key: string, make: () => Value): Value {
    let value = this.get(key)
    if (value === undefined) {
      value = make()
      this.set(key, value)
    }
    return value
  }

  set(key: string, value: Value): void {
    const size = this.#sizeOf(key, value)
    if (!(size <= this.#generationCharacters)) return
    if (this.#characters + size > this.#generationCharacters) {
      this.#old = this.#young
      this.#young = new Map()
      this.#characters = 0
    }
    this.#young.set(copyOf(key), value)
    this.#characters += size
  }

  get size(): number {
    return this.#young.size + this.#old.size
  }
}

/** A key may be a slice of a far longer text, which the engine would keep alive with it. */
const copyOf = (text: string): string => ` ${text}`.slice(1)
