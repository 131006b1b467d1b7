// How a command in a network namespace reaches the hosts that its token names.
import fs from 'node:fs'
import path from 'node:path'
import { attempt } from '../../core/errors.js'
import type { Confinement, Site } from '../backends/backend.js'
import { mayConnect } from '../plan/network.js'
import type { Origin } from '../plan/plan.js'

/** In the agent's own namespace, so it clashes with nothing on the machine. */
export const PROXY_PORT = 61_080

export const LOOPBACK_NAMES: readonly string[] = ['localhost', '127.0.0.1', '[::1]']

/** What the proxy's process is told. */
export interface ProxySettings {
  readonly origins: readonly Origin[]
  readonly runFolder: string
  readonly nsenter: string
}

const LISTENING = '0A'

/** The machine's TCP ports that have a listener now. Any other is left free for the agent's own servers. */
function listeningPorts(): number[] {
  const rows = ['tcp', 'tcp6'].flatMap(
    (table) => attempt(() => fs.readFileSync(`/proc/net/${table}`, 'latin1').split('\n')) ?? [],
  )
  const ports = rows.flatMap((row) => {
    const [, address = '', , state] = row.trim().split(/\s+/)
    return state === LISTENING ? Number.parseInt(address.split(':')[1] ?? '', 16) : []
  })
  return [...new Set(ports)]
}

export function bridgeFor(
  origins: readonly Origin[],
  { runFolder, built }: Site,
  nsenter: string,
): Partial<Confinement> {
  const forwarded = listeningPorts().filter((port) => LOOPBACK_NAMES.some((host) => mayConnect(origins, host, port)))
  const settings: ProxySettings = { origins, runFolder, nsenter }
  const [address, direct] = [`http://127.0.0.1:${PROXY_PORT}`, 'localhost,127.0.0.1,::1']
  const variables = { HTTP_PROXY: address, HTTPS_PROXY: address, ALL_PROXY: address, NO_PROXY: direct }
  return {
    proxy: [process.execPath, path.join(built, 'lib/sandbox/proxy/process.js'), JSON.stringify(settings)],
    ports: [...new Set([PROXY_PORT, ...forwarded])],
    env: {
      ...variables,
      ...Object.fromEntries(Object.entries(variables).map(([name, value]) => [name.toLowerCase(), value])),
      NODE_USE_ENV_PROXY: '1',
    },
  }
}
