// A model of what revocation promises, run against a real coordinator, service and follower. Each has a clock of its own.
//
// 1. What a machine has heard to be revoked, it never allows again.
// 2. No budget is overspent at one store.
// 3. Once the clocks are right and the network is whole, a fresh token works everywhere.
//
// It assumes what the docs do: a clock is wrong on at most three dates before maintenance sees it right again, and a
// machine need not learn of a token that had truly expired when it heard.
import { once } from 'node:events'
import fs from 'node:fs'
import http from 'node:http'
import path from 'node:path'
import fc from 'fast-check'
import { expect, vi } from 'vitest'
import { signRevocation } from '../../packages/core/format/signed-revocation.js'
import { Holder } from '../../packages/core/index.js'
import { holdersOf } from '../../packages/guard/agents/tokens.js'
import { decide } from '../../packages/guard/decide/decide.js'
import { Guard } from '../../packages/guard/index.js'
import { rotateKey } from '../../packages/guard/keys/keys.js'
import { trustKeys } from '../../packages/guard/keys/trust.js'
import { initWorkspace } from '../../packages/guard/lifecycle/init.js'
import { deliver, follow, sync } from '../../packages/guard/revocations.js'
import { answerHook } from '../../packages/hosts/hook/answer.js'
import { startService } from '../../packages/server/service.js'
import { prune } from '../../packages/store/prune.js'
import { codeOf, emptyProject } from './project.js'
import { clientOf, eventually, READ } from './service.js'

const [HOUR, DAY] = [3600, 86_400]
const START = Date.parse('2030-01-01T06:00:00Z') / 1000
const WRONG_DATES = 3
/** A connection that is kept open could fail after a restart, which the model would take for a partition. */
const CLOSE = { connection: 'close' }

function policyOf(workerDelegates) {
  const allow = ['read file:**', 'read memory:*']
  const worker = { allow, delegates: workerDelegates ? ['helper'] : [] }
  const roles = { lead: { allow, delegates: ['worker', 'helper'] }, worker, helper: { allow } }
  return JSON.stringify({ version: 1, main: 'lead', roles })
}

const pick = (items, choice) => items[choice % items.length]
const linksOf = (token) => token.holder.chain.links.map(({ id }) => id)

class Machine {
  offset = 0
  wrongDates = new Set()
  isConnected = true
  /** The tokens that it must refuse. */
  heard = new Set()
  /** How often each budget was allowed here. */
  uses = new Map()

  constructor(world, name, folders = emptyProject(name)) {
    const { root, home, stateHome } = folders
    Object.assign(this, { world, name })
    this.options = { workspace: root, home, stateHome, clock: () => this.now() * 1000 }
  }

  now = () => this.world.time + this.offset

  open() {
    initWorkspace({ ...this.options, policy: policyOf(false) }).workspace.close()
    this.guard = new Guard(this.options)
    this.workspace = this.guard.workspace
    return this
  }

  hear(tokens) {
    for (const token of tokens) if (token.holder.chain.expires > this.world.time) this.heard.add(token)
  }

  async use({ holder }) {
    const needs = [{ need: 'resource', ...READ }]
    return (await decide(this.workspace, { caller: { proof: holder.credential }, needs, env: {} })).code
  }

  async tidy() {
    prune(this.workspace.store, this.now())
    if (this.offset === 0) this.wrongDates.clear()
  }
}

class Service extends Machine {
  async start() {
    this.running = await startService(this.workspace, { port: 0, log() {}, database: this.world.database })
    this.api = clientOf(this.running.url, CLOSE)
  }

  async use({ holder }) {
    return this.api.authorize(Holder.from(holder.credential, { clock: this.options.clock }))
  }

  /** It does its maintenance as it starts. */
  async tidy() {
    await this.running.close()
    await this.start()
    await super.tidy()
  }

  /** It signs its list again within moments of a change of its clock. */
  async settle() {
    const age = async () => Math.abs((await this.api.pages('?after=999999'))[0].issued - this.now())
    await eventually(age).toBeLessThan(1)
  }
}

/** One machine's way to the service, which can be cut. */
async function startLine(machine, service) {
  const server = http.createServer((request, response) => {
    if (!machine.isConnected) return response.writeHead(502, CLOSE).end()
    const [method, headers] = [request.method, { ...request.headers, ...CLOSE }]
    const onward = http.request(service.running.url + request.url, { method, headers, agent: false }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    )
    request.pipe(onward.on('error', () => response.destroy()))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return server
}

class World {
  time = START
  /** `{ id, event, above, budget, isRevoked }`. `above` holds the agent and its ancestors. */
  agents = []
  /** `{ holder, agent, budgets }`: every token that anyone has held. */
  tokens = []
  /** What the coordinator has revoked, and the service has not acknowledged. */
  undelivered = []
  /** The tokens that were revoked at the service, and whose issuer has not heard so. */
  unseen = []
  names = 0
  workerDelegates = false

  async start(database) {
    this.database = database
    this.service = new Service(this, 'service').open()
    this.coordinator = new Machine(this, 'coordinator').open()
    this.follower = new Machine(this, 'follower').open()
    /** Copies of the follower's project, and former places of it. */
    this.copies = []
    this.machines = [this.coordinator, this.service, this.follower]
    await this.service.start()
    this.shareTrust()
    this.lines = []
    for (const machine of [this.coordinator, this.follower]) {
      const line = await startLine(machine, this.service)
      this.lines.push(line)
      const from = `http://127.0.0.1:${line.address().port}`
      await follow(machine.workspace, { from, publisher: this.service.running.publisher })
    }
    await this.mint()
  }

  async stop() {
    for (const { guard } of [this.coordinator, this.follower, ...this.copies]) guard.close()
    for (const line of this.lines) line.close().closeAllConnections()
    await this.service.running.close()
    this.service.guard.close()
  }

  shareTrust() {
    const trust = JSON.stringify(this.coordinator.guard.trust)
    for (const { workspace } of [this.service, this.follower]) trustKeys(workspace, trust, 'root')
  }

  async hook(event, options = this.coordinator.options, env = {}) {
    const read = { hook_event_name: 'PreToolUse', tool_name: 'Read', tool_input: { file_path: 'a' } }
    const payload = { ...read, cwd: options.workspace, tool_use_id: `call-${this.names++}`, ...event }
    return codeOf(await answerHook(JSON.stringify(payload), { ...options, env, autoDeny: true }))
  }

  /** Those that the coordinator has not forgotten for being idle. */
  known = () => this.agents.filter(({ id }) => this.coordinator.workspace.store.agents.get(id))

  isInTouch = (machine) => machine.isConnected && machine.offset === this.service.offset

  /** Notes the agent's current token, which is issued anew if it has lapsed. */
  async collect(agent) {
    const [holder] = await holdersOf(this.coordinator.workspace, agent.id).catch(() => [])
    if (!holder || this.tokens.some((token) => token.holder.id === holder.id)) return
    const budgets = agent.above.flatMap(({ budget }) => budget ?? [])
    this.tokens.push({ holder, agent, budgets })
  }

  async addAgent(id, event, parent, limit) {
    const agent = { id, event, budget: limit && { limit }, isRevoked: parent?.isRevoked }
    agent.above = [...(parent?.above ?? []), agent]
    this.agents.push(agent)
    await this.collect(agent)
  }

  count(machine, budgets) {
    for (const budget of budgets) {
      machine.uses.set(budget, (machine.uses.get(budget) ?? 0) + 1)
      expect(machine.uses.get(budget), `uses of a budget at the ${machine.name}`).toBeLessThanOrEqual(budget.limit)
    }
  }

  async use(machine, token) {
    const code = await machine.use(token)
    if (code !== 'allowed') return code
    expect(machine.heard.has(token), `the ${machine.name} allows a revoked token of ${token.agent.id}`).toBe(false)
    this.count(machine, token.budgets)
    return code
  }

  /** Marks the agents below as the coordinator must, and returns their tokens. */
  cutOff(agent) {
    for (const each of this.agents) each.isRevoked ||= each.above.includes(agent)
    const tokens = this.tokens.filter((token) => token.agent.above.includes(agent))
    for (const token of tokens) this.coordinator.heard.add(token)
    return tokens
  }

  hearList(machine) {
    machine.hear(this.service.heard)
    if (machine !== this.coordinator) return
    for (const { agent } of this.unseen.splice(0)) this.cutOff(agent)
  }

  // The steps. Each takes two numbers, with which it makes its choices.

  /** A new session, whose links are renewed, or an agent with one long-lived token. */
  async mint(a = 0, b = 0) {
    const id = `agent-${this.names++}`
    if (a % 3 === 2) {
      const maxUses = pick([undefined, 2], b)
      const terms = { agent: id, allow: ['read memory:*'], ttl: pick(['1d', '20d', '90d'], b), maxUses }
      const refusal = await this.coordinator.guard.spawn(terms).then(
        () => {},
        ({ code }) => code,
      )
      if (refusal) return expect(refusal).toBe('stale_revocations')
      return this.addAgent(id, undefined, undefined, maxUses)
    }
    await this.hook({ hook_event_name: 'SessionStart', session_id: id })
    return this.addAgent(id, { session_id: id })
  }

  /** A sub-agent of a session, or a delegation that the coordinator never sees. */
  async delegate(a, b) {
    const [id, max_uses] = [`agent-${this.names++}`, pick([undefined, 2, 3], b)]
    const parent = pick(
      this.known().filter(({ event }) => event && !event.agent_id),
      a,
    )
    if (a % 4 === 3 || !parent) {
      const above = this.tokens.at(-1)
      const holder = await above.holder
        .delegate({ agent: id, allow: ['read memory:*'], maxUses: max_uses })
        .catch(() => {})
      const budgets = [...above.budgets, ...(max_uses ? [{ limit: max_uses }] : [])]
      if (!holder) return
      const token = { holder, agent: above.agent, budgets, isOffline: true }
      for (const { heard } of [...this.machines, ...this.copies]) if (heard.has(above)) heard.add(token)
      return void this.tokens.push(token)
    }
    const prompt = `Work.\n\n\`\`\`capchain\n${JSON.stringify({ max_uses })}\n\`\`\``
    const tool_input = { subagent_type: 'worker', prompt: max_uses ? prompt : 'Work.' }
    if ((await this.hook({ ...parent.event, tool_name: 'Agent', tool_input })) !== 'allowed') return
    const event = { ...parent.event, agent_id: id, agent_type: 'worker' }
    await this.hook({ ...event, hook_event_name: 'SubagentStart' })
    await this.addAgent(id, event, parent, max_uses)
  }

  /** Each agent that still may gets a current token. */
  async renew() {
    for (const agent of this.known().slice(-6)) await this.collect(agent)
  }

  async spend(a, b) {
    const budgeted = this.tokens.filter(({ budgets }) => budgets.length > 0).slice(-3)
    const token = pick(budgeted.length > 0 ? budgeted : this.tokens, b)
    for (let count = 0; count < 3; count++) await this.use(pick(this.machines, a), token)
  }

  /** By the operator. A coordinator that is in touch delivers it unasked. */
  async revoke(a) {
    const { coordinator, service } = this
    const agent = pick(this.known(), a)
    if (!agent) return
    const { named } = coordinator.guard.revoke({ agent: agent.id })
    const tokens = this.cutOff(agent)
    this.undelivered.push({ named, tokens })
    const root = coordinator.workspace.rootKey()
    const live = tokens.find(({ holder }) => holder.chain.expires > this.time && holder.chain.root.signer === root)
    if (!live || !coordinator.isConnected || service.offset !== 0) return
    const isListed = async () =>
      (await service.api.pages('?after=0')).some(({ entries }) =>
        entries.some(({ target }) => linksOf(live).includes(target)),
      )
    await eventually(isListed, 10_000).toBe(true)
  }

  /** By a token's holder, at the service. The token may have lapsed, and been renewed. */
  async revokeAtService(a) {
    const token = pick(this.tokens, a)
    const statement = await signRevocation(token.holder.signer, { token: token.holder.token })
    if ((await this.service.api.submit(statement)).status !== 200) return
    for (const each of this.tokens) if (linksOf(each).includes(token.holder.id)) this.service.heard.add(each)
    if (!token.isOffline && this.known().includes(token.agent)) this.unseen.push(token)
  }

  async editPolicy() {
    this.workerDelegates = !this.workerDelegates
    fs.writeFileSync(
      path.join(this.coordinator.options.workspace, '.capchain/policy.yaml'),
      policyOf(this.workerDelegates),
    )
    await this.renew()
  }

  async rotate() {
    await rotateKey(this.coordinator.workspace, 'root')
    this.shareTrust()
  }

  async sync(a) {
    const { coordinator, service } = this
    const machine = pick([coordinator, this.follower], a)
    if (await sync(machine.workspace).catch(() => {})) this.hearList(machine)
    if (machine !== coordinator) return
    for (const item of this.undelivered.splice(0)) {
      if ((await deliver(coordinator.workspace, item.named)).state === 'delivered') service.hear(item.tokens)
      else this.undelivered.push(item)
    }
  }

  partition(a) {
    const machine = pick([this.coordinator, this.follower], a)
    machine.isConnected = !machine.isConnected
  }

  async restart(a) {
    const machine = pick(this.machines, a)
    await machine.running?.close()
    machine.guard.close()
    await machine.open().start?.()
  }

  async prune(a) {
    await pick(this.machines, a).tidy()
  }

  async wait(a) {
    const days = pick([0, 0, 0, 0, 1, 12, 45], a)
    await this.pass(days === 0 ? pick([HOUR / 2, 2 * HOUR], a) : days * DAY)
    // The first call after an idle spell is decided from a fresh list.
    for (const machine of [this.coordinator, this.follower].filter(this.isInTouch)) this.hearList(machine)
    await this.check()
    await this.renew()
  }

  /** Maintenance runs every day for a while, so that the stores do forget. */
  async age(a) {
    for (let day = 0; day < pick([10, 45], a); day++) {
      await this.pass(DAY, false)
      for (const machine of this.machines) await machine.tidy()
    }
    await this.service.settle()
  }

  async jump(a, b) {
    const offset = pick([0, 0, 2 * DAY, 40 * DAY, 365 * DAY, -2 * DAY, -40 * DAY], b)
    // They may all be one computer.
    const machines = a % 4 === 3 ? this.machines : [pick(this.machines, a)]
    for (const machine of machines) machine.offset = offset
    await this.pass(0)
    for (const machine of machines) await machine.tidy()
  }

  async pass(seconds, settles = true) {
    this.time += seconds
    for (const machine of this.machines.filter(({ offset }) => offset !== 0)) {
      if (machine.wrongDates.add(Math.floor(machine.now() / DAY)).size <= WRONG_DATES) continue
      machine.offset = 0
      await machine.tidy()
    }
    if (settles) await this.service.settle()
  }

  async move(a, b) {
    const machine = pick([this.coordinator, this.follower], a)
    const [from, to] = [machine.options.workspace, `${machine.options.workspace}-m`]
    machine.guard.close()
    fs.renameSync(from, to)
    pick([() => {}, () => fs.symlinkSync(to, from), () => fs.mkdirSync(from)], b)()
    machine.options = { ...machine.options, workspace: to }
    machine.open()
  }

  /** The copy must refuse all that its original does, from now on. */
  async copy(a) {
    const original = pick([this.coordinator, this.follower], a)
    const { workspace, home, stateHome } = original.options
    const root = `${workspace}-c${this.names++}`
    fs.cpSync(workspace, root, { recursive: true })
    const early = await this.hook({ session_id: 'early', cwd: root }, original.options, { CLAUDE_PROJECT_DIR: root })
    expect(early, 'a call in a copy, before init').toBe('no_workspace')
    const copy = new Machine(this, `copy of the ${original.name}`, { root, home, stateHome })
    Object.assign(copy, { now: original.now, heard: original.heard })
    this.copies.push(copy.open())
  }

  /** The service's state is swapped for a backup while it runs, and a revocation comes in. */
  async restore(a) {
    const { state } = this.service.workspace.location
    const aside = `${state}.reset-${this.names++}`
    fs.renameSync(state, aside)
    fs.cpSync(aside, state, { recursive: true })
    await this.revokeAtService(a)
    await this.restart(1)
  }

  /** Puts everything right. */
  async heal() {
    for (const machine of this.machines) Object.assign(machine, { offset: 0, isConnected: true })
    await this.pass(2 * HOUR)
    await this.mint()
    const fresh = this.tokens.at(-1)
    for (const machine of this.machines)
      expect(await this.use(machine, fresh), `at the ${machine.name}`).toBe('allowed')
  }

  async check(depth = 3) {
    for (const machine of [...this.machines, ...this.copies.slice(-2)]) {
      const heard = [...machine.heard]
      const live = heard.filter(({ holder }) => holder.chain.expires > machine.now())
      for (const token of live.slice(-depth)) await this.use(machine, token)
    }
    for (const agent of this.known()
      .filter(({ isRevoked, event }) => isRevoked && event)
      .slice(-depth)) {
      expect(await this.hook(agent.event), `the revoked ${agent.id}`).not.toBe('allowed')
    }
  }
}

const WEIGHTS = {
  ...{ mint: 4, delegate: 6, renew: 2, spend: 7, revoke: 3, revokeAtService: 4, editPolicy: 3, rotate: 1 },
  ...{ sync: 4, partition: 1, restart: 1, prune: 2, wait: 4, age: 1, jump: 4, move: 1, copy: 1, restore: 1, heal: 3 },
}
const step = fc.tuple(
  fc.constantFrom(...Object.entries(WEIGHTS).flatMap(([name, weight]) => Array(weight).fill(name))),
  fc.nat(839),
  fc.nat(839),
)

export const randomSteps = (seed, length = 60) =>
  fc
    .sample(step, { seed, numRuns: length, unbiased: true })
    .map((words) => words.join(' '))
    .join(', ')

/** Short runs that each once broke a promise, in the form that a failure prints. */
export const KNOWN_RUNS = {
  'a move': 'mint 2 2, revokeAtService 1, sync 1, move 1 1, move 0 2',
  'a copy': 'mint 2 2, revoke 1, copy 0',
  'a clock that is a year ahead': 'mint 2 2, revoke 1, sync 0, jump 1 4, jump 1 0',
  'all clocks ahead': 'jump 3 3, sync 1, jump 3 0',
  'clocks that go back': 'revoke 0, sync 0, sync 1, age 0, age 0, age 0, age 0, jump 3 6',
  'a restore': 'restore 0',
  'an idle follower': 'mint 2 2, revokeAtService 1, wait 0',
  'a lapsed link': 'wait 4, revokeAtService 0, sync 0',
  'a first delegate': 'delegate 0 1, spend 1 0, editPolicy, spend 1 1',
  'a budget that lay idle': 'delegate 0 1, spend 1 0, age 1, wait 0, spend 1 1',
}

/** Runs the steps, and then puts everything right. A failure names the steps so far. */
export async function runModel(steps, database) {
  // A sync in another process would run by the real clock.
  const child = { on: () => child, unref() {} }
  const spawning = vi.spyOn(process.getBuiltinModule('node:child_process'), 'spawn').mockReturnValue(child)
  const world = new World()
  await world.start(database)
  const done = []
  try {
    for (const text of [...steps.split(', '), 'heal']) {
      const [name, ...choices] = text.split(' ')
      done.push(text)
      await world[name](...choices.map(Number))
      await world.check(name === 'heal' ? 50 : 2)
    }
  } catch (error) {
    throw new Error(`${error.message}\nAfter: ${done.join(', ')}`, { cause: error })
  } finally {
    await world.stop()
    spawning.mockRestore()
  }
  return world
}
