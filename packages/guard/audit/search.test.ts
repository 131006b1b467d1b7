import fc from 'fast-check'
import { expect, test } from 'vitest'
import { exportText, fill } from '../../../test/support/audit.js'
import { project } from '../../../test/support/project.js'
import { parseRule } from '../../core/rules/rule-text.js'
import { auditRecord, scanAudit, searchAudit } from '../../store/audit-search.js'
import { grant } from '../agents/grant.js'
import { holdersOf } from '../agents/tokens.js'
import { revoke } from '../revocation/revoke.js'
import { decide } from '../sdk/check.js'
import { archiveOldest } from './archive.js'

test('filters and pages give what a plain filter would, in the store and in archives', () => {
  const { workspace, advance } = project()
  const { db } = workspace.store
  const names = ['a', 'ab', 'é"\\', '%']
  const entryAt = (n) => ({ agent: names[n % 4], task: names[n % 3], decision: n % 7 ? 'allow' : 'deny' })
  for (let part = 0; part < 3; part++) {
    advance(60)
    fill(workspace, 300, entryAt)
    if (part < 2) archiveOldest(workspace, workspace.clock())
  }
  const all = [...scanAudit(db)]
  expect(all.map(({ sequence }) => sequence)).toEqual(Array.from({ length: 900 }, (_, n) => n + 1))
  expect(auditRecord(db, all[3].key)).toEqual(all[3])
  expect(auditRecord(db, 'auth:1:4')).toBeUndefined()
  const [name, time] = [fc.constantFrom(...names), fc.nat(899).map((n) => all[n].time)]
  const parts = { agent: name, task: name, decision: fc.constant('deny'), since: time, until: time, after: fc.nat(900) }
  const property = fc.property(fc.record(parts, { requiredKeys: [] }), (filter) => {
    const { since = 0, until = Number.POSITIVE_INFINITY, after = 0, ...fields } = filter
    const wanted = all
      .filter((each) => each.time >= since && each.time <= until && each.sequence > after)
      .filter((each) => Object.entries(fields).every(([field, value]) => each[field] === value))
      .map(({ key }) => key)
    const paged = []
    for (let page = searchAudit(db, filter, 260); page.length > 0; ) {
      paged.push(...page.map(({ key }) => key))
      page = searchAudit(db, { ...filter, before: page.at(-1).sequence }, 260)
    }
    expect(paged.reverse()).toEqual(wanted)
    expect([...scanAudit(db, filter)].map(({ key }) => key)).toEqual(wanted)
  })
  fc.assert(property, { numRuns: 60 })
  expect(searchAudit(db, { pattern: 'file:*/17.ts' })).toHaveLength(3)
  expect(searchAudit(db, { pattern: 'grant:*' })).toEqual([])
})

test('a scan meets each entry once while the log is archived under it', () => {
  const { workspace } = project()
  const keys = fill(workspace, 700)
  const met = []
  for (const { key } of scanAudit(workspace.store.db)) {
    if (met.push(key) === 10) archiveOldest(workspace, workspace.clock())
  }
  expect(met).toEqual(keys)
})

test('an agent, a token and a key each find their subtree, offline delegates and revoked agents too', async () => {
  const { workspace } = project({ policy: {} })
  const allow = [parseRule('read memory:*')]
  const { chain } = await grant(workspace, { agent: 'lead', allow })
  await grant(workspace, { agent: 'coder', from: 'lead', allow })
  await grant(workspace, { agent: 'stranger', allow })
  const offline = await (await holdersOf(workspace, 'coder'))[0].delegate({
    agent: 'offline',
    allow: ['read memory:a'],
  })
  for (const caller of [{ agent: 'lead' }, { agent: 'stranger' }, { proof: offline.credential }]) {
    await decide(workspace, { caller, needs: [] })
  }
  revoke(workspace, { agent: 'coder' })
  await decide(workspace, { caller: { agent: 'coder' }, needs: [] })
  const found = (filter) =>
    [...scanAudit(workspace.store.db, { event: 'decision', ...filter })].map(({ agent }) => agent)
  expect(found({ agent: 'lead' })).toEqual(['lead', 'offline', 'coder'])
  expect(found({ agent: 'lead', exact: true })).toEqual(['lead'])
  expect(found({ token: chain.leaf.id.slice(0, 12), decision: 'allow' })).toEqual(['lead', 'offline'])
  expect(found({ key: chain.leaf.holder, decision: 'allow' })).toEqual(['lead', 'offline'])
  expect(found({ key: chain.root.signer, decision: 'allow' })).toEqual(['lead', 'stranger', 'offline'])
})

test.each([
  ['=1+1', "'=1+1"],
  ['-2', "'-2"],
  ['@SUM(A1)', "'@SUM(A1)"],
  [' +1', "' +1"],
  ['\t=1', `"'\t'=1"`],
  ['a;=1', `"a;'=1"`],
  ['say "a", b\nc', '"say ""a"", b\nc"'],
])('CSV keeps %j as text', async (reason, cell) => {
  const { workspace } = project()
  fill(workspace, 1, () => ({ reason }))
  expect(await exportText(workspace, { format: 'csv' })).toContain(`,file:/srv/1.ts,${cell},`)
})

test('a pattern also matches a rule and the start of a link, and can ignore case', () => {
  const { workspace } = project()
  const link = 'ab'.repeat(32)
  const [key] = fill(workspace, 2, (index) => (index === 0 ? { tool: 'Bash', rule: 'read file:É/**', link } : {}))
  const keys = (filter) => searchAudit(workspace.store.db, filter).map((record) => record.key)
  expect(keys({ pattern: 'bash' })).toEqual([])
  for (const pattern of ['bash', 'READ file:é/**', link.slice(0, 12)]) {
    expect(keys({ pattern, ignoreCase: true })).toEqual([key])
  }
})
