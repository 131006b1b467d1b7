import { invalidInput } from '../../core/errors.js'
import { originOf } from '../../listener/presented-request.js'
import { collect, contextOf } from '../arguments.js'
import { type Command, define } from '../command.js'
import { addressOf, databaseOf, headersOf, webAddress, withListenFlags } from './listening.js'

export function register(program: Command): void {
  const command = define(program, 'http', 'put an HTTP API behind capchain', [
    "http --url https://api.example.com --listen 8080 --header 'Authorization: Bearer $API_KEY'",
    'http --url https://api.example.com --listen 8080 --agent worker-1',
    'http --url https://gateway.example.com --listen 8080 --agent worker-1 --sign',
  ])
    .option('--url <url>', "the API's address, which url: rules name", { required: true })
    .option('--listen <[host:]port>', 'where to take requests; port 0 takes a free one', { required: true })
    .option('--header <header>', 'add "Name: value" after the check; $VARIABLE is filled in (repeatable)', {
      parse: collect,
    })
    .option('--audience <origin>', 'the origin that callers use and sign for (default: where it listens)')
    .option('--context <key:value>', 'the context that requests are made in (repeatable)', { parse: collect })
    .option('--agent <id>', 'who calls, when a request has no presentation; on loopback only')
    .option('--sign', '--url is another guard: sign each request for --agent, and let that guard decide')
  withListenFlags(command).runs(async (options) => {
    const { agent, sign } = options
    const address = addressOf(options.listen, options)
    const audience = options.audience === undefined ? undefined : originOf(options.audience, '--audience')
    if (sign && agent === undefined) throw invalidInput('--sign needs --agent, whose key signs')
    if (audience === undefined && agent === undefined && /^(?:0\.0\.0\.0|\[::\])$/.test(address.host ?? '')) {
      throw invalidInput(`On ${address.host}, give --audience: the origin that callers use`)
    }
    const settings = {
      upstream: upstreamOf(options.url),
      headers: headersOf(options.header),
      context: contextOf(options.context),
    }
    const { serveProxy } = await import('../../hosts/http/proxy.js')
    const { whileGuarding } = await import('./guarding.js')
    const database = sign ? undefined : databaseOf(options)
    await whileGuarding({ ...options, database }, async (workspace, stopped) => {
      const { origin, close } = await serveProxy({ ...settings, workspace, audience, agent, sign }, address)
      const listening = { url: origin, audience: audience ?? origin }
      // On one line, for a program that waits for it.
      console.log(options.json ? JSON.stringify(listening) : `Listening on ${origin} for ${settings.upstream}`)
      await stopped
      await close()
    })
  })
}

function upstreamOf(text: string): URL {
  const url = webAddress('--url', text)
  if (url.href === url.origin + url.pathname) return url
  throw invalidInput('--url takes no user, query or fragment', "Give a key with --header 'Name: $VARIABLE'.")
}
