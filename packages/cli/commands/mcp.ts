import { collect, count } from '../arguments.js'
import { type Command, define, type OptionsOf } from '../command.js'
import { withListenFlags } from './listening.js'

const actions = () => import('./mcp-actions.js')
const signIn = () => import('./mcp-sign-in.js')

export type McpOptions = OptionsOf<typeof defineMcp>

function defineMcp(program: Command) {
  const mcp = define(program, 'mcp', 'put an MCP server behind capchain', [
    'mcp --name fs -- npx -y @modelcontextprotocol/server-filesystem .',
    'mcp --name fs --agent coder-1 -- node server.js',
    'mcp --name tracker --agent coder-1 --url https://tracker.example.com/mcp',
    'mcp --name fs --listen 8931 -- node server.js',
  ])
    .argument('[server...]', 'the command of a stdio server, after --')
    .option('--name <name>', "the server's name in rules, as in tool:mcp__NAME__TOOL")
    .option('--agent <id>', 'who calls, when neither a presentation nor the hook says')
    .option('--url <url>', 'guard a Streamable HTTP server')
    .option('--header <header>', 'send "Name: value" to --url; $VARIABLE is filled in (repeatable)', { parse: collect })
    .option('--sign', '--url is another guard: sign each request for --agent, and let that guard decide')
    .option('--listen <[host:]port>', 'serve Streamable HTTP at /mcp; every request needs a presentation')
    .option('--audience <name>', 'what presentations must be signed for (default: the name)')
    .option('--context <key:value>', 'the context that calls are made in (repeatable)', { parse: collect })
  return withListenFlags(mcp)
}

export function register(program: Command): void {
  const mcp = defineMcp(program).runs(async (options, server) => (await actions()).guard(options, server))
  define(mcp, 'draft', 'print "tools:" lines for the policy, from a server\'s list of tools', [
    'mcp draft --name db -- node server.js',
    'mcp draft --name tracker --url https://tracker.example.com/mcp',
  ])
    .argument('[server...]', 'the command of a stdio server, after --')
    .runs(async (options, server) => (await actions()).draft(options, server))
  define(mcp, 'login', 'sign this project in to the OAuth-protected server at --url', [
    'mcp login --url https://tracker.example.com/mcp',
    'mcp login --url https://tracker.example.com/mcp --client-id my-app --port 8932',
    'mcp login --url https://tracker.example.com/mcp --client-id ci --client-credentials --issuer https://id.example.com',
  ])
    .option('--scope <scopes>', 'what to ask for, with spaces between (default: what the server names)')
    .option('--client-id <id>', 'a client that you registered; set CAPCHAIN_CLIENT_SECRET if it has a secret')
    .option('--client-credentials', 'sign in as that client, with no person and no browser')
    .option('--issuer <url>', 'the authorization server to expect; needed with a secret')
    .option('--port <n>', 'of the redirect address, on 127.0.0.1; 0 takes a free one', { parse: count, default: 0 })
    .runs(async (options) => (await signIn()).login(options))
  define(mcp, 'logout', "delete this project's tokens for --url, and have them revoked", [
    'mcp logout --url https://tracker.example.com/mcp',
  ]).runs(async (options) => (await signIn()).logout(options))
}
