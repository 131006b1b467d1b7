// The library in one process: checking, delegating, size and memory.
import assert from 'node:assert/strict'
import { timeCalls } from '../sample.mjs'
import { allowedPath, chainOf, linkAt, received, refusedPath, smallLinkAt } from '../subjects/workload.mjs'

const DEPTHS = [1, 3, 8]
const BATCH = 100
const times = (count, make) => Promise.all(Array.from({ length: count }, make))

async function prove(subject, depth) {
  const token = await chainOf(subject, depth)
  const text = subject.textOf(token)
  for (const way of ['first', 'again']) {
    const checker = subject.createChecker()
    const allowed = () => checker[way](text, 'write', `file:${allowedPath(depth)}`)
    assert.equal(allowed(), true)
    assert.equal(checker[way](text, 'execute', 'tool:search'), true)
    assert.equal(checker[way](text, 'execute', 'tool:deploy'), depth === 1)
    assert.equal(checker[way](text, 'write', `file:${refusedPath(depth)}`), false)
    assert.equal(checker[way](text, 'read', `file:${allowedPath(depth)}`), false)
    checker.skewClock((linkAt(depth - 1).ttl + 5) * 1000)
    assert.equal(allowed(), false)
    checker.skewClock(0)
    checker.revoke(token)
    assert.equal(allowed(), false)
  }
}

const bothSystems = (contender) => ({
  contenders: { capchain: contender('capchain'), Biscuit: contender('biscuit') },
  nodeFlags: { Biscuit: ['--experimental-wasm-modules'] },
})

/** The same work for both systems. */
function versusBiscuit(depth, sampler) {
  const contender = (name) => async () => {
    const subject = await import(`../subjects/${name}.mjs`)
    subject.growHeap?.()
    await prove(subject, depth)
    return sampler(subject, depth, `file:${allowedPath(depth)}`)
  }
  return bothSystems(contender)
}

/** Each batch meets a new checker, which has seen only `known`. */
function timeFirstChecks(subject, texts, resource, known = []) {
  let checker
  const prepare = () => {
    checker = subject.createChecker()
    for (const text of known) assert.ok(checker.first(text, 'write', resource))
    return texts.map(received)
  }
  return timeCalls(prepare, (text) => checker.first(text, 'write', resource))
}

async function firstCheck(subject, depth, resource) {
  const chains = await times(BATCH, () => chainOf(subject, depth))
  return timeFirstChecks(subject, chains.map(subject.textOf), resource)
}

async function newLeaf(subject, depth, resource) {
  const parent = await chainOf(subject, depth - 1)
  const leaves = await times(BATCH + 1, () => subject.mint(parent, subject.prepare(linkAt(depth - 1))))
  const [sibling, ...texts] = leaves.map(subject.textOf)
  return timeFirstChecks(subject, texts, resource, [sibling])
}

async function repeatedCheck(subject, depth, resource) {
  const texts = Array(10 * BATCH).fill(received(subject.textOf(await chainOf(subject, depth))))
  const checker = subject.createChecker()
  return timeCalls(
    () => texts,
    (text) => checker.again(text, 'write', resource),
  )
}

/** From rules as text to a credential as text. */
async function delegate(subject, depth) {
  const parent = await chainOf(subject, depth - 1)
  const terms = Array(BATCH).fill(subject.prepare(linkAt(depth - 1)))
  return timeCalls(
    () => terms,
    async (each) => {
      const child = await subject.mint(parent, each)
      const text = subject.textOf(child)
      subject.release(child)
      return text
    },
  )
}

const size = (subject, depth) => async () => subject.textOf(await chainOf(subject, depth)).length

const smallSize = (depth) => (name) => async () => {
  const subject = await import(`../subjects/${name}.mjs`)
  const text = subject.textOf(await chainOf(subject, depth, smallLinkAt))
  const mayWrite = (path) => subject.createChecker().first(text, 'write', `file:${path}`)
  assert.deepEqual([allowedPath(depth), refusedPath(depth)].map(mayWrite), [true, false])
  return () => text.length
}

const floor = (depth) => async () => {
  const { bareChain, checkBareChain } = await import('../subjects/floor.mjs')
  const chains = await times(BATCH, () => bareChain(depth))
  return timeCalls(() => chains, checkBareChain)
}

/** Rules that share no scope and kind with their neighbours, so that little is merged. */
async function fiveLinksOfTenRules() {
  const { mint, textOf } = await import('../subjects/capchain.mjs')
  const scopes = ['read', 'write', 'read,write', 'execute', 'admin']
  const allow = scopes.flatMap((scope, index) => [
    `${scope} file:/home/developer/projects/storefront/packages/service-${index}/src/**`,
    `${scope} tool:mcp__issue_tracker__operation_${index}_*`,
  ])
  let holder
  for (let level = 0; level < 5; level++) holder = await mint(holder, { agent: `agent-${level}`, role: 'coder', allow })
  return () => textOf(holder).length
}

/** The most that the live heap grows, after the first tenth has filled the cache. */
async function heapGrowth() {
  const subject = await import('../subjects/capchain.mjs')
  const [parent, checker, terms] = [await chainOf(subject, 2), subject.createChecker(), subject.prepare(linkAt(2))]
  return async () => {
    const heaps = []
    for (let count = 1; count <= 1_000_000; count++) {
      assert.ok(checker.first(subject.textOf(await subject.mint(parent, terms)), 'write', `file:${allowedPath(3)}`))
      if (count % 5000 !== 0) continue
      globalThis.gc()
      const { heapUsed, external } = process.memoryUsage()
      heaps.push((heapUsed + external) / 2 ** 20)
    }
    return Math.max(...heaps) - Math.max(...heaps.slice(0, heaps.length / 10))
  }
}

const faster = (factor) => ({ peer: 'Biscuit', faster: factor })

export const rows = [
  ...DEPTHS.map((depth) => {
    const { contenders, nodeFlags } = versusBiscuit(depth, firstCheck)
    return {
      name: `First check, depth ${depth}`,
      unit: 'µs',
      contenders: { ...contenders, floor: floor(depth) },
      nodeFlags,
      goals: [faster(2), { peer: 'floor', within: 1.3 }],
    }
  }),
  { name: 'New leaf under known parents, depth 3', unit: 'µs', ...versusBiscuit(3, newLeaf), goals: [faster(4)] },
  ...DEPTHS.map((depth) => ({
    name: `Repeated check, depth ${depth}`,
    unit: 'µs',
    ...versusBiscuit(depth, repeatedCheck),
    goals: [faster(10)],
  })),
  ...[2, 3, 8].map((depth) => ({
    name: `Delegate, to depth ${depth}`,
    unit: 'µs',
    ...versusBiscuit(depth, delegate),
    goals: [faster(2)],
  })),
  ...DEPTHS.map((depth) => ({
    name: `Credential size, depth ${depth}`,
    unit: 'characters',
    ...versusBiscuit(depth, size),
    goals: [{ peer: 'Biscuit', within: 1 }],
    rounds: 1,
  })),
  ...DEPTHS.map((depth) => ({
    name: `Credential size, one rule a link, depth ${depth}`,
    unit: 'characters',
    ...bothSystems(smallSize(depth)),
    goals: [{ peer: 'Biscuit', within: 1 }],
    rounds: 1,
  })),
  {
    name: 'Credential size, 5 links of 10 rules',
    unit: 'characters',
    contenders: { capchain: fiveLinksOfTenRules },
    goals: [{ atMost: 8192 }],
    rounds: 1,
  },
  {
    name: 'Memory growth over a million distinct tokens',
    unit: 'MiB',
    contenders: { capchain: heapGrowth },
    nodeFlags: { capchain: ['--expose-gc'] },
    goals: [{ atMost: 1 }],
    rounds: 1,
  },
]
