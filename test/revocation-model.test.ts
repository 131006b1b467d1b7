// For a long run: MODEL_RUNS=200 npx vitest run test/revocation-model.test.ts
import { expect, test } from 'vitest'
import { KNOWN_RUNS, randomSteps, runModel } from './support/revocation-model.js'

const { SEED = 1, MODEL_RUNS = 3 } = process.env
const seeds = Array.from({ length: Number(MODEL_RUNS) }, (_, index) => Number(SEED) + index)
const runs = [...Object.entries(KNOWN_RUNS), ...seeds.map((seed) => [`seed ${seed}`, randomSteps(seed)])]

test.each(runs)('revocations are final and budgets hold: %s', { timeout: 300_000 }, async (_, steps) => {
  expect((await runModel(steps)).tokens.length).toBeGreaterThan(1)
})
