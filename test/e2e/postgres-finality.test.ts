import pg from 'pg'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { finalityContract } from '../support/finality-contract.js'
import { project } from '../support/project.js'
import { randomSteps, runModel } from '../support/revocation-model.js'
import { family, service } from '../support/service.js'
import { startPostgres } from './support/postgres.js'

let postgres: Awaited<ReturnType<typeof startPostgres>>
beforeAll(async () => {
  postgres = await startPostgres()
})
afterAll(() => postgres.remove())

finalityContract(() => postgres.newDatabase())

const { SEED = 101, MODEL_RUNS = 1 } = process.env
const seeds = Array.from({ length: Number(MODEL_RUNS) }, (_, index) => Number(SEED) + index)

test.each(seeds)('the model holds: seed %d', { timeout: 300_000 }, async (seed) => {
  const { tokens } = await runModel(randomSteps(seed), await postgres.newDatabase())
  expect(tokens.length).toBeGreaterThan(1)
})

test('a database of version 1 keeps its log, revocations and budgets, even if the clock is then ahead', async () => {
  const [{ lead, coder, child, trust }, home, database] = [await family(), project(), await postgres.newDatabase()]
  const [limited, log] = [await child(lead, 'limited', { maxUses: 1 }), 'ab'.repeat(16)]
  const client = new pg.Client(database)
  await client.connect()
  await client.query(`
    CREATE TABLE capchain_log (version integer NOT NULL, log text NOT NULL, publisher text NOT NULL, latest bigint NOT NULL);
    CREATE TABLE capchain_revocations (sequence bigint PRIMARY KEY, kind text NOT NULL, target text NOT NULL, claim text, expires bigint);
    CREATE TABLE capchain_accounts (account text PRIMARY KEY, used bigint NOT NULL, expires bigint NOT NULL);
    INSERT INTO capchain_log VALUES (1, '${log}', '${home.workspace.keyring.current('publisher').key}', 1);
    INSERT INTO capchain_revocations VALUES (1, 'link', '${coder.id}', NULL, ${coder.chain.expires});
    INSERT INTO capchain_accounts VALUES ('${limited.id}', 1, ${limited.chain.expires})`)
  await client.end()
  home.advance(400 * 86_400)
  await (await service({ trust, database }, home)).close()
  home.advance(-400 * 86_400)
  const api = await service({ trust, database }, home)
  expect(await api.pages()).toMatchObject([{ log, latest: 1, entries: [{ target: coder.id }] }])
  expect(await Promise.all([coder, limited, lead].map(api.authorize))).toEqual(['revoked', 'budget_spent', 'allowed'])
})
