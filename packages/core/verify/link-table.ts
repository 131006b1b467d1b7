import { randomBytes } from '../bytes.js'

/** Four words of a link's id, then its expiry, which is 0 in an empty slot. */
const SLOT_WORDS = 5
const EXPIRY = 4
const SMALLEST_BITS = 10
const FULLEST = 0.75

/**
 * A set of link ids in 20 bytes a slot, where a `Set` of strings takes over 100 an entry. It keeps the first 128 bits
 * of each id: a collision could only refuse a token, and is out of reach.
 */
export class LinkTable {
  #bits = SMALLEST_BITS
  #slots = new Uint32Array(SLOT_WORDS << SMALLEST_BITS)
  #size = 0
  /** Secret, so that nobody can mint ids that crowd one slot. */
  readonly #multiplier = new DataView(randomBytes(4).buffer).getUint32(0) | 1

  has(id: string): boolean {
    return this.#slots[this.#slotOf(id) + EXPIRY] !== 0
  }

  /** To make room, it may drop the ids that expired by `forgetUntil`. */
  add(id: string, expires = 0xffff_ffff, forgetUntil = 0): void {
    if (this.#size >= FULLEST * 2 ** this.#bits) this.#rebuild(forgetUntil)
    const slot = this.#slotOf(id)
    if (this.#slots[slot + EXPIRY] === 0) this.#size++
    for (let word = 0; word < EXPIRY; word++) this.#slots[slot + word] = wordOf(id, word)
    this.#slots[slot + EXPIRY] = Math.max(1, expires, this.#slots[slot + EXPIRY] as number)
  }

  get size(): number {
    return this.#size
  }

  /** Where the id is, or where it would go. */
  #slotOf(id: string): number {
    const slots = this.#slots
    const first = wordOf(id, 0)
    let slot = this.#homeOf(first)
    while (slots[slot + EXPIRY] !== 0 && !(slots[slot] === first && this.#holdsRest(slot, id))) slot = this.#after(slot)
    return slot
  }

  #holdsRest(slot: number, id: string): boolean {
    return [1, 2, 3].every((word) => this.#slots[slot + word] === wordOf(id, word))
  }

  #homeOf(first: number): number {
    return (Math.imul(first, this.#multiplier) >>> (32 - this.#bits)) * SLOT_WORDS
  }

  #after(slot: number): number {
    return slot + SLOT_WORDS === this.#slots.length ? 0 : slot + SLOT_WORDS
  }

  #rebuild(forgetUntil: number): void {
    const old = this.#slots
    const isKept = (slot: number): boolean => (old[slot + EXPIRY] as number) > Math.max(0, forgetUntil)
    this.#size = 0
    for (let slot = 0; slot < old.length; slot += SLOT_WORDS) if (isKept(slot)) this.#size++
    this.#bits = Math.max(SMALLEST_BITS, Math.ceil(Math.log2(2 * this.#size)))
    this.#slots = new Uint32Array(SLOT_WORDS * 2 ** this.#bits)
    for (let from = 0; from < old.length; from += SLOT_WORDS) {
      if (!isKept(from)) continue
      let to = this.#homeOf(old[from] as number)
      while (this.#slots[to + EXPIRY] !== 0) to = this.#after(to)
      for (let word = 0; word < SLOT_WORDS; word++) this.#slots[to + word] = old[from + word] as number
    }
  }
}

/** Eight lower-case hex digits as a number. `parseInt` on a slice takes several times as long. */
function wordOf(id: string, word: number): number {
  let value = 0
  for (let at = 8 * word; at < 8 * word + 8; at++) {
    const code = id.charCodeAt(at)
    value = (value << 4) | ((code & 15) + 9 * (code >> 6))
  }
  return value >>> 0
}
