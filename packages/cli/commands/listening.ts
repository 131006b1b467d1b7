import { invalidInput, messageOf } from '../../core/errors.js'
import { parseUrl } from '../../core/rules/kinds/url-name.js'
import type { Address } from '../../listener/addressing.js'
import { readText } from '../../store/files.js'
import { collect } from '../arguments.js'
import type { Command, GlobalOptions, OptionsOf } from '../command.js'

export const withTlsFlags = <Options extends GlobalOptions, Args extends unknown[]>(command: Command<Options, Args>) =>
  command
    .option('--tls-cert <file>', 'the certificate chain, in PEM')
    .option('--tls-key <file>', "the certificate's key, in PEM")

export const withListenFlags = <Options extends GlobalOptions, Args extends unknown[]>(
  command: Command<Options, Args>,
) =>
  withTlsFlags(command)
    .option('--database <url>', 'PostgreSQL, for several replicas of --listen (or set CAPCHAIN_DATABASE)')
    .option('--allow-host <name>', 'a further name that clients reach --listen by (repeatable)', { parse: collect })
    .option('--allow-origin <origin>', 'an Origin that may call --listen (repeatable)', { parse: collect })

type ListenFlags = OptionsOf<typeof withListenFlags>

export const databaseOf = ({ database }: Pick<ListenFlags, 'database'>): string | undefined =>
  database ?? process.env.CAPCHAIN_DATABASE

export function addressOf(listen: string, flags: ListenFlags): Address {
  const [, host, port] = /^(?:([\w.-]+|\[[\da-f:]+\]):)?(\d{1,5})$/i.exec(listen) ?? []
  if (!(Number(port) < 65_536)) throw invalidInput(`--listen takes a port or host:port, not "${listen}"`)
  const allowedOrigins = flags.allowOrigin?.map((origin) => webAddress('--allow-origin', origin).origin)
  return { host, port: Number(port), tls: tlsOf(flags), allowedHosts: flags.allowHost, allowedOrigins }
}

export function webAddress(flag: string, text: string): URL {
  const url = /^https?:\/\//i.test(text) ? parseUrl(text) : undefined
  if (url) return url
  throw invalidInput(`${flag} takes an http or https address, such as https://app.example.com`)
}

export function tlsOf({ tlsCert, tlsKey }: OptionsOf<typeof withTlsFlags>): Address['tls'] {
  if (tlsCert === undefined && tlsKey === undefined) return undefined
  if (tlsCert === undefined || tlsKey === undefined) throw invalidInput('Give both --tls-cert and --tls-key')
  try {
    return { cert: readText(tlsCert), key: readText(tlsKey) }
  } catch (error) {
    throw invalidInput(`Cannot read the certificate or its key: ${messageOf(error)}`)
  }
}

/** Each `Name: value`, with variables filled in: a secret in the environment does not show in the list of processes. */
export const headersOf = (lines: readonly string[] = []): Record<string, string> =>
  Object.fromEntries(lines.map(headerOf))

function headerOf(text: string): [string, string] {
  const filled = text.replace(/\$(?:\{(\w+)\}|([A-Za-z_]\w*))/g, (_, braced, bare) => {
    const value = process.env[braced ?? bare]
    if (value === undefined) throw invalidInput('--header names a variable that is not set')
    return value
  })
  const [, name, value] = /^([\w-]+):[ \t]*([ -~]*)$/.exec(filled.trim()) ?? []
  if (name === undefined || value === undefined) throw invalidInput('--header takes "Name: value", on one line')
  return [name.toLowerCase(), value]
}
