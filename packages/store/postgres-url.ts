import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import type { ConnectionOptions } from 'node:tls'
import { invalidInput, messageOf } from '../core/errors.js'

/** One way to reach the database. */
export interface Endpoint {
  /** The host and port, for messages. */
  readonly address: string
  readonly connectionString: string
  readonly ssl: ConnectionOptions | false
}

type Settings = (name: string) => string | undefined

const URL_PARTS = /^postgres(?:ql)?:\/\/([^/?]*@)?([^/?]*)(.*)$/s
const HOST_AND_PORT = /^(?:\[([^%]*)\]|((?:[^:%]|%[0-7][\da-f])*))(?::(\d*))?$/i
const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full']
/** The driver reads these in its own way, so they are kept from it. */
const OWN_SETTINGS = ['ssl', 'sslmode', 'sslrootcert', 'sslcert', 'sslkey']

/** Reads a connection URL as libpq does, and returns what to try, in order. */
export function endpointsOf(text: string, env: NodeJS.ProcessEnv = process.env): Endpoint[] {
  const [, user = '', hosts, rest] = URL_PARTS.exec(text.trim()) ?? []
  if (hosts === undefined) throw invalidInput('The database is a URL that starts with postgres://')
  const url = new URL(`postgres://${user}host${rest}`)
  const given = new URLSearchParams(url.search)
  if (given.get('ssl') === 'true' && !given.has('sslmode')) given.set('sslmode', 'require')
  if (/^(?:read-only|standby)$/.test(given.get('target_session_attrs') ?? '')) {
    throw invalidInput('The database URL asks for a server that cannot write', 'Leave out target_session_attrs.')
  }
  for (const name of OWN_SETTINGS) url.searchParams.delete(name)
  const attempts = tlsAttempts((name) => given.get(name) || env[`PG${name.toUpperCase()}`] || undefined, env)
  return addressesOf(hosts, given, env).flatMap(({ host, port }) => {
    url.searchParams.set('host', host)
    url.searchParams.set('port', port)
    const isSocket = host.startsWith('/')
    return (isSocket ? [false as const] : attempts).map((ssl) => ({
      address: `${host}:${port}`,
      connectionString: url.href,
      ssl,
    }))
  })
}

function addressesOf(list: string, given: URLSearchParams, env: NodeJS.ProcessEnv): { host: string; port: string }[] {
  const parts = list.split(',').map((item) => HOST_AND_PORT.exec(item))
  // A password with a bare slash ends up here, so the text is not quoted.
  if (parts.includes(null)) {
    throw invalidInput('The database URL has a bad host or port', 'Write / ? and @ in a password as %2F %3F and %40.')
  }
  const named = parts.map((part) => decodeURIComponent(part?.[1] ?? part?.[2] ?? '')).join()
  const hosts = (given.get('host') || named || env.PGHOST || '').split(',')
  const ports = (given.get('port') || parts.map((part) => part?.[3] ?? '').join() || env.PGPORT || '').split(',')
  if (ports.length !== 1 && ports.length !== hosts.length) {
    throw invalidInput(`The database URL has ${hosts.length} hosts and ${ports.length} ports`)
  }
  return hosts.map((host, index) => ({ host: host || 'localhost', port: (ports[index] ?? ports[0]) || '5432' }))
}

function tlsAttempts(setting: Settings, env: NodeJS.ProcessEnv): Endpoint['ssl'][] {
  const usesSystemRoots = setting('sslrootcert') === 'system'
  const mode = setting('sslmode') ?? (usesSystemRoots ? 'verify-full' : 'prefer')
  if (!SSL_MODES.includes(mode)) throw invalidInput(`sslmode is one of ${SSL_MODES.join(', ')}`)
  if (mode === 'disable') return [false]
  const file = (name: string, usual: string): Buffer | undefined => {
    const chosen = setting(name) ?? path.join(env.HOME ?? os.homedir(), '.postgresql', usual)
    try {
      return setting(name) || fs.existsSync(chosen) ? fs.readFileSync(chosen) : undefined
    } catch (error) {
      throw invalidInput(`Cannot read ${name}: ${messageOf(error)}`)
    }
  }
  const ca = usesSystemRoots ? undefined : file('sslrootcert', 'root.crt')
  // Anyone can get a certificate from a public authority, so with those only the name proves anything.
  if (mode !== 'verify-full' && (usesSystemRoots || (mode === 'verify-ca' && !ca))) {
    throw invalidInput(`sslmode=${mode} needs your own authority's file in sslrootcert`, 'Or use sslmode=verify-full.')
  }
  const tls: ConnectionOptions = {
    ca,
    cert: file('sslcert', 'postgresql.crt'),
    key: file('sslkey', 'postgresql.key'),
    ...(mode !== 'verify-full' && { rejectUnauthorized: ca !== undefined, checkServerIdentity: () => undefined }),
  }
  return mode === 'allow' ? [false, tls] : mode === 'prefer' ? [tls, false] : [tls]
}
