// An HTTP proxy that connects to the granted hosts and ports, and to no others.
import dns from 'node:dns/promises'
import { once } from 'node:events'
import http from 'node:http'
import net from 'node:net'
import os from 'node:os'
import { type Duplex, pipeline } from 'node:stream'
import { CapchainError, messageOf } from '../../core/errors.js'
import { canonicalHost } from '../../core/rules/kinds/url-name.js'
import { mayConnect } from '../plan/network.js'
import type { Origin } from '../plan/plan.js'

export type Resolver = (host: string) => Promise<readonly { readonly address: string; readonly family: number }[]>

const LOCAL_SUBNETS = ['127.0.0.0/8', '0.0.0.0/8', '169.254.0.0/16', '::/127', 'fe80::/10', 'fd00:ec2::/32']

/** This machine, and the link-local range, where clouds hand out credentials. */
function localAddresses(): net.BlockList {
  const list = new net.BlockList()
  for (const subnet of LOCAL_SUBNETS) {
    const [start = '', bits] = subnet.split('/')
    list.addSubnet(start, Number(bits), net.isIPv6(start) ? 'ipv6' : 'ipv4')
  }
  for (const { address, family } of Object.values(os.networkInterfaces()).flatMap((each) => each ?? [])) {
    list.addAddress(address, family === 'IPv6' ? 'ipv6' : 'ipv4')
  }
  return list
}

const lookUp: Resolver = (host) => dns.lookup(host, { all: true })

/** Connects to the very addresses that it checked, so a name cannot change its answer in between. */
export async function connect(
  origins: readonly Origin[],
  given: string,
  port: number,
  resolve = lookUp,
): Promise<net.Socket> {
  const host = canonicalHost(given)
  if (host === undefined || !mayConnect(origins, host, port)) {
    throw new CapchainError('not_granted', `No url: rule of this agent grants ${host ?? 'that host'}:${port}`)
  }
  const name = host.replace(/^\[|\]$/g, '')
  const addresses = [...(await resolve(name))]
  const local = localAddresses()
  const namesItsAddress = net.isIP(name) !== 0 || /(?:^|\.)localhost$/.test(name)
  if (
    !namesItsAddress &&
    addresses.some(({ address, family }) => local.check(address, family === 6 ? 'ipv6' : 'ipv4'))
  ) {
    throw new CapchainError('not_granted', `${host} leads to a local address`)
  }
  const lookup: net.LookupFunction = (_name, _options, answer) => answer(null, addresses)
  const socket = net.connect({ host: name, port, lookup, autoSelectFamily: true, allowHalfOpen: true })
  await once(socket, 'connect')
  return socket
}

export function join(a: Duplex, b: Duplex): void {
  const endBoth = (error: Error | null): void => {
    if (error) for (const side of [a, b]) side.destroy()
  }
  pipeline(a, b, endBoth)
  pipeline(b, a, endBoth)
}

function refusalOf(error: unknown): { status: number; text: string } {
  return error instanceof CapchainError
    ? { status: 403, text: `capchain: ${error.code}: ${error.message}\n` }
    : { status: 502, text: `capchain: ${messageOf(error)}\n` }
}

/** It is not listening yet. */
export function createProxy(origins: readonly Origin[], resolve = lookUp): http.Server {
  const server = http.createServer({ requestTimeout: 0 }, async (request, response) => {
    try {
      const target = new URL(request.url ?? '')
      const socket = await connect(origins, target.hostname, Number(target.port || 80), resolve)
      const { 'proxy-connection': _, 'proxy-authorization': __, ...headers } = request.headers
      const options = { method: request.method, path: target.pathname + target.search, createConnection: () => socket }
      const onward = http.request({ ...options, headers: { ...headers, host: target.host, connection: 'close' } })
      pipeline(request, onward, () => {})
      const [answer] = (await once(onward, 'response')) as [http.IncomingMessage]
      pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.rawHeaders), () => socket.destroy())
    } catch (error) {
      const { status, text } = refusalOf(error)
      if (response.headersSent) response.destroy()
      else response.writeHead(status).end(text)
    }
  })
  return server.on('connect', async (request, client, head) => {
    client.on('error', () => client.destroy())
    try {
      const [, host = '', port = '0'] = /^(.*):(\d{1,5})$/.exec(request.url ?? '') ?? []
      const socket = await connect(origins, host, Number(port), resolve)
      client.write('HTTP/1.1 200 Connection established\r\n\r\n')
      socket.write(head)
      join(client, socket)
    } catch (error) {
      const { status, text } = refusalOf(error)
      client.end(`HTTP/1.1 ${status} ${http.STATUS_CODES[status]}\r\nConnection: close\r\n\r\n${text}`)
    }
  })
}
