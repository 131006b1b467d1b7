import { type Clock, toSeconds } from '../core/duration.js'
import type { PrivateKey } from '../core/keys.js'
import type { Edition } from '../core/revocation-list.js'
import { editionOf, pageOf, type SignedPage } from '../guard/lists/publish.js'
import type { RevocationLog } from '../store/service-store.js'

const CACHED_PAGES = 16

/** One edition, whose pages are signed once however many ask for them. */
export class Published {
  readonly edition: Edition
  readonly #sign: (after: number) => Promise<SignedPage>
  readonly #pages = new Map<number, Promise<SignedPage>>()
  readonly #ready = new Map<number, SignedPage>()

  constructor(log: RevocationLog, key: PrivateKey, edition: Edition) {
    this.edition = edition
    this.#sign = (after) => pageOf(log, key, edition, after)
  }

  /** All of the list above `after`, if that is one page and is signed already. */
  readyText(after: number): string | undefined {
    const page = this.#ready.get(after)
    return page?.through === this.edition.latest ? page.text : undefined
  }

  page(after: number): Promise<SignedPage> {
    const cached = this.#pages.get(after)
    if (cached) return cached
    if (this.#pages.size >= CACHED_PAGES) for (const cache of [this.#pages, this.#ready]) cache.clear()
    const page = this.#sign(after)
    this.#pages.set(after, page)
    page.then(
      (signed) => this.#ready.set(after, signed),
      () => this.#pages.delete(after),
    )
    return page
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
    const edition = await editionOf(this.#log, toSeconds(this.#clock()), this.#ttl)
    const last = this.#current?.edition
    if (last?.log === edition.log) {
      const isYoung = Math.abs(edition.issued - last.issued) < Math.max(1, Math.floor(this.#ttl / 4))
      if (edition.latest < last.latest || (edition.latest === last.latest && isYoung)) return
    }
    this.#current = new Published(this.#log, this.#key, edition)
    this.wake()
  }

  /** The pages above `after`. With `watch`, each later edition's too, and an empty line when woken for nothing. */
  async *pages(published: Published, after: number, watch: boolean): AsyncGenerator<string> {
    const { log } = published.edition
    for (let sending = published, sent = after; ; sending = this.current) {
      do {
        const { text, through } = await sending.page(sent)
        sent = through
        yield text
      } while (sent < sending.edition.latest)
      while (watch && !this.#isClosed && this.current === sending) {
        await new Promise<void>((resolve) => this.#wakers.push(resolve))
        if (this.current === sending) yield '\n'
      }
      if (!watch || this.#isClosed || this.current.edition.log !== log) return
    }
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
