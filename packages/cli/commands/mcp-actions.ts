import { attempt, invalidInput } from '../../core/errors.js'
import type { Holder } from '../../core/mint/holder.js'
import { printable } from '../../guard/display.js'
import { holdersOf } from '../../guard/operator.js'
import type { GuardOptions } from '../../hosts/mcp/callers.js'
import { signRequest } from '../../hosts/mcp/client.js'
import type { Connect } from '../../hosts/mcp/connection.js'
import { Gate } from '../../hosts/mcp/gate.js'
import { Relay } from '../../hosts/mcp/relay.js'
import type { RemoteOptions } from '../../hosts/mcp/remote-endpoint.js'
import { serveStdio } from '../../hosts/mcp/stdio.js'
import type { Address } from '../../listener/addressing.js'
import { contextOf } from '../arguments.js'
import { locationOf } from '../command.js'
import { printPlain } from '../output.js'
import { whileGuarding } from './guarding.js'
import { addressOf, databaseOf, headersOf, webAddress } from './listening.js'
import type { McpOptions } from './mcp.js'

export async function guard(options: McpOptions, server: readonly string[]): Promise<void> {
  if (options.database !== undefined && options.listen === undefined)
    throw invalidInput('--database goes with --listen')
  if (options.sign) return relay(options, server)
  const { agent, audience, url: lastingServer } = options
  const connect = await upstreamOf(options, server)
  const address = listenAddressOf(options)
  const settings = {
    name: nameOf(options),
    audience,
    lastingServer,
    context: contextOf(options.context),
    cwd: process.cwd(),
  }
  await whileGuarding({ ...options, database: address && databaseOf(options) }, (workspace, stopped) => {
    if (address) return listen(options, { ...settings, workspace }, connect, address, stopped)
    return serveStdio(new Gate({ ...settings, workspace, stdio: { agent } }), connect, streamsUntil(stopped))
  })
}

const streamsUntil = (stopped: Promise<unknown>) => ({ input: process.stdin, output: process.stdout, stopped })

/** For a client that cannot sign, and a guard elsewhere that wants every request signed. */
function relay(options: McpOptions, server: readonly string[]): Promise<void> {
  const { agent, url, listen, audience = nameOf(options) } = options
  if (agent === undefined || url === undefined || audience === undefined || listen !== undefined) {
    throw invalidInput("--sign needs --agent, and the other guard's --url and --name. It cannot go with --listen")
  }
  return whileGuarding(options, async (workspace, stopped) => {
    const holder = async (): Promise<Holder> => (await holdersOf(workspace, agent))[0]
    const connect = await upstreamOf(options, server, (request) => signRequest(request, { holder, audience }))
    await serveStdio(new Relay(), connect, streamsUntil(stopped))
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
  // On one line, as a program cannot wait for the end of this output.
  console.log(
    options.json ? JSON.stringify({ url, audience }) : printable(`Listening on ${url} for the audience ${audience}`),
  )
  await stopped
  await close()
}

export async function draft(options: McpOptions, server: readonly string[]): Promise<void> {
  const name = nameOf(options)
  const { listTools } = await import('../../hosts/mcp/tool-list.js')
  const { draftEntries, draftLines } = await import('../../hosts/mcp/draft.js')
  const tools = draftEntries(await listTools(await upstreamOf(options, server)), name)
  printPlain(options, { tools }, () => draftLines(tools))
}

function nameOf({ name }: McpOptions): string | undefined {
  if (name === undefined || /^[^/*\p{Cc}]{1,128}$/u.test(name)) return name
  throw invalidInput('--name takes 1 to 128 characters, without / or *')
}

async function upstreamOf(
  options: McpOptions,
  [command, ...args]: readonly string[],
  sign?: RemoteOptions['sign'],
): Promise<Connect> {
  const { url, header = [] } = options
  if (command && url === undefined && header.length === 0) {
    return (await import('../../hosts/mcp/child-server.js')).childServer(command, args)
  }
  if (url === undefined || command !== undefined) {
    throw invalidInput('Name one server: a command after --, or --url with any --header', 'See: capchain mcp --help')
  }
  const remote = { url: webAddress('--url', url), headers: headersOf(header), sign }
  const tokens = 'authorization' in remote.headers ? undefined : await tokensFor(options, remote.url)
  return (await import('../../hosts/mcp/remote-server.js')).remoteServer({ ...remote, tokens })
}

async function tokensFor(options: McpOptions, url: URL): Promise<RemoteOptions['tokens']> {
  // `draft` works outside a project too.
  const location = attempt(() => locationOf(options))
  const { AccessTokens } = await import('../../hosts/mcp/oauth/access-tokens.js')
  const { SignInFile } = await import('../../hosts/mcp/oauth/sign-in-file.js')
  return location && new AccessTokens(new SignInFile(location, url))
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
