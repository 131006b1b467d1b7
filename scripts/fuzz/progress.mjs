import { LONGEST_INPUT } from './mutate.mjs'

/** The input that a worker is on, in memory that the main thread can read while the worker is stuck. */
export class Progress {
  #numbers
  #text

  constructor(shared = new SharedArrayBuffer(8 + 2 * LONGEST_INPUT)) {
    this.shared = shared
    this.#numbers = new Uint32Array(shared, 0, 2)
    this.#text = Buffer.from(shared, 8)
  }

  begin(input) {
    this.#numbers[0]++
    this.#numbers[1] = this.#text.write(input, 'utf16le')
  }

  get count() {
    return this.#numbers[0]
  }

  get input() {
    return this.#text.toString('utf16le', 0, this.#numbers[1])
  }
}
