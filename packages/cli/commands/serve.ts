import { once } from 'node:events'
import { setBackend } from '../../core/crypto/ed25519.js'
import { type Jwks, type TrustedKey, trustedKeysOf } from '../../core/crypto/trust.js'
import { formatDuration, parseDuration } from '../../core/duration.js'
import { findWorkspace } from '../../guard/doors.js'
import { loadInit } from '../../guard/lazy.js'
import { DEFAULTS } from '../../server/defaults.js'
import { readJson } from '../../store/files.js'
import { collect, count } from '../arguments.js'
import { type Command, define } from '../command.js'
import { databaseOf, tlsOf, withTlsFlags } from './listening.js'
import { stopSignal } from './serve-signals.js'

export function register(program: Command): void {
  const ttl = `how long verifiers work without the service (default: ${formatDuration(DEFAULTS.listTtl)})`
  const command = define(program, 'serve', 'publish the revocation list, take revocations and answer /v1/authorize', [
    'serve --trust coordinator/.capchain/trust.json',
    'serve --host 0.0.0.0 --tls-cert cert.pem --tls-key key.pem --database postgres://db/capchain',
  ])
  withTlsFlags(command)
    .option('--port <n>', 'the port; 0 takes a free one', { parse: count, default: DEFAULTS.port })
    .option('--host <address>', 'the address to listen on', { default: DEFAULTS.host })
    .option('--trust <file>', "another workspace's trust.json; may be repeated", { parse: collect })
    .option('--list-ttl <time>', ttl, { parse: parseDuration })
    .option('--database <url>', 'PostgreSQL, for several replicas (or set CAPCHAIN_DATABASE)')
    .option('--rate <n>', 'requests a second from one address', { parse: count, default: DEFAULTS.rate })
    .option('--quota <n>', 'links and claims that one holder may revoke', { parse: count, default: DEFAULTS.quota })
    .option('--max-connections <n>', 'open connections', { parse: count, default: DEFAULTS.maxConnections })
    .runs(async (options) => {
      setBackend(undefined)
      const stopping = stopSignal()
      const trust = options.trust?.flatMap(trustIn)
      const tls = tlsOf(options)
      const database = databaseOf(options)
      const { initWorkspace } = await loadInit()
      const { startService } = await import('../../server/service.js')
      const folder = options.workspace ?? process.cwd()
      const { workspace } = initWorkspace({ workspace: findWorkspace(folder) ?? folder })
      try {
        const { url, publisher, close } = await startService(workspace, { ...options, trust, tls, database, log })
        const lines = [`Serving on ${url}`, `To follow it: capchain revocations follow ${url} --publisher ${publisher}`]
        console.log(options.json ? JSON.stringify({ url, publisher }) : lines.join('\n'))
        log('started', { url, publisher })
        if (!stopping.aborted) await once(stopping, 'abort')
        await close()
        log('stopped', {})
      } finally {
        workspace.close()
      }
    })
}

const unwritten: string[] = []

/** Calls that are committed together are logged in one write. */
function log(event: string, details: object): void {
  if (unwritten.length === 0) process.nextTick(() => console.error(unwritten.splice(0).join('\n')))
  unwritten.push(JSON.stringify({ time: new Date().toISOString(), event, ...details }))
}

function trustIn(file: string): TrustedKey[] {
  const jwks = readJson(file, 'invalid_trust', "Give a workspace's .capchain/trust.json.") as Jwks
  return trustedKeysOf(jwks)
}
