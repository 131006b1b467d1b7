import type { IncomingHttpHeaders } from 'node:http'
import { CapchainError } from '../core/errors.js'
import { DEFAULT_HOST, type ListenOptions } from './listen.js'

/** Where a guard listens, and the names by which it may be reached. */
export interface Address extends ListenOptions {
  /** Names beside loopback's that the Host header may have. */
  readonly allowedHosts?: readonly string[] | undefined
  /** The web pages that may call. */
  readonly allowedOrigins?: readonly string[] | undefined
}

const LOOPBACK = ['localhost', DEFAULT_HOST, '[::1]']

export const isLoopback = ({ host = DEFAULT_HOST }: Pick<Address, 'host'>): boolean => LOOPBACK.includes(host)

/** A web page can reach a loopback port, under its own origin or under a name that it rebinds. */
export function assertAddressed(headers: IncomingHttpHeaders, address: Address): void {
  const { host = '', origin, 'sec-fetch-site': site = 'none' } = headers
  const { host: own = DEFAULT_HOST, tls, allowedHosts = [], allowedOrigins = [] } = address
  const names = [...LOOPBACK, own, ...allowedHosts].map((name) => name.toLowerCase())
  if (![host, host.replace(/:\d+$/, '')].some((name) => names.includes(name.toLowerCase()))) {
    throw wrongOrigin('Host', '--allow-host NAME')
  }
  // A page's images and links come with no Origin.
  if (origin === undefined && site !== 'none' && site !== 'same-origin')
    throw wrongOrigin('Origin', '--allow-origin URL')
  if (origin !== undefined && origin !== `${tls ? 'https' : 'http'}://${host}` && !allowedOrigins.includes(origin)) {
    throw wrongOrigin('Origin', '--allow-origin URL')
  }
}

const wrongOrigin = (header: string, flag: string): CapchainError =>
  new CapchainError('wrong_origin', `That ${header} is not allowed`, `The person can start the guard with ${flag}.`)
