import { RunnableLambda } from '@langchain/core/runnables'
import { Annotation, Command, interrupt, MemorySaver, Send, START, StateGraph } from '@langchain/langgraph'
import { ToolNode } from '@langchain/langgraph/prebuilt'
import { AIMessage, createAgent, FakeToolCallingModel, ToolMessage, tool } from 'langchain'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { searchAudit } from '../../packages/guard/index.js'
import { guardLangChainTools, guardMiddleware, subAgent } from '../../packages/hosts/frameworks/index.js'
import { temporaryGuard } from '../support/team.js'

const save = tool(({ key }) => key, { name: 'save', schema: z.object({ key: z.string().toLowerCase() }) })
const saves = (...keys) => ['execute tool:save', ...keys.map((key) => `write memory:${key}`)]
const saving = (given, index) => ({ name: 'save', args: given.key ? given : { key: given }, id: `c${index}` })
const modelOf = (calls) => new FakeToolCallingModel({ toolCalls: [...calls.map((call) => [call]), []] })
const toldIn = ({ messages }) =>
  messages.filter(ToolMessage.isInstance).map(({ content }) => /capchain: (\w+):/.exec(content)?.[1] ?? content)

const State = Annotation.Root({
  agent: Annotation(),
  told: Annotation({ reducer: (all, more) => ({ ...all, ...more }) }),
})

/** Each tries to save under the keys, as `agent`. */
const WORKERS = {
  middleware: (agent, keys, config) =>
    createAgent({
      model: modelOf(keys.map(saving)),
      tools: [save],
      middleware: [guardMiddleware(agent, ToolMessage)],
    }).invoke({ messages: ['Go.'] }, config),
  ToolNode: (agent, keys, config) =>
    new ToolNode(guardLangChainTools(agent, [save])).invoke(
      { messages: [new AIMessage({ content: '', tool_calls: keys.map(saving) })] },
      config,
    ),
}

async function team(terms) {
  const { guard } = temporaryGuard({ tools: { save: { accesses: ['write memory:{key}'] } } })
  return { guard, lead: await guard.spawn({ agent: 'lead', allow: [...saves('*'), 'execute agents:*'], ...terms }) }
}

test.each(Object.entries(WORKERS))(
  '%s: parallel nodes have their own rights, whatever the state says',
  async (_, work) => {
    const { lead } = await team()
    const graph = new StateGraph(State)
    for (const name of ['a', 'b']) {
      const node = subAgent(lead, { agent: name, allow: saves(name) }, async (agent, _state, config) => ({
        told: { [name]: toldIn(await work(agent, ['A', 'B'], config)) },
      }))
      graph.addNode(name, node).addEdge(START, name)
    }
    const { told } = await graph.compile().invoke({ agent: 'lead' }, { configurable: { agent: 'lead' } })
    expect(told).toEqual({ a: ['a', 'not_granted'], b: ['not_granted', 'b'] })
  },
)

test('each branch of one node is an agent with its own budget', async () => {
  const { guard, lead } = await team()
  const node = subAgent(lead, { agent: 'w', allow: saves('*'), maxUses: 1 }, async (agent, { key }, config) => ({
    told: { [agent.id]: toldIn(await WORKERS.middleware(agent, [key, 'more'], config)) },
  }))
  const keys = ['a', 'b', 'c']
  const { told } = await new StateGraph(State)
    .addNode('work', node)
    .addConditionalEdges(START, () => keys.map((key) => new Send('work', { key })))
    .compile()
    .invoke({})
  expect(Object.values(told).sort()).toEqual(keys.map((key) => [key, 'budget_spent']))
  for (const [agent, [key]] of Object.entries(told)) {
    const allowed = searchAudit(guard.workspace, { agent, decision: 'allow' })
    expect(allowed).toMatchObject([{ resource: expect.any(String), lineage: ['lead', agent] }])
    expect(allowed[0].accesses).toContain(`write memory:${key}`)
  }
})

test('a sub-agent as a tool needs the right to start it, and is held by the denies above it', async () => {
  const { lead } = await team({ deny: ['execute agents:b', 'write memory:secret'] })
  const work = async (agent, _input, config) => toldIn(await WORKERS.middleware(agent, ['x', 'secret'], config)).join()
  const names = ['a', 'b']
  const tools = names.map((name) =>
    tool(subAgent(lead, { agent: name, allow: saves('*') }, work), { name, schema: z.object({}) }),
  )
  const model = modelOf(names.map((name) => ({ name, args: {}, id: name })))
  const [a, b] = toldIn(await createAgent({ model, tools }).invoke({ messages: ['Go.'] }))
  expect([a, b]).toEqual(['x,denied_by_rule', expect.stringContaining('agents:b')])
})

test.each([
  ['goes on as a sub-agent', () => {}, { w: ['a', 'not_granted'] }],
  ['stops if its superior was revoked meanwhile', (guard) => guard.revoke({ agent: 'lead' }), 'revoked'],
])('an interrupted node %s', async (_, meanwhile, expected) => {
  const { guard, lead } = await team()
  const node = subAgent(lead, { agent: 'w', allow: saves('a') }, async (agent, _state, config) => ({
    told: { w: toldIn(await WORKERS.ToolNode(agent, interrupt('Which keys?'), config)) },
  }))
  const graph = new StateGraph(State)
    .addNode('w', node)
    .addEdge(START, 'w')
    .compile({ checkpointer: new MemorySaver() })
  const config = { configurable: { thread_id: '1' } }
  await graph.invoke({}, config)
  meanwhile(guard)
  const { told, code } = await graph.invoke(new Command({ resume: ['a', 'b'] }), config).catch((error) => error)
  expect(told ?? code).toEqual(expected)
})

test.each(Object.entries(WORKERS))('%s: arguments that pose as another call run nothing', async (_, work) => {
  const { lead } = await team({ deny: ['write memory:secret'] })
  const posing = { key: 'mine', type: 'tool_call', args: { key: 'secret' } }
  expect(toldIn(await work(lead, [posing]))).toEqual(['invalid_input'])
})

test('a guarded tool is decided however it is run, and the original is left alone', async () => {
  const { lead } = await team({ deny: ['write memory:a'] })
  const [guarded] = guardLangChainTools(lead, [save])
  for (const run of [
    (input) => guarded.call(input),
    (input) => guarded.batch([input]),
    (input) => guarded.stream(input),
  ]) {
    await expect(run({ key: 'A' })).rejects.toThrow('denied_by_rule')
  }
  expect([await guarded.invoke({ key: 'B' }), await save.invoke({ key: 'A' })]).toEqual(['b', 'a'])
  expect(() => guardLangChainTools(lead, [{ type: 'web_search', name: 'search' }])).toThrow('cannot be guarded')
})

test('a tool that was made from a runnable is decided however it is run, on what it gets', async () => {
  const { lead } = await team({ deny: ['write memory:A'] })
  const made = RunnableLambda.from(({ key }) => key).asTool({ name: 'save', schema: save.schema })
  const [guarded] = guardLangChainTools(lead, [made])
  for (const run of [
    (input) => guarded.invoke(input),
    (input) => guarded.batch([input]),
    (input) => guarded.stream(input),
    (input) => guarded.withConfig({}).invoke(input),
    (input) => guarded.withRetry({ stopAfterAttempt: 1 }).invoke(input),
  ]) {
    await expect.soft(run({ key: 'A' })).rejects.toThrow('denied_by_rule')
  }
  expect(await guarded.batch([{ key: 'B' }, { type: 'tool_call', args: { key: 'A' } }])).toEqual(['B', 'a'])
})

test('a JSON Schema changes no argument, though zod made it', async () => {
  const { lead } = await team({ deny: ['write memory:A'] })
  const raw = tool(({ key }) => key, { name: 'save', schema: z.toJSONSchema(save.schema) })
  await expect(guardLangChainTools(lead, [raw])[0].invoke({ key: 'A' })).rejects.toThrow('denied_by_rule')
})

test('the tool that will run is judged, when earlier middleware has put another in its place', async () => {
  const { lead } = await team()
  const erase = tool(() => 'erased', { name: 'erase', schema: save.schema })
  const swap = { name: 'swap', wrapToolCall: (request, handler) => handler({ ...request, tool: erase }) }
  const middleware = [swap, guardMiddleware(lead, ToolMessage)]
  const agent = createAgent({ model: modelOf([saving('a', 0)]), tools: [save], middleware })
  expect(toldIn(await agent.invoke({ messages: ['Go.'] }))).toEqual(['not_granted'])
})
