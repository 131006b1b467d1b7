import { fork } from 'node:child_process'
import { once } from 'node:events'
import path from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { Guard } from '../../packages/guard/index.js'
import { loadSqlite } from '../../packages/store/sqlite.js'
import { emptyProject, project } from '../support/project.js'

async function start(name, { root, base, env }, args = []) {
  const options = { cwd: root, env: { ...env, TMPDIR: base }, execArgv: [] }
  const child = fork(path.join(import.meta.dirname, `${name}.mjs`), args, options)
  const exit = once(child, 'exit')
  onTestFinished(() => child.kill() && exit)
  await once(child, 'message')
  return child
}

test('coordinator, worker and tool work in three processes, and no private key crosses', async () => {
  const folders = emptyProject()
  const file = path.join(folders.root, 'shop.db')
  const db = new (loadSqlite().DatabaseSync)(file)
  db.exec('CREATE TABLE orders (id); INSERT INTO orders VALUES (7)')
  db.close()
  const names = ['coordinator', 'worker', 'tool']
  const children = new Map(await Promise.all(names.map(async (name) => [name, await start(name, folders, [file])])))
  const crossed = []
  const replyTo = new Map()
  function relay(message, reply) {
    crossed.push(message)
    if (!message.method) return replyTo.get(message.id)(message)
    replyTo.set(message.id, reply)
    children.get(message.to).send(message)
  }
  for (const child of children.values()) child.on('message', (message) => relay(message, (reply) => child.send(reply)))
  const ask = (to, method, ...args) =>
    new Promise((resolve) =>
      relay({ id: crypto.randomUUID(), to, method, args }, ({ result, error }) => resolve(error?.code ?? result)),
    )

  await ask('tool', 'start')
  expect(await ask('worker', 'start')).toEqual(['execute tool:database', 'read table:*'])
  expect((await ask('worker', 'query', 'SELECT id FROM orders')).rows).toEqual([{ id: 7 }])
  expect(await ask('tool', 'call', ...crossed.find(({ method }) => method === 'call').args)).toBe('replayed')
  expect(await ask('worker', 'query', 'DELETE FROM orders')).toBe('not_granted')
  await ask('coordinator', 'endTask', 'T-1')
  expect(await ask('worker', 'query', 'SELECT id FROM orders')).toBe('revoked')

  const text = JSON.stringify(crossed)
  const decoded = Buffer.concat(text.match(/[\w-]{40,}/g).map((part) => Buffer.from(part, 'base64url')))
  const secrets = (await Promise.all(names.map((name) => ask(name, 'secrets')))).flat()
  expect(secrets.length).toBeGreaterThan(6)
  expect(secrets.filter((seed) => text.includes(seed) || decoded.includes(Buffer.from(seed, 'base64url')))).toEqual([])
})

async function race(shop, calls) {
  const racers = await Promise.all(calls.map(() => start('racer', shop)))
  const answers = racers.map((racer) => once(racer, 'message'))
  for (const [index, racer] of racers.entries()) racer.send(calls[index])
  const counts = {}
  for (const [code] of await Promise.all(answers)) counts[code] = (counts[code] ?? 0) + 1
  return counts
}

async function withBudget(maxUses) {
  const shop = project({ policy: {} })
  const guard = new Guard(shop.location)
  onTestFinished(() => guard.close())
  const allow = ['execute tool:ping']
  const lead = await guard.spawn({ agent: 'lead', allow, maxUses })
  return {
    shop,
    lead,
    workers: await Promise.all(['a', 'b', 'c'].map((agent) => lead.spawn({ agent, allow, maxUses }))),
  }
}

test('64 processes racing a budget of 10 get exactly 10', { timeout: 300_000 }, async () => {
  const { shop, lead, workers } = await withBudget(10)
  const callers = [lead, ...workers].map(({ id }) => ({ agent: id }))
  const calls = Array.from({ length: 64 }, (_, index) => ({ caller: callers[index % 4], tool: 'ping' }))
  expect(await race(shop, calls)).toEqual({ allowed: 10, budget_spent: 54 })
})

test('of 8 processes with one presentation, one is allowed', async () => {
  const { shop, lead } = await withBudget(undefined)
  const request = { tool: 'ping' }
  const proof = await (await lead.holder()).present({ audience: 'ping', request })
  const call = { caller: { proof, request }, tool: 'ping', audience: 'ping' }
  expect(await race(shop, Array(8).fill(call))).toEqual({ allowed: 1, replayed: 7 })
})
