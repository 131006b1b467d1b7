// The official client calls the reference servers, through the guard or through a relay that only copies bytes.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { createWorkspace, succeeded, temporaryFolder } from '../subjects/workspace.mjs'

const fileOf = (specifier) => fileURLToPath(import.meta.resolve(specifier))
const BIN = fileOf('../../../dist/capchain.cjs')
const serverOf = (name) => [process.execPath, fileOf(`@modelcontextprotocol/server-${name}/dist/index.js`)]

const RECORDING = 'relay with two inserts'
const FRONTS = {
  capchain: [BIN, 'mcp', '--name', 'bench', '--agent', 'worker', '--'],
  relay: [fileOf('../subjects/relay.mjs')],
  [RECORDING]: [fileOf('../subjects/relay.mjs')],
}

/** Under the default policy, whose agents may read the workspace but for its `.env`. */
async function connect(front, server, text) {
  const { root: cwd, env, run } = createWorkspace()
  for (const name of ['a.txt', '.env']) fs.writeFileSync(path.join(cwd, name), text)
  succeeded(run(['token', 'mint', '--agent', 'worker', '--role', 'general']))
  const args = [...FRONTS[front], ...serverOf(server), ...(server === 'filesystem' ? [cwd] : [])]
  if (front === RECORDING) env.RELAY_TABLE = path.join(temporaryFolder(), 'relay.db')
  const client = new Client({ name: 'bench', version: '1' })
  const options = { command: process.execPath, args, cwd, env, stderr: 'ignore', maxBufferSize: 2 ** 26 }
  await client.connect(new StdioClientTransport(options))
  const read = (name) => client.callTool({ name: 'read_text_file', arguments: { path: path.join(cwd, name) } })
  if (front === 'capchain') assert.match((await read('.env')).content[0].text, /denied_by_rule/)
  return { client, read }
}

/** By the wall clock, as the work is in three processes. The median call leaves out what other programs took. */
function row({ name, server, text, call, batch, warmUp, unit = 'µs', goals }) {
  const contender = (front) => async () => {
    const connection = await connect(front, server, text)
    async function sample(calls) {
      const times = []
      while (times.length < calls) {
        const start = performance.now()
        const { content } = await call(connection)
        times.push(performance.now() - start)
        assert.ok(content[0].text === text)
      }
      return times.sort((a, b) => a - b)[calls >> 1] * (unit === 'ms' ? 1 : 1000)
    }
    await sample(warmUp)
    return () => sample(batch)
  }
  return {
    name,
    unit,
    rounds: batch > 1 ? 10 : 3,
    goals,
    contenders: Object.fromEntries(
      ['capchain', ...goals.map(({ peer }) => peer)].map((front) => [front, contender(front)]),
    ),
  }
}

const goals = [{ peer: 'relay', within: 2 }]
const small = { batch: 200, warmUp: 2000, goals: [...goals, { peer: RECORDING, within: 1 }] }
const read = ({ read }) => read('a.txt')
const echo = ({ client }) => client.callTool({ name: 'echo', arguments: { message: 'hello' } })

export const rows = [
  row({ name: 'MCP call, read a small file', server: 'filesystem', text: 'line\n'.repeat(200), call: read, ...small }),
  row({ name: 'MCP call, echo', server: 'everything', text: 'Echo: hello', call: echo, ...small }),
  row({
    name: 'MCP call, read a 10 MB file',
    ...{ server: 'filesystem', text: 'a line of 20 bytes.\n'.repeat(500_000), call: read },
    ...{ batch: 1, warmUp: 1, unit: 'ms', goals },
  }),
]
