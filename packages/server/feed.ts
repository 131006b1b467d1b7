import type { PrivateKey } from '../core/crypto/keys.js'
import { type Clock, toSeconds } from '../core/duration.js'
import type { ListHeader } from '../core/format/revocation-list.js'
import { listHeader, pageOf, type Range, type SignedPage } from '../guard/operator.js'
import type { RevocationLog } from '../store/service-store.js'

const CACHED_PAGES = 16

interface Cached {
  readonly page: Promise<SignedPage>
  signed?: SignedPage
}

const keyOf = ({ after, isDelta }: Range): number => 2 * after + Number(isDelta)

/** One edition, whose pages are signed once however many ask for them. */
class Published {
  readonly header: ListHeader
  readonly #sign: (range: Range) => Promise<SignedPage>
  readonly #pages = new Map<number, Cached>()

  constructor(log: RevocationLog, key: PrivateKey, header: ListHeader) {
    this.header = header
    this.#sign = (range) => pageOf(log, key, header, range)
  }

  /** All of the range, if that is one page and is signed already. */
  readyText(range: Range): string | undefined {
    const signed = this.#pages.get(keyOf(range))?.signed
    return signed?.through === this.header.latest ? signed.text : undefined
  }

  page(range: Range): Promise<SignedPage> {
    const known = this.#pages.get(keyOf(range))
    if (known) return known.page
    if (this.#pages.size >= CACHED_PAGES) this.#pages.clear()
    const cached: Cached = { page: this.#sign(range) }
    this.#pages.set(keyOf(range), cached)
    cached.page.then(
      (signed) => Object.assign(cached, { signed }),
      () => this.#pages.delete(keyOf(range)),
    )
    return cached.page
  }
}

/** The list as it stands, and its changes for those who watch. */
export class Feed {
  readonly #log: RevocationLog
  readonly #key: PrivateKey
  readonly #ttl: number
  readonly #clock: Clock
  #current: Published | undefined
  #wakers: (() => void)[] = []
  #isClosed = false
  /** Readings of the store are numbered as they start, since they may end in another order. */
  #lastStarted = 0
  #lastUsed = 0

  constructor(log: RevocationLog, key: PrivateKey, ttl: number, clock: Clock) {
    this.#log = log
    this.#key = key
    this.#ttl = ttl
    this.#clock = clock
  }

  /** There is one from the first `refresh` on. */
  get current(): Published {
    return this.#current as Published
  }

  /** Only a reading of the store renews the list, so a replica that is cut off from it vouches for nothing new. */
  async refresh(): Promise<void> {
    const reading = ++this.#lastStarted
    const header = await listHeader(this.#log, toSeconds(this.#clock()), this.#ttl)
    if (reading < this.#lastUsed) return
    this.#lastUsed = reading
    const last = this.#current?.header
    if (last?.log === header.log) {
      const isYoung = Math.abs(header.issued - last.issued) < Math.max(1, Math.floor(this.#ttl / 4))
      if (header.latest < last.latest || (header.latest === last.latest && isYoung)) return
    }
    this.#current = new Published(this.#log, this.#key, header)
    this.wake()
  }

  /** The range's pages. With `watch`, each later edition's too, and an empty line when woken for nothing. */
  async *pages(published: Published, { after, isDelta }: Range, watch: boolean): AsyncGenerator<string> {
    const { log } = published.header
    for (let sending = published, sent = after; ; sending = this.current) {
      do {
        const { text, through } = await sending.page({ after: sent, isDelta })
        sent = through
        yield text
      } while (sent < sending.header.latest)
      while (watch && !this.#isClosed && this.current === sending) {
        await new Promise<void>((resolve) => this.#wakers.push(resolve))
        if (this.current === sending) yield '\n'
      }
      if (!watch || this.#isClosed || this.current.header.log !== log) return
    }
  }

  get isClosed(): boolean {
    return this.#isClosed
  }

  get watchers(): number {
    return this.#wakers.length
  }

  wake(): void {
    for (const wake of this.#wakers.splice(0)) wake()
  }

  close(): void {
    this.#isClosed = true
    this.wake()
  }
}
