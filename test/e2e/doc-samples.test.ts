import { expect, test } from 'vitest'
import { runSample, samplePrograms } from '../support/doc-samples.js'

test.each(samplePrograms().filter(({ isEndToEnd }) => isEndToEnd))('the sample at $name runs', async (program) => {
  expect(await runSample(program)).toBe('ran')
})
