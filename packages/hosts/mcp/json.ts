/** A number that a double cannot hold. It is forwarded digit for digit, and meets no rule's constraint. */
class LongNumber {
  readonly #text: string

  constructor(text: string) {
    this.#text = text
  }

  /** RFC 8785 signs such a number as a string. */
  toJSON(): string {
    return this.#text
  }
}

/** Stands before a long number while it passes through `JSON` as a string. No sender can guess it. */
const MARK = crypto.randomUUID()
const MARKED = new RegExp(`"${MARK}([^"]+)"`, 'g')
const MAY_BE_LONG = /[:,[]\s*-?(?:\d[\d.]{15}|[\d.]{1,15}[eE][+-]?\d{3})/
const MAY_HAVE_BEEN_LONG = /"-?\d[\d.eE+-]*"/
const TOKENS = /\\.|"|-?\d[\d.eE+-]*/g
const NUMBER = /^-?(0|[1-9]\d*)(?:\.(\d+))?(?:[eE][+-]?\d+)?$/

/** As `JSON.parse`, but no number is rounded. Of two equal keys the last one stays. */
export function parseExactly(text: string): unknown {
  const plain: unknown = JSON.parse(text)
  if (!MAY_BE_LONG.test(text)) return plain
  let inString = false
  const marked = text.replace(TOKENS, (token) => {
    if (token === '"') inString = !inString
    return inString || token === '"' || survivesRounding(token) ? token : `"${MARK}${token}"`
  })
  return JSON.parse(marked, (_, value) =>
    typeof value === 'string' && value.startsWith(MARK) ? new LongNumber(value.slice(MARK.length)) : value,
  )
}

export function stringifyExactly(value: object): string {
  const plain = JSON.stringify(value)
  if (!MAY_HAVE_BEEN_LONG.test(plain)) return plain
  const marked = JSON.stringify(value, function (this: Record<string, unknown>, key, item) {
    return this[key] instanceof LongNumber ? MARK + item : item
  })
  return marked.replace(MARKED, '$1')
}

const survivesRounding = (token: string): boolean => digitsOf(token) === digitsOf(String(Number(token)))

/** The significant digits. `undefined` for `Infinity`. */
function digitsOf(text: string): string | undefined {
  const [, whole, fraction = ''] = NUMBER.exec(text) ?? []
  return whole && (/[1-9](?:\d*[1-9])?/.exec(whole + fraction)?.[0] ?? '')
}
