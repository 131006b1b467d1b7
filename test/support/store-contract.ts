// What the service needs of a store. SQLite and PostgreSQL both run it.
import { expect, test } from 'vitest'
import { sha256Hex } from '../../packages/core/bytes.js'
import { generateKey } from '../../packages/core/index.js'

const NOW = Math.floor(Date.now() / 1000)
const link = (name, expires = NOW + 600) => ({ kind: 'link', target: sha256Hex(String(name)), expires })
const charge = (account, limit) => ({ kind: 'budget', account, limit, expires: NOW + 600, agent: 'a' })
const times = (count, run) => Promise.all(Array.from({ length: count }, async (_, index) => run(index)))

export function storeContract(open) {
  const adder = (store) => async (entry, quotas) => store.add({ entry, signer: 'someone' }, quotas ?? [])

  test('entries of each kind come back as they went in', async () => {
    const store = await open()
    const claim = { ...link('a'), kind: 'claim', claim: `write file:/it's/größe/${'語'.repeat(1000)}` }
    const entries = [
      link('a'),
      claim,
      { ...claim, claim: 'scope:read' },
      { kind: 'key', target: generateKey().publicKey },
    ]
    for (const entry of entries) expect(await adder(store)(entry)).toBe(true)
    expect(await store.entries(0, 4, NOW, 9)).toEqual(
      entries.map((entry, index) => ({ ...entry, sequence: index + 1 })),
    )
    expect(await store.lookUp([link('a').target, link('b').target])).toHaveLength(3)
  })

  test('the sequence has no gap, through races, repeats and refusals', async () => {
    const store = await open()
    const add = adder(store)
    const results = await times(60, (index) => add(link(index % 30), [charge('quota', 20)]).catch(({ code }) => code))
    expect(results.filter((result) => result === true)).toHaveLength(20)
    expect(results.filter((result) => result === 'budget_spent')).toHaveLength(20)
    await add(link('last'))
    expect((await store.head()).latest).toBe(21)
    const sequences = (await store.entries(0, 99, NOW, 99)).map(({ sequence }) => sequence)
    expect(sequences).toEqual(Array.from({ length: 21 }, (_, index) => index + 1))
  })

  test('a range keeps to its bounds, and leaves out what has expired', async () => {
    const store = await open()
    for (let index = 1; index <= 6; index++) await adder(store)(link(index, index === 3 ? NOW : NOW + 1))
    const range = async (...bounds) => (await store.entries(...bounds)).map(({ sequence }) => sequence)
    expect([await range(1, 5, NOW, 9), await range(1, 5, NOW - 1, 2)]).toEqual([
      [2, 4, 5],
      [2, 3],
    ])
  })
}
