import { invalidInput } from '../../core/errors.js'
import { printable } from '../../guard/workspace/printable.js'
import type { GuardOptions } from '../../hosts/mcp/callers.js'
import type { Connect } from '../../hosts/mcp/connection.js'
import { serveStdio } from '../../hosts/mcp/stdio.js'
import type { Address } from '../../listener/addressing.js'
import { contextOf } from '../arguments.js'
import type { GlobalOptions } from '../command.js'
import { print } from '../output.js'
import { whileGuarding } from './guarding.js'
import { addressOf, headersOf, type ListenFlags, webAddress } from './listening.js'

export interface McpOptions extends GlobalOptions, ListenFlags {
  readonly name?: string
  readonly agent?: string
  readonly url?: string
  readonly header?: readonly string[]
  readonly listen?: string
  readonly audience?: string
  readonly context?: readonly string[]
}

export async function guard(options: McpOptions, server: readonly string[]): Promise<void> {
  const { agent, audience } = options
  const connect = await upstreamOf(options, server)
  const address = listenAddressOf(options)
  const settings = { name: nameOf(options), audience, context: contextOf(options.context), cwd: process.cwd() }
  await whileGuarding(options, (workspace, stopped) => {
    if (address) return listen(options, { ...settings, workspace }, connect, address, stopped)
    const streams = { input: process.stdin, output: process.stdout, stopped }
    return serveStdio({ ...settings, workspace, stdio: { agent } }, connect, streams)
  })
}

async function listen(
  options: McpOptions,
  settings: GuardOptions,
  connect: Connect,
  address: Address,
  stopped: Promise<unknown>,
): Promise<void> {
  const { url, close } = await (await import('../../hosts/mcp/http.js')).serveHttp(settings, connect, address)
  const audience = settings.audience ?? settings.name
  print(options, { url, audience }, () => [printable(`Listening on ${url} for the audience ${audience}`)])
  await stopped
  await close()
}

export async function draft(options: McpOptions, server: readonly string[]): Promise<void> {
  const name = nameOf(options)
  const { listTools } = await import('../../hosts/mcp/tool-list.js')
  const { draftEntries, draftLines } = await import('../../hosts/mcp/draft.js')
  const tools = draftEntries(await listTools(await upstreamOf(options, server)), name)
  print(options, { tools }, () => draftLines(tools).map(printable))
}

function nameOf({ name }: McpOptions): string | undefined {
  if (name === undefined || /^[^/*\p{Cc}]{1,128}$/u.test(name)) return name
  throw invalidInput('--name takes 1 to 128 characters, without / or *')
}

async function upstreamOf({ url, header = [] }: McpOptions, [command, ...args]: readonly string[]): Promise<Connect> {
  if (command && url === undefined && header.length === 0) {
    return (await import('../../hosts/mcp/child-server.js')).childServer(command, args)
  }
  if (url === undefined || command !== undefined) {
    throw invalidInput('Name one server: a command after --, or --url with any --header', 'See: capchain mcp --help')
  }
  const remote = { url: webAddress('--url', url), headers: headersOf(header) }
  return (await import('../../hosts/mcp/remote-server.js')).remoteServer(remote)
}

function listenAddressOf(options: McpOptions): Address | undefined {
  const { listen, agent, name, audience = name } = options
  if (listen === undefined) return undefined
  if (agent !== undefined) {
    const reason = '--agent cannot go with --listen: anyone who reached the port would be that agent'
    throw invalidInput(reason, 'Sign each call.')
  }
  if (audience === undefined) throw invalidInput('--listen needs --name, which clients sign their calls for')
  return addressOf(listen, options)
}
