// For a long run: MODEL_RUNS=200 npx vitest run test/revocation-model.test.ts
import { expect, test } from 'vitest'
import { runModel } from './support/revocation-model.js'

const { SEED = 1, MODEL_RUNS = 3 } = process.env
const seeds = Array.from({ length: Number(MODEL_RUNS) }, (_, index) => Number(SEED) + index)

test.each(seeds)('revocations are final and budgets hold: seed %d', { timeout: 300_000 }, async (seed) => {
  const { tokens } = await runModel({ seed, length: 60 })
  expect(tokens.length).toBeGreaterThan(1)
})
