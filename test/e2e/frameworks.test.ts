import fs from 'node:fs'
import path from 'node:path'
import { generateText, stepCountIs, tool as vercelTool } from 'ai'
import { MockLanguageModelV3 } from 'ai/test'
import { createAgent, FakeToolCallingModel, tool as langchainTool, ToolMessage } from 'langchain'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { guardMiddleware, guardTools } from '../../packages/hosts/frameworks/index.js'
import { project } from '../support/project.js'
import { temporaryGuard } from '../support/team.js'
import { outcomes, play, runWithModel, spawn, tool } from './support/claude.js'

const schema = z.object({ key: z.string() })
/** The second is not granted, the third is granted on the spot, and saving "last" revokes the agent. */
const KEYS = ['mine', 'theirs', 'shared', 'last', 'mine']
const RESULTS = ['saved mine', 'not_granted', 'saved shared', 'saved last', 'revoked']
const resultOf = (text) => /capchain: (\w+):/.exec(text)?.[1] ?? text

async function withSave() {
  const tools = { save: { accesses: ['write memory:{key}'] } }
  const { guard } = temporaryGuard({ tools, requests: { rules: [{ allow: ['write memory:shared'] }] } })
  const agent = await guard.spawn({
    agent: 'a',
    allow: ['execute tool:save', 'write memory:mine', 'write memory:last'],
  })
  const saved = []
  function save({ key }) {
    saved.push(key)
    if (key === 'last') guard.revoke({ agent: 'a' })
    return `saved ${key}`
  }
  return { agent, saved, save }
}

function vercelModel() {
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } }
  const turns = KEYS.map((key, index) => ({
    type: 'tool-call',
    toolCallId: `c${index}`,
    toolName: 'save',
    input: JSON.stringify({ key }),
  }))
  return new MockLanguageModelV3({
    doGenerate: async () => {
      const unified = turns.length > 0 ? 'tool-calls' : 'stop'
      return {
        content: [turns.shift() ?? { type: 'text', text: 'Done.' }],
        finishReason: { unified },
        usage,
        warnings: [],
      }
    },
  })
}

const streamOf = (save) =>
  async function* (input) {
    yield 'working'
    yield save(input)
  }

test.each([
  ['a function', (save) => save],
  ['a generator', streamOf],
  ['a function that returns a stream', (save) => (input) => streamOf(save)(input)],
])('Vercel AI SDK, with %s', async (_, executeOf) => {
  const { agent, saved, save } = await withSave()
  const model = vercelModel()
  const tools = guardTools(agent, { save: vercelTool({ inputSchema: schema, execute: executeOf(save) }) })
  expect((await generateText({ model, tools, prompt: 'Save.', stopWhen: stepCountIs(9) })).text).toBe('Done.')
  const told = model.doGenerateCalls.at(-1).prompt.filter(({ role }) => role === 'tool')
  expect(told.map(({ content }) => resultOf(content[0].output.value))).toEqual(RESULTS)
  expect(saved).toEqual(['mine', 'shared', 'last'])
})

test('Vercel AI SDK: a tool that cannot be guarded is not passed on as if it were', async () => {
  const { agent } = await withSave()
  expect(() => guardTools(agent, { save: vercelTool({ inputSchema: schema }) })).toThrow('cannot be guarded')
})

test('LangChain', async () => {
  const { agent, saved, save } = await withSave()
  const toolCalls = [...KEYS.map((key, index) => [{ name: 'save', args: { key }, id: `c${index}` }]), []]
  const { messages } = await createAgent({
    model: new FakeToolCallingModel({ toolCalls }),
    tools: [langchainTool(save, { name: 'save', schema })],
    middleware: [guardMiddleware(agent, ToolMessage)],
  }).invoke({ messages: [{ role: 'user', content: 'Save.' }] })
  expect(messages.filter((message) => ToolMessage.isInstance(message)).map(({ content }) => resultOf(content))).toEqual(
    RESULTS,
  )
  expect(saved).toEqual(['mine', 'shared', 'last'])
})

test('LangChain: arguments are judged as the schema hands them to the tool', async () => {
  const { guard } = temporaryGuard({ tools: { save: { accesses: ['write memory:{key}'] } } })
  const agent = await guard.spawn({
    agent: 'a',
    allow: ['execute tool:save', 'write memory:*'],
    deny: ['write memory:theirs'],
  })
  const toolCalls = [...['THEIRS', 'MINE'].map((key) => [{ name: 'save', args: { key }, id: key }]), []]
  const { messages } = await createAgent({
    model: new FakeToolCallingModel({ toolCalls }),
    tools: [langchainTool(({ key }) => key, { name: 'save', schema: z.object({ key: z.string().toLowerCase() }) })],
    middleware: [guardMiddleware(agent, ToolMessage)],
  }).invoke({ messages: [{ role: 'user', content: 'Save.' }] })
  const results = messages.filter((message) => ToolMessage.isInstance(message)).map(({ content }) => resultOf(content))
  expect(results).toEqual(['denied_by_rule', 'mine'])
})

test('Claude Agent SDK: the main agent and a narrowed sub-agent', async () => {
  const roles = {
    lead: { allow: ['write file:plan.md'], delegates: ['coder'] },
    coder: { allow: ['write file:src/**'] },
  }
  const shop = project({ policy: { main: 'lead', roles } })
  const write = (file) => tool('Write', { file_path: path.join(shop.root, file), content: 'x' })
  const scripts = {
    main: [
      write('plan.md'),
      write('src/main.ts'),
      spawn('coder', 'cart', { block: { only: ['write file:src/cart/**'] } }),
    ],
    cart: [write('src/cart/a.ts'), write('src/auth/a.ts')],
  }
  const program = path.join(import.meta.dirname, 'frameworks-claude-agent.mjs')
  const { calls, requests } = await runWithModel(shop, scripts, [process.execPath, program, play('main')])
  expect([outcomes(calls.main), outcomes(calls.cart)]).toEqual([
    ['ok', 'not_granted', 'ok'],
    ['ok', 'denied_by_rule'],
  ])
  expect(JSON.stringify(requests[0])).toContain('```capchain')
  expect(shop.workspace.store.agents.all().map(({ state }) => state)).toEqual(['released', 'stopped'])
  expect(fs.readdirSync(path.join(shop.root, 'src'))).toEqual(['cart'])
})
