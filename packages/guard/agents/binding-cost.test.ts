import { expect, test, vi } from 'vitest'
import { project } from '../../../test/support/project.js'

const policy = { main: 'lead', roles: { lead: { delegates: ['coder'] }, coder: { allow: ['read file:**'] } } }

/** How many agents' records are parsed while this many sub-agents start together, with no side files. */
async function recordsParsed(count) {
  const { requestSpawn, start, reads } = project({ policy })
  for (let n = 0; n < count; n++) await requestSpawn({}, 'coder')
  const parse = vi.spyOn(JSON, 'parse')
  for (let n = 0; n < count; n++) expect(await reads(await start(`a${n}`, 'coder'), 'a')).toBe('allowed')
  const { length } = parse.mock.calls.filter(([text]) => String(text).includes('"upperSeed"'))
  parse.mockRestore()
  return length
}

test("binding a sub-agent does not read every sibling's record", async () => {
  const [few, many] = [await recordsParsed(4), await recordsParsed(40)]
  expect(few).toBeGreaterThan(0)
  expect(many).toBeLessThanOrEqual(11 * few)
})
