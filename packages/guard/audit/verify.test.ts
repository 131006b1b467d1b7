import fs from 'node:fs'
import { gunzipSync, gzipSync } from 'node:zlib'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { exportLines, fill } from '../../../test/support/audit.js'
import { project } from '../../../test/support/project.js'
import { bodyOf, hashOf, lineOf } from '../../store/audit-line.js'
import { ownJwks, rotateKey } from '../keys/keys.js'
import { readTrustJwks } from '../workspace/trust-file.js'
import { archiveOldest, tidyAudit } from './archive.js'
import { closingCheckpoint } from './export.js'
import { AuditTrust } from './trust.js'
import { verifyExportedAudit, verifyStoredAudit } from './verify.js'

async function filled(count = 35, audit = {}) {
  const made = project({ policy: { audit: { checkpoint_every: 10, ...audit } } })
  const { workspace } = made
  const policy = await workspace.policy()
  fill(workspace, count)
  const outside = async (lines, options) =>
    verifyExportedAudit(lines, AuditTrust.of(await ownJwks(workspace, policy)), options)
  return {
    ...made,
    policy,
    db: workspace.store.db,
    outside,
    verify: (options) => verifyStoredAudit(workspace, options),
  }
}

/** As one who can write the store would: changes an entry and computes the hashes afresh up to `until`. */
function rewrite(db, from, until) {
  let previous
  for (const row of db.all('SELECT * FROM audit WHERE sequence BETWEEN ? AND ?', from, until)) {
    const record = JSON.parse(bodyOf(row.entry))
    const body = JSON.stringify(previous ? { ...record, previous } : { ...record, decision: 'deny' })
    previous = hashOf(body)
    db.run('UPDATE audit SET entry = ? WHERE sequence = ?', lineOf(body, previous), row.sequence)
  }
}

describe('the stored log', () => {
  test('is signed at its first entry and at each interval', async () => {
    expect((await filled()).verify()).toMatchObject({ intact: true, entries: 35, checkpoints: 4, signedUntil: 30 })
    expect((await filled(0)).verify()).toMatchObject({ intact: true, entries: 0 })
  })

  test('follows a changed interval, in either direction', async () => {
    const { workspace, setPolicy, verify } = await filled()
    for (const checkpoint_every of [1000, 3]) {
      setPolicy({ audit: { checkpoint_every } })
      await workspace.policy()
      fill(workspace, 20)
    }
    expect(verify()).toMatchObject({ intact: true, signedUntil: 75, checkpoints: 12 })
  })

  test.each([
    ['changed', 17, "UPDATE audit SET entry = replace(entry, 'allow', 'deny') WHERE sequence IN (17, 22)"],
    ['changed', 35, "UPDATE audit SET entry = json_set(entry, '$.lineage', json('[]')) WHERE sequence = 35"],
    ['changed', 5, "UPDATE audit SET entry = json_set(entry, '$.extra', 1) WHERE sequence = 5"],
    ['changed', 5, "UPDATE audit SET entry = 'null' WHERE sequence = 5"],
    ['changed', 20, `UPDATE audit_checkpoints SET checkpoint = checkpoint || ',"agent":"x"' WHERE sequence = 20`],
    ['changed', 11, "UPDATE audit_checkpoints SET checkpoint = json_set(checkpoint, '$.next', 99) WHERE sequence = 20"],
    ['dropped', 1, 'DELETE FROM audit WHERE sequence < 4'],
    ['dropped', 12, 'DELETE FROM audit WHERE sequence = 12'],
    ['reordered', 12, 'UPDATE audit SET sequence = 99 WHERE sequence = 12'],
    ['reordered', 35, 'UPDATE audit SET sequence = 36 WHERE sequence = 35'],
    ['cut', 33, 'DELETE FROM audit WHERE sequence > 32'],
    ['cut', 1, 'DELETE FROM audit'],
    ['unsigned', 1, 'DELETE FROM audit_checkpoints'],
    ['unsigned', 21, 'DELETE FROM audit_checkpoints WHERE sequence = 30'],
  ])('is found %s at entry %i after %s', async (kind, sequence, sql) => {
    const { db, verify } = await filled()
    db.exec(sql)
    expect(verify()).toMatchObject({ intact: false, fault: { kind, sequence } })
  })

  test('shows a change whose hashes were computed afresh', async () => {
    const [one, all] = [await filled(), await filled()]
    rewrite(one.db, 14, 14)
    expect(one.verify().fault).toMatchObject({ kind: 'changed', sequence: 14 })
    rewrite(all.db, 14, 35)
    expect(all.verify().fault.reason).toContain('in entries 11 to 20')
  })

  test('shows an index that hides an entry from search', async () => {
    const { db, verify } = await filled()
    const { rootpage } = db.get("SELECT rootpage FROM sqlite_schema WHERE name = 'audit_by_lineage'")
    const { page_size } = db.get('PRAGMA page_size')
    db.exec('PRAGMA wal_checkpoint(TRUNCATE)')
    const bytes = fs.readFileSync(db.file)
    bytes.write('agent-9', bytes.indexOf('agent-1', (rootpage - 1) * page_size))
    fs.writeFileSync(db.file, bytes)
    db.exec('PRAGMA shrink_memory')
    expect(verify().fault.reason).toContain('index')
  })

  test('keeps the gap of a cut tail when more is recorded', async () => {
    const { db, workspace, verify } = await filled()
    db.exec('DELETE FROM audit WHERE sequence > 32')
    expect(fill(workspace, 1)[0]).toMatch(/:36$/)
    expect(verify().fault).toMatchObject({ kind: 'dropped', sequence: 33 })
  })

  test('needs a kept checkpoint to show a tail that was cut with care, or grown again', async () => {
    const { db, workspace, verify } = await filled()
    const kept = [await closingCheckpoint(workspace)]
    expect(verify({ kept }).intact).toBe(true)
    db.exec('DELETE FROM audit WHERE sequence > 25; DELETE FROM audit_checkpoints WHERE sequence > 25')
    db.exec("UPDATE sqlite_sequence SET seq = 25 WHERE name = 'audit'")
    expect(verify().intact).toBe(true)
    expect(verify({ kept }).fault).toMatchObject({ kind: 'cut', sequence: 26 })
    fill(workspace, 20)
    expect(verify({ kept }).fault.kind).toBe('changed')
    expect(() => verify({ kept: [{ ...kept[0], sequence: 20 }] })).toThrow('wrong signature')
  })
})

describe('an export', () => {
  test('names the first line that was changed, dropped, swapped or cut', async () => {
    const { workspace, outside } = await filled()
    const lines = await exportLines(workspace)
    expect(await outside(lines)).toMatchObject({ intact: true, entries: 35, signedUntil: 35 })
    const property = fc.asyncProperty(fc.nat(33), fc.nat(200), async (at, column) => {
      const line = lines[at]
      const changed = line.slice(0, column) + (line[column] === '7' ? '8' : '7') + line.slice(column + 1)
      const tampered = {
        changed: lines.with(at, changed),
        dropped: lines.toSpliced(at, 1),
        reordered: lines.toSpliced(at, 2, lines[at + 1], line),
        cut: lines.slice(0, at),
      }
      for (const [kind, each] of Object.entries(tampered)) {
        expect((await outside(each)).fault).toMatchObject({ kind, sequence: at + 1 })
      }
    })
    await fc.assert(property, { numRuns: 60 })
  })

  test('passes the check that the docs give for other languages', async () => {
    const { workspace } = await filled()
    const [, sample] = /```js\n(.*?)```/s.exec(
      fs.readFileSync(new URL('../../../docs/audit.md', import.meta.url), 'utf8'),
    )
    const { checkLine } = await import(`data:text/javascript,${encodeURIComponent(sample)}`)
    const { key } = workspace.keyring.current('audit')
    const last = (await exportLines(workspace)).reduce((before, line) => checkLine(line, before, key), '0'.repeat(64))
    expect(last).toBe(workspace.store.audit.head().hash)
  })

  test("fails under another's keys, and carries the store's faults", async () => {
    const [ours, theirs] = [await filled(), await filled()]
    expect((await theirs.outside(await exportLines(ours.workspace))).fault.kind).toBe('unsigned')
    ours.db.exec('DELETE FROM audit WHERE sequence > 32')
    expect((await ours.outside(await exportLines(ours.workspace))).fault).toMatchObject({ kind: 'cut', sequence: 33 })
  })

  test('may start later, if the verifier is told so', async () => {
    const { workspace, outside } = await filled()
    const lines = await exportLines(workspace, { filter: { after: 12 } })
    expect((await outside(lines)).fault.suggestion).toContain('--after 12')
    expect(await outside(lines, { after: 12 })).toMatchObject({ intact: true, entries: 23 })
  })
})

describe('archives', () => {
  test('are verified with the store, and named when changed or missing', async () => {
    const { workspace, verify, outside, db } = await filled()
    const { file } = archiveOldest(workspace, workspace.clock())
    fill(workspace, 20)
    expect(verify()).toMatchObject({ intact: true, entries: 55 })
    expect((await outside(await exportLines(workspace))).entries).toBe(55)
    const good = fs.readFileSync(file)
    fs.writeFileSync(file, gzipSync(String(gunzipSync(good)).replace('/srv/7.ts', '/srv/x.ts')))
    expect(verify().fault).toMatchObject({ kind: 'changed', sequence: 7 })
    fs.rmSync(file)
    expect(verify().fault).toMatchObject({ kind: 'dropped', sequence: 1 })
    expect(verify({ after: 34 })).toMatchObject({ intact: true, entries: 21 })
    fs.writeFileSync(file, good)
    db.exec("UPDATE audit_archives SET summary = replace(summary, 'agent-1', 'other')")
    expect(verify().fault.reason).toContain('not as it is listed')
  })

  test('keep the store from growing over a year', async () => {
    const { workspace, policy, advance, db, verify } = await filled(0, { checkpoint_every: 100 })
    const sizes = []
    for (let week = 0; week < 52; week++) {
      await tidyAudit(workspace, policy)
      fill(workspace, 200)
      advance(7 * 86_400)
      sizes.push(db.get('PRAGMA page_count').page_count)
    }
    expect(sizes[51]).toBeLessThan(sizes[15] * 1.1)
    expect(verify()).toMatchObject({ intact: true, entries: 10_400 })
  })
})

describe('across a rotation of the audit key', () => {
  test('the log and older exports still verify, long after the overlap', async () => {
    const { workspace, advance, verify, outside } = await filled()
    const older = await exportLines(workspace)
    await rotateKey(workspace, 'audit')
    advance(400 * 86_400)
    fill(workspace, 10)
    expect(verify()).toMatchObject({ intact: true, signedUntil: 40 })
    expect((await outside(older)).intact).toBe(true)
  })

  test('a compromised key vouches for nothing, and its successor for all', async () => {
    const { workspace, verify } = await filled()
    const older = await exportLines(workspace)
    await rotateKey(workspace, 'audit', { compromised: true })
    const trust = AuditTrust.of(readTrustJwks(workspace.location))
    expect(verify()).toMatchObject({ intact: true, signedUntil: 37 })
    expect((await verifyExportedAudit(older, trust)).fault).toMatchObject({ kind: 'unsigned', sequence: 1 })
    expect((await verifyExportedAudit(await exportLines(workspace), trust)).intact).toBe(true)
  })
})

test('ML-DSA signs in the upkeep and not in a call, and cannot be stripped from an export', async () => {
  const { workspace, policy, verify, outside } = await filled(35, { post_quantum: true })
  expect(verify().postQuantumUntil).toBe(0)
  await tidyAudit(workspace, policy)
  fill(workspace, 10)
  expect(verify()).toMatchObject({ intact: true, postQuantumUntil: 35 })
  const lines = await exportLines(workspace)
  expect(await outside(lines)).toMatchObject({ intact: true, postQuantumUntil: 45 })
  const ending = (mlDsa) => lines.with(-1, lines.at(-1).replace(/,"mlDsa":"[^"]*"/, mlDsa))
  expect((await outside(ending(''))).fault.reason).toContain('ML-DSA')
  expect((await outside(ending(/,"mlDsa":"[^"]*"/.exec(lines[34])[0]))).fault.kind).toBe('changed')
})
