import * as sdk from '@openai/agents'
import { SandboxAgent } from '@openai/agents/sandbox'
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { searchAudit } from '../../packages/guard/index.js'
import { guardOpenAiAgent, guardOpenAiTool, openAiSession } from '../../packages/hosts/frameworks/index.js'
import { temporaryGuard } from '../support/team.js'

sdk.setTracingDisabled(true)

let calls = 0
const call = (name, input = {}) => functionCall(name, input, { callId: `c${++calls}` })
const saving = (key) => [call('save', { key })]
const handingTo = (name) => [call(`transfer_to_${name}`)]
const DONE = [assistantMessage('Done.')]
const saves = (...keys) => ['execute tool:save', ...keys.map((key) => `write memory:${key}`)]

/** What the model was last told of its calls: each refusal's code, or the result. */
const toldTo = ({ model }) =>
  model.calls
    .at(-1)
    .request.input.filter(({ type, name }) => type === 'function_call_result' && !name.startsWith('transfer'))
    .map(({ output: { text } }) => /capchain: (\w+):/.exec(text)?.[1] ?? text)

async function shop(leadTerms = {}, toolOptions = {}) {
  const { guard } = temporaryGuard({ tools: { save: { accesses: ['write memory:{key}'] } } })
  const lead = await guard.spawn({ agent: 'lead', allow: [...saves('*'), 'execute agents:*'], ...leadTerms })
  const saved = []
  const save = guardOpenAiTool(sdk.tool)({
    name: 'save',
    description: 'Saves.',
    parameters: z.object({ key: z.string().toLowerCase() }),
    execute: ({ key }) => saved.push(key) && key,
    ...toolOptions,
  })
  const agent = (name, turns, { terms, ...config } = {}) =>
    guardOpenAiAgent(new sdk.Agent({ name, model: new ScriptedModel(turns), tools: [save], ...config }), { terms })
  /** Who made each call of the tool, under whom. */
  const callers = () =>
    searchAudit(guard.workspace, { pattern: 'execute tool:save' })
      .filter(({ tool }) => tool === 'save')
      .map(({ lineage }) => lineage.map((id) => id.split('-')[0]).join('>'))
      .reverse()
  return { guard, lead, save, saved, agent, callers }
}

const runAs = (lead, first, options) => openAiSession(lead, first)(() => sdk.run(first, 'Go.', options))

test('arguments are judged as the schema hands them on, and the model reads the refusal', async () => {
  const { lead, agent, saved } = await shop({ deny: ['write memory:theirs'] })
  const triage = agent('triage', [saving('THEIRS'), saving('MINE'), DONE])
  await runAs(lead, triage)
  expect([toldTo(triage), saved]).toEqual([['denied_by_rule', 'mine'], ['mine']])
})

test.each([false, true])('a handoff is a delegation, and handing back ends it (stream: %s)', async (stream) => {
  const { lead, agent, saved, callers } = await shop()
  const clerk = agent('clerk', [saving('a'), saving('b'), handingTo('triage')], { terms: { allow: saves('a') } })
  const terms = { allow: [...saves('a', 'b'), 'execute agents:clerk'] }
  const billing = agent('billing', [saving('b'), saving('c'), handingTo('clerk')], { terms, handoffs: [clerk] })
  const triage = agent('triage', [handingTo('billing'), saving('c'), DONE], { handoffs: [sdk.handoff(billing)] })
  clerk.handoffs.push(triage)
  await (await runAs(lead, triage, { stream })).completed
  expect(toldTo(triage)).toEqual(['b', 'not_granted', 'a', 'not_granted', 'c'])
  expect(saved).toEqual(['b', 'a', 'c'])
  expect(callers()).toEqual(['lead>billing', 'lead>billing', 'lead>billing>clerk', 'lead>billing>clerk', 'lead'])
})

test.each([
  ['that is not granted', { allow: saves('*') }, { allow: saves('a') }, 'not_granted'],
  ['that is denied', { deny: ['execute agents:billing'] }, { allow: saves('a') }, 'denied_by_rule'],
  ['that would widen', {}, { allow: ['admin memory:a'] }, 'not_granted'],
  ['with no terms', {}, undefined, 'invalid_input'],
])('a delegation %s is refused', async (_, leadTerms, terms, code) => {
  const { lead, agent } = await shop(leadTerms)
  const billing = agent('billing', [], { terms })
  const handoffs = [sdk.handoff(billing, { onHandoff: () => expect.unreachable() })]
  await expect(runAs(lead, agent('triage', [handingTo('billing')], { handoffs }))).rejects.toMatchObject({ code })
  const triage = agent('triage', [[call('billing', { input: 'Go.' })], DONE], { tools: [billing.asTool({})] })
  await runAs(lead, triage)
  expect([toldTo(triage), billing.model.calls]).toEqual([[code], []])
})

test('agents that are called as tools at once keep their own rights', async () => {
  const { lead, agent, save, callers } = await shop()
  const [a, b] = ['a', 'b'].map((name) =>
    agent(name, [saving('a'), saving('b'), DONE], { terms: { allow: saves(name) } }),
  )
  const turn = [call('a', { input: 'Go.' }), call('b', { input: 'Go.' }), ...saving('c')]
  const triage = agent('triage', [turn, saving('d'), DONE], { tools: [a.asTool({}), b.asTool({}), save] })
  await runAs(lead, triage)
  expect([a, b, triage].map(toldTo)).toEqual([
    ['a', 'not_granted'],
    ['not_granted', 'b'],
    ['Done.', 'Done.', 'c', 'd'],
  ])
  expect(callers().sort()).toEqual(['lead', 'lead', 'lead>a', 'lead>a', 'lead>b', 'lead>b'])
})

test("an agent's name may hold spaces", async () => {
  const { lead, agent, callers } = await shop({ allow: [...saves('a'), 'execute agents:Billing desk'] })
  const billing = agent('Billing desk', [saving('a'), DONE], { terms: { allow: saves('a') } })
  await runAs(lead, agent('triage', [handingTo('Billing_desk')], { handoffs: [billing] }))
  expect([toldTo(billing), callers()]).toEqual([['a'], ['lead>Billing desk']])
})

test('sessions that share their agents and tools do not share an identity', async () => {
  const { guard, lead, agent, saved } = await shop()
  const guest = await guard.spawn({ agent: 'guest' })
  const triage = agent('triage', [saving('a'), saving('a'), DONE, DONE])
  await Promise.all([runAs(lead, triage), runAs(guest, triage)])
  expect(saved).toEqual(['a'])
})

test('a run goes on as the sub-agent in its own session, and as nobody in another or in none', async () => {
  const { lead, agent, saved, callers } = await shop()
  const turns = [DONE, saving('a'), saving('b'), DONE, saving('a'), DONE, saving('a'), DONE]
  const billing = agent('billing', turns, { terms: { allow: saves('a') } })
  const triage = agent('triage', [handingTo('billing')], { handoffs: [billing] })
  const inSession = openAiSession(lead, triage)
  const { lastAgent } = await inSession(() => sdk.run(triage, 'Go.'))
  expect(() => openAiSession(lead, lastAgent)).toThrow('billing has terms')
  const again = () => sdk.run(lastAgent, 'More.').then(() => toldTo(billing))
  expect(await inSession(again)).toEqual(['a', 'not_granted'])
  expect([await openAiSession(lead, triage)(again), await again()]).toEqual([['unknown_agent'], ['unknown_agent']])
  expect([saved, callers()]).toEqual([['a'], ['lead>billing', 'lead>billing']])
})

test.each(['handoff', 'tool'])('a stored run that waited for approval resumes below a %s', async (how) => {
  const { lead, agent, saved, callers } = await shop({}, { needsApproval: true })
  const billing = agent('billing', [[...saving('a'), ...saving('b')], DONE], { terms: { allow: saves('a') } })
  const triage =
    how === 'handoff'
      ? agent('triage', [handingTo('billing')], { handoffs: [billing] })
      : agent('triage', [[call('billing', { input: 'Go.' })], DONE], { tools: [billing.asTool({})] })
  await openAiSession(
    lead,
    triage,
  )(async () => {
    const state = await sdk.RunState.fromString(triage, (await sdk.run(triage, 'Go.')).state.toString())
    for (const interruption of state.getInterruptions()) state.approve(interruption)
    await sdk.run(triage, state)
  })
  expect([saved, callers()]).toEqual([['a'], ['lead>billing', 'lead>billing']])
})

/** A run that waits in `billing`, below `desk`, whose budget is spent. The next run hands to `billing` directly. */
async function storedBelowDesk(laterTurns) {
  const { lead, agent, saved } = await shop({}, { needsApproval: (_, { key }) => key === 'a' })
  const billing = agent('billing', [saving('a'), DONE, ...laterTurns], { terms: { allow: saves('a', 'b') } })
  const terms = { allow: [...saves('*'), 'execute agents:billing'], maxUses: 1 }
  const desk = agent('desk', [handingTo('billing')], { terms, handoffs: [billing] })
  const triage = agent('triage', [handingTo('desk'), handingTo('billing')], { handoffs: [desk, billing] })
  const inSession = openAiSession(lead, triage)
  const stored = (await inSession(() => sdk.run(triage, 'Go.'))).state.toString()
  return { lead, triage, billing, saved, inSession, stored }
}

test.each([
  ['in its session', 'budget_spent'],
  ['with a context of its own', 'budget_spent'],
  ['with its approvals replaced', 'unknown_agent'],
  ['in another session', 'unknown_agent'],
])('a stored run that resumes %s gets nothing from a later handoff', async (how, code) => {
  const { lead, triage, billing, saved, inSession, stored } = await storedBelowDesk([saving('b'), DONE])
  const later = how === 'in another session' ? openAiSession(lead, triage) : inSession
  await later(() => sdk.run(triage, 'Go again.'))
  const contextStrategy = how.endsWith('replaced') ? 'replace' : 'merge'
  const state = await (how.startsWith('with')
    ? sdk.RunState.fromStringWithContext(triage, stored, new sdk.RunContext(), { contextStrategy })
    : sdk.RunState.fromString(triage, stored))
  for (const interruption of state.getInterruptions()) state.approve(interruption)
  await later(() => sdk.run(triage, state))
  expect([toldTo(billing), saved]).toEqual([[code, code], []])
})

test('a stored run keeps its handoff when a later run has gone elsewhere, also if it began at lastAgent', async () => {
  const { lead, agent, saved } = await shop({}, { needsApproval: true })
  const billing = agent('billing', [DONE, saving('a'), DONE], { terms: { allow: saves('a') } })
  const clerk = agent('clerk', [DONE], { terms: { allow: saves('b') } })
  const triage = agent('triage', [handingTo('billing'), handingTo('clerk')], { handoffs: [billing, clerk] })
  const inSession = openAiSession(lead, triage)
  await inSession(async () => {
    const { lastAgent } = await sdk.run(triage, 'Go.')
    const state = await sdk.RunState.fromString(billing, (await sdk.run(lastAgent, 'More.')).state.toString())
    await sdk.run(triage, 'Go again.')
    for (const interruption of state.getInterruptions()) state.approve(interruption)
    await sdk.run(billing, state)
  })
  expect(saved).toEqual(['a'])
})

test('a run is stored and resumed after an agent that it called as a tool has handed off', async () => {
  const { lead, agent, save, saved } = await shop({}, { needsApproval: true })
  const clerk = agent('clerk', [DONE], { terms: { allow: [] } })
  const desk = agent('desk', [handingTo('clerk')], { terms: { allow: ['execute agents:clerk'] }, handoffs: [clerk] })
  const triage = agent('triage', [[call('desk', { input: 'Go.' })], saving('a'), DONE], {
    tools: [desk.asTool({}), save],
  })
  const inSession = openAiSession(lead, triage)
  const state = await sdk.RunState.fromString(triage, (await inSession(() => sdk.run(triage, 'Go.'))).state.toString())
  for (const interruption of state.getInterruptions()) state.approve(interruption)
  await inSession(() => sdk.run(triage, state))
  expect([toldTo(triage), saved]).toEqual([['Done.', 'a'], ['a']])
})

test('revoking the first agent stops those that it handed off to', async () => {
  const { guard, lead, agent } = await shop({}, { execute: () => guard.revoke({ agent: 'lead' }) && 'ran' })
  const billing = agent('billing', [saving('a'), saving('a'), DONE], { terms: { allow: saves('a') } })
  await runAs(lead, agent('triage', [handingTo('billing')], { handoffs: [billing] }))
  expect(toldTo(billing)).toEqual(['ran', 'revoked'])
})

test('a tool whose result has a schema is refused through its errorFunction', async () => {
  const outputSchema = z.object({ error: z.string() })
  const errorFunction = (_, { message }) => ({ error: message })
  const { lead, agent } = await shop({ allow: [] }, { outputSchema, errorFunction })
  const triage = agent('triage', [saving('a'), DONE])
  await runAs(lead, triage)
  expect(toldTo(triage)).toEqual(['not_granted'])
})

test('what would run with no decision is refused, unless it is listed', async () => {
  const { lead, agent } = await shop()
  const plain = new sdk.Agent({ name: 'plain' })
  const own = sdk.tool({ name: 'own', description: '', parameters: z.object({}), execute: () => 'ran' })
  const server = new sdk.MCPServerStdio({ name: 'files', command: 'false' })
  const configs = [own, sdk.webSearchTool(), plain.asTool({}), sdk.shellTool({ shell: {} })].map((tool) => ({
    tools: [tool],
  }))
  for (const config of [...configs, { mcpServers: [server] }]) {
    expect(() => agent('triage', [], config)).toThrow('no decision')
    const listing = new sdk.Agent({ name: 'triage', ...config })
    expect(guardOpenAiAgent(listing, { unguarded: Object.values(config)[0] })).toBe(listing)
  }
  await expect(runAs(lead, Object.assign(agent('triage', []), { tools: [own] }))).rejects.toThrow('no decision')
  await expect(runAs(lead, agent('triage', [], { handoffs: [plain] }))).rejects.toThrow('plain is not guarded')
  expect(() => openAiSession(lead, agent('triage', []).clone({}))).toThrow('not guarded')
  expect(() => guardOpenAiAgent(new SandboxAgent({ name: 'box' }))).toThrow('cannot be guarded')
})

test('a tool that a search loads must be guarded or listed too', async () => {
  const { lead, save, saved } = await shop()
  const execute = () => saved.push('own') && 'ran'
  const own = sdk.tool({ name: 'own', description: '', parameters: z.object({}), execute })
  function searchFor(found, listed = []) {
    const search = sdk.toolSearchTool({ execution: 'client', execute: () => found })
    const providerData = { call_id: 's', execution: 'client' }
    const turns = [[{ type: 'tool_search_call', id: 's', arguments: {}, providerData }]]
    const model = new ScriptedModel([...turns, found === own ? [call('own')] : saving('a'), DONE])
    const triage = new sdk.Agent({ name: 'triage', model, tools: [search] })
    return runAs(lead, guardOpenAiAgent(triage, { unguarded: [search, ...listed] }))
  }
  await expect(searchFor(own)).rejects.toThrow('no decision')
  await searchFor([save])
  await searchFor(own, [own])
  expect(saved).toEqual(['a', 'own'])
})
