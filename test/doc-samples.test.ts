import { expect, test } from 'vitest'
import { runSample, samplePrograms } from './support/doc-samples.js'

const programs = samplePrograms().filter(({ isEndToEnd }) => !isEndToEnd)

test.each(programs)('the samples of $name run', async (program) => {
  expect(await runSample(program)).toBe('ran')
})

test('a sample that fails is noticed', async () => {
  expect(programs.length).toBeGreaterThan(2)
  expect(await runSample({ code: "import { missing } from 'capchain'\nmissing()" })).toContain('missing')
})
