import fc from 'fast-check'
import { expect, test } from 'vitest'
import { revokeClaims } from '../../packages/guard/revocation/claims.js'
import {
  AGENT,
  browsing,
  calling,
  doorsFor,
  finishing,
  inProject,
  isList,
  loading,
  pageRule,
  remembering,
  world,
} from './doors.js'

const TOOL_RULES = ['a', 'b', '*'].map((name) => `execute tool:mcp__s__${name}`)
const DATA_RULES = [
  ...['own', AGENT, 'x', '*'].map((name) => `write memory:${name}`),
  ...['assigned', 'T-2', '*'].map((name) => `write tasks:${name}`),
  ...['**', 'src/**', 'src/a.ts', '**/.env'].map((name) => `read file:${name}`),
  ...['**', 'a', 'b/*'].map(pageRule),
]
/** The service is asked about the access alone, so the tools that carry one are never denied. */
const CARRIERS = ['remember', 'finish', 'load', 'browse'].map((name) => `execute tool:mcp__s__${name}`)
const some = (rules, maxLength) => fc.subarray(rules, { maxLength })
const denies = some([...TOOL_RULES.slice(0, 2), ...DATA_RULES], 2)

const scenarios = fc.record({
  allow: fc.subarray([...TOOL_RULES, ...DATA_RULES], { minLength: 5 }),
  taskDeny: denies,
  lateDeny: denies,
  lateRoleDeny: denies,
  exclusive: fc.option(fc.subarray([...TOOL_RULES.slice(0, 2), 'write memory:x'], { minLength: 2 }), { freq: 2 }),
  revoked: some([TOOL_RULES[0], 'write memory:x', 'read file:src/**', pageRule('a')], 1),
})

const accessesIn = (w) => [
  ...['a', 'b'].map(calling),
  ...[AGENT, 'x'].map(remembering),
  ...['T-1', 'T-2'].map(finishing),
  ...['src/a.ts', '.env', 'link'].map((name) => loading(inProject(w, name))),
  ...['a', 'b/1'].map((page) => browsing(w, page)),
]

test('whatever is granted, denied later or revoked, the doors allow the same calls', async () => {
  const seen = new Set()
  await fc.assert(
    fc.asyncProperty(scenarios, async ({ allow, taskDeny, lateDeny, lateRoleDeny, exclusive, revoked }) => {
      const role = { allow: [...allow, ...CARRIERS] }
      const w = await world({ policy: { role }, block: { deny: taskDeny } })
      w.link('link', w.write('.env'))
      const opened = []
      for (const access of accessesIn(w)) {
        // The console's door is the command's code without a process for each question.
        const doors = doorsFor(access).filter(([door]) => door !== 'CLI')
        for (const [door, open] of doors) opened.push({ access, door, ask: await open(w, access) })
      }
      for (const claim of revoked.filter((rule) => allow.includes(rule)))
        await revokeClaims(w.workspace, AGENT, [claim])
      w.edit({ deny: lateDeny, role: { ...role, deny: lateRoleDeny }, exclusive: exclusive ? [exclusive] : undefined })
      let atHook
      for (const { access, door, ask } of opened) {
        const code = await ask()
        if (door === 'hook') atHook = code
        seen.add(code)
        const isCarrier = access.scope !== 'execute'
        const expected = isList(door) ? isCarrier || atHook === 'allowed' : atHook === 'allowed'
        expect(code === 'allowed' || code === 'listed', `${door}: ${access.resource}: ${code}`).toBe(expected)
      }
    }),
    { numRuns: 12 },
  )
  expect([...seen]).toEqual(expect.arrayContaining(['allowed', 'not_granted', 'denied_by_rule', 'hidden']))
})
