import { context, trace } from '@opentelemetry/api'
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node'
import { expect, onTestFinished, test } from 'vitest'
import { parseTraceparent } from '../packages/core/traceparent.js'
import { searchAudit, verifyStoredAudit } from '../packages/guard/index.js'
import { guardRequests, signedFetch } from '../packages/hosts/http/index.js'
import { serveProxy } from '../packages/hosts/http/proxy.js'
import { Gate } from '../packages/hosts/mcp/gate.js'
import { AGENT, world } from './doors/doors.js'
import { signed } from './support/http.js'
import { NO_NODE, withResident } from './support/resident.js'
import { clientOf, service } from './support/service.js'

const [TRACE, PARENT] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7']
const traceparent = `00-${TRACE}-${PARENT}-01`
const OTHER = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`
const USE = { tool: 'mcp__s__remember', server: 's', input: { name: 'notes' } }
const EVENT = { tool_name: USE.tool, tool_input: USE.input }

function register(provider) {
  provider.register()
  onTestFinished(() => void [trace.disable(), context.disable()])
}

function tracing() {
  const exporter = new InMemorySpanExporter()
  register(new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }))
  return () => exporter.getFinishedSpans().filter(({ name }) => name === 'capchain.decide')
}

const latest = ({ workspace }) => searchAudit(workspace, { event: 'decision' }, 1)[0]
const inSpan = (work) => trace.getTracer('app').startActiveSpan('task', async (span) => (await work()) && span)

test.each([
  [traceparent, traceparent],
  [`01-${TRACE}-${PARENT}-01-more`, traceparent],
  ...[
    ...[`${traceparent}-more`, `${traceparent}\n`, `${traceparent}, ${OTHER}`, traceparent.toUpperCase(), ''],
    ...[`ff-${TRACE}-${PARENT}-01`, `00-${'0'.repeat(32)}-${PARENT}-01`, `00-${TRACE}-${'0'.repeat(16)}-01`],
    ...[[traceparent], 7, null],
  ].map((bad) => [bad, undefined]),
])('the traceparent %j is read as %j', (given, read) => expect(parseTraceparent(given)).toBe(read))

/** Each makes one call that states `value`. */
const IN_PROCESS = {
  SDK: (w, value) => w.agent.check({ ...USE, traceparent: value }),
  "the SDK's variable": (w, value) => w.agent.check({ ...USE, env: { TRACEPARENT: value } }),
  MCP: (w, value) =>
    new Gate({ workspace: w.workspace, name: 's', stdio: { agent: AGENT } }).fromClient({
      ...{ jsonrpc: '2.0', id: 1, method: 'tools/call' },
      params: { name: 'remember', arguments: USE.input, _meta: { traceparent: value } },
    }),
  middleware: (w, value) =>
    signedFetch(w.holder, guardRequests({ guard: w.guard, origin: w.api }))(w.api, { headers: { traceparent: value } }),
  async proxy({ workspace, api }, value) {
    const { origin, close } = await serveProxy({ workspace, upstream: new URL(api), agent: AGENT }, { port: 0 })
    await fetch(origin, { headers: { traceparent: value } }).finally(() => close(0))
  },
  async service(w, value) {
    const { ask, present } = clientOf((await service({}, w)).url, { traceparent: value })
    const request = { scope: 'write', resource: 'memory:notes' }
    await ask(await present(w.holder, request), { request })
  },
  async 'forward auth'(w, value) {
    const original = { 'x-forwarded-method': 'GET', 'x-forwarded-uri': '/', traceparent: value }
    const headers = { ...original, ...(await signed(w.holder, 'GET', `${w.api}/`)) }
    await fetch(`${(await service({}, w)).url}/v1/forward-auth?origin=${w.api}`, { headers })
  },
}

const DOORS = {
  ...IN_PROCESS,
  command: (w, TRACEPARENT) =>
    w.run(['claims', 'check', '--agent', AGENT, '--tool', 'any'], { extraEnv: { TRACEPARENT } }),
  async resident(w, TRACEPARENT) {
    w.hooks ??= await withResident(w)
    await w.hooks.start()
    await w.hooks.ask({ ...w.who, ...EVENT }, { env: { ...NO_NODE.env, TRACEPARENT } })
  },
}

test.each(Object.entries(DOORS))('%s: a valid traceparent is recorded, and no other', async (_, call) => {
  const w = await world()
  await call(w, traceparent)
  const first = latest(w)
  expect(first).toMatchObject({ code: 'allowed', traceparent })
  await call(w, 'password=hunter2')
  expect(latest(w)).toMatchObject({ code: 'allowed', sequence: first.sequence + 1 })
  expect(latest(w)).not.toHaveProperty('traceparent')
})

test.each(Object.entries(IN_PROCESS))("%s: one span in the caller's trace, named by the entry", async (_, call) => {
  const w = await world()
  const spans = tracing()
  await call(w, traceparent)
  expect(spans().map((span) => span.parentSpanContext)).toMatchObject([{ traceId: TRACE, spanId: PARENT }])
  expect(latest(w).traceparent).toBe(`00-${TRACE}-${spans()[0].spanContext().spanId}-01`)
  expect(spans()[0].attributes['capchain.audit_key']).toBe(latest(w).key)
})

test('parallel decisions stay under their own active spans, which come before a variable', async () => {
  const w = await world()
  const spans = tracing()
  const call = async () => {
    const proof = await w.holder.present({ audience: 'a', request: USE })
    await w.guard.check({ ...USE, caller: { proof, requirePresentation: true }, audience: 'a' })
    return w.agent.check({ ...USE, env: { TRACEPARENT: OTHER } })
  }
  for (const parent of await Promise.all([1, 2, 3].map(() => inSpan(call)))) {
    const { traceId, spanId } = parent.spanContext()
    expect(spans().filter((span) => span.parentSpanContext.spanId === spanId)).toHaveLength(2)
    expect(searchAudit(w.workspace, { trace: traceId })).toHaveLength(2)
  }
  await inSpan(() => w.agent.check({ ...USE, traceparent }))
  expect(spans().at(-1).parentSpanContext.spanId).toBe(PARENT)
})

test("the guard's own variable is not taken for a presenter's", async () => {
  const w = await world()
  await w.guard.check({ ...USE, caller: { proof: w.holder.credential }, env: { TRACEPARENT: OTHER } })
  expect([latest(w).code, latest(w).traceparent]).toEqual(['allowed', undefined])
})

test("a span holds nothing of a call's input, and a refusal is no error", async () => {
  const w = await world()
  const spans = tracing()
  const { audit_key } = await w.agent.check({ tool: 'Write', input: { file_path: 'plans.txt', content: 'hunter2' } })
  expect([spans()[0].status.code, spans()[0].events]).toEqual([0, []])
  expect(spans()[0].attributes).toEqual({
    'capchain.decision': 'deny',
    'capchain.code': 'not_granted',
    'capchain.agent': AGENT,
    'capchain.tool': 'Write',
    'capchain.audit_key': audit_key,
  })
  await w.agent.check({ tool: w.holder.credential })
  expect(spans()[1].attributes['capchain.tool']).toBe('capsecret1.***')
})

test.each(['onStart', 'onEnd'])('a tracer whose %s throws changes no decision', async (step) => {
  const w = await world({ block: { max_uses: 2 } })
  const fail = () => {
    throw new Error('broken')
  }
  register(new NodeTracerProvider({ spanProcessors: [{ onStart() {}, onEnd() {}, [step]: fail }] }))
  const use = async () => (await w.agent.check({ ...USE, traceparent })).code
  expect([await use(), await use(), await use()]).toEqual(['allowed', 'allowed', 'budget_spent'])
  expect(searchAudit(w.workspace, { trace: TRACE })).toHaveLength(3)
})

test('the command finds a trace by its id or a traceparent', async () => {
  const w = await world()
  const { audit_key: key } = await w.agent.check({ ...USE, traceparent })
  await w.agent.check({ ...USE, traceparent: OTHER, input: { name: TRACE } })
  const search = (value) => w.run(['audit', 'search', '--trace', value])
  for (const value of [TRACE, TRACE.toUpperCase(), traceparent]) {
    expect((await search(value)).stdout.match(/auth:\S+/g)).toEqual([key])
  }
  expect((await search('4bf9')).stderr).toContain('32 hex digits')
  expect((await w.run(['audit', 'show', key])).stdout).toContain(traceparent)
  expect(verifyStoredAudit(w.workspace).intact).toBe(true)
})
