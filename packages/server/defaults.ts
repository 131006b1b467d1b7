export const DEFAULTS = {
  host: '127.0.0.1',
  port: 7420,
  /** Seconds for which verifiers go on working without the service. */
  listTtl: 3600,
  /** Requests a second from one address. An unchanged list is not counted. */
  rate: 1000,
  /** Links and claims that one holder may revoke. */
  quota: 1000,
  maxConnections: 10_000,
}
