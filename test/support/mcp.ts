// The official MCP clients of both eras, and the servers that they call through the built command.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import path from 'node:path'
import readline from 'node:readline'
import { fileURLToPath } from 'node:url'
import * as second from '@modelcontextprotocol/client'
import { StdioClientTransport as SecondStdio } from '@modelcontextprotocol/client/stdio'
import { Client as FirstClient } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport as FirstStdio } from '@modelcontextprotocol/sdk/client/stdio.js'
import { StreamableHTTPClientTransport as FirstHttp } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { onTestFinished } from 'vitest'
import { grant } from '../../packages/guard/agents/grant.js'
import { holdersOf } from '../../packages/guard/agents/tokens.js'
import { signCalls } from '../../packages/hosts/mcp/index.js'
import { BIN, project } from './project.js'

const reference = (name) =>
  path.resolve(import.meta.dirname, `../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`)
export const FILESYSTEM = [process.execPath, reference('filesystem')]
export const EVERYTHING = [process.execPath, reference('everything')]
/** Speaks both eras, which the reference servers do not. */
export const NOTES = [process.execPath, fileURLToPath(new URL('notes-server.mjs', import.meta.url))]

export const guarded = (flags, server = []) => [process.execPath, BIN, 'mcp', ...flags, '--', ...server]

/** A project with one agent for each of `roles`, named as its role. */
export async function projectWith(roles, rest = {}) {
  const policyOf = (current) => ({ main: Object.keys(current)[0], roles: current, ...rest })
  const p = project({ policy: policyOf(roles) })
  const mint = (agent, terms) => grant(p.workspace, { agent, isNew: true, ...terms })
  for (const role of Object.keys(roles)) await mint(role, { role })
  const holder = async (agent) => (await holdersOf(p.workspace, agent))[0]
  return { ...p, mint, holder, setRoles: (changed) => p.setPolicy(policyOf({ ...roles, ...changed })) }
}

const SDKS = {
  v1: { Client: FirstClient, Stdio: FirstStdio, Http: FirstHttp },
  v2: { Client: second.Client, Stdio: SecondStdio, Http: second.StreamableHTTPClientTransport },
}

/** `target` is a command or a URL. The v2 client asks for the modern era, and falls back. */
export async function connect(sdk, { root, env }, target, { signing, capabilities = {}, prepare, extraEnv } = {}) {
  const { Client, Stdio, Http } = SDKS[sdk]
  const [command, ...args] = target
  const options = { command, args, cwd: root, env: { ...env, ...extraEnv }, stderr: 'ignore', maxBufferSize: 2 ** 26 }
  const transport = typeof target === 'string' ? new Http(new URL(target)) : new Stdio(options)
  const client = new Client({ name: 'test', version: '1' }, { capabilities, versionNegotiation: { mode: 'auto' } })
  prepare?.(client)
  onTestFinished(() => client.close())
  await client.connect(signing ? signCalls(transport, signing) : transport)
  return client
}

/** Starts a program whose lines can be awaited, and ends it with the test. */
export function start({ root, env }, [command, ...args], extraEnv = {}) {
  const child = spawn(command, args, { cwd: root, env: { ...env, ...extraEnv } })
  const exited = once(child, 'close')
  const lines = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  let stderr = ''
  child.stderr.on('data', (part) => {
    stderr += part
  })
  child.stdin.on('error', () => {})
  onTestFinished(() => child.kill() && exited)
  const line = async () => (await lines.next()).value
  const ask = async (message) => {
    child.stdin.write(`${typeof message === 'string' ? message : JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
    return JSON.parse(await line())
  }
  return { child, exited, line, ask, stderr: () => stderr }
}

/** The URL of a guard that listens on loopback. */
export const listening = (p, flags, server) => urlOf(start(p, guarded(['--listen', '0', ...flags], server)))
export const urlOf = async ({ line }) => /http:\S+/.exec(await line())[0]

/** `allowed`, or the code of the guard's refusal, whether that came as a result or as an error. */
export const outcome = (call) =>
  call.then(
    (result) => (result.isError ? codeIn(result.content[0].text) : 'allowed'),
    (error) => codeIn(error.message),
  )

const codeIn = (text) => /capchain: (\w+):/.exec(text)?.[1] ?? text
