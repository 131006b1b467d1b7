import { Counter, Gauge, Registry } from 'prom-client'
import type { Feed } from './feed.js'

export class Metrics {
  readonly registry = new Registry()
  readonly lists = this.#counter('capchain_list_requests_total', 'Requests for the list')
  readonly revocations = this.#counter('capchain_revocations_total', 'Revocations that were added to the list')
  readonly decisions = this.#counter('capchain_decisions_total', 'Answers of /v1/authorize', ['code'])
  readonly refusals = this.#counter('capchain_refused_requests_total', 'Requests that failed', ['code'])

  constructor(feed: Feed) {
    this.#gauge('capchain_list_sequence', "The list's latest sequence number", () => feed.current.header.latest)
    this.#gauge('capchain_list_expiry_seconds', 'When the list expires', () => feed.current.header.expires)
    this.#gauge('capchain_watchers', 'Verifiers that wait for the next change', () => feed.watchers)
  }

  #counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry] })
  }

  #gauge(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({ name, help, registers: [this.registry], collect: () => gauge.set(read()) })
  }
}
