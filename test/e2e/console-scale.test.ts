import { expect, test } from 'vitest'
import { grant } from '../../packages/guard/agents/grant.js'
import { signHead } from '../../packages/guard/workspace/audit-record.js'
import { hashOf, lineOf } from '../../packages/store/audit-line.js'
import { project } from '../support/project.js'
import { countOf, openConsole, textOf } from './console-browser.js'

const [TEAMS, MEMBERS, ENTRIES] = [40, 49, 1_000_000]
const PATIENCE = { timeout: 900_000, interval: 200 }

/** A sound log, written without the masking and signing that each real entry pays for. */
function growLog(workspace, policy) {
  const { db, audit } = workspace.store
  signHead(workspace, audit.head(), { audit: { ...policy.audit, checkpointEvery: ENTRIES } })
  let { sequence, hash } = audit.head()
  const needle = sequence + 1
  while (++sequence <= ENTRIES) {
    const agent = `coder-${Math.floor(sequence / 1000) % TEAMS}-0`
    const body = JSON.stringify({
      ...{ version: 1, sequence, key: `auth:0:${sequence}`, time: Date.now() - ENTRIES + sequence, event: 'decision' },
      ...{ decision: sequence % 9 ? 'allow' : 'deny', reason: 'Because', agent, lineage: [agent], action: 'read' },
      ...{ resource: sequence === needle ? 'file:needle.ts' : `file:${sequence}.ts`, previous: hash },
    })
    hash = hashOf(body)
    db.run('INSERT INTO audit VALUES (?, ?)', sequence, lineOf(body, hash))
  }
  signHead(workspace, audit.head(), policy)
}

test('2,000 agents and a million entries are drawn, searched and verified a little at a time', PATIENCE, async () => {
  const roles = { lead: { ttl: '2h', delegates: ['coder'] }, coder: { ttl: '2h', allow: ['read file:**'] } }
  const p = project({ policy: { main: 'lead', roles } })
  const { workspace } = p
  workspace.store.db.exec('PRAGMA cache_size = -200000')
  for (let team = 0; team < TEAMS; team++) {
    const from = `lead-${team}`
    await grant(workspace, { agent: from, role: 'lead', isNew: true })
    for (let member = 0; member < MEMBERS; member++) {
      await grant(workspace, { agent: `coder-${team}-${member}`, from, role: 'coder', isNew: true })
    }
  }
  const policy = await workspace.policy()
  workspace.store.db.transaction(() => growLog(workspace, policy))

  const { page, go, panel } = await openConsole(p)
  await textOf(page.locator('main')).toContain('2,000 agents')
  expect(await page.getByRole('treeitem').count()).toBeLessThan(60)
  await page.getByRole('tree').press('End')
  await textOf(panel).toContain('CAN DO')
  await textOf(page.getByRole('treeitem', { selected: true })).toMatch(/^coder-\d+-\d+/)

  await go('Decisions')
  const newest = page.getByRole('option', { name: `file:${ENTRIES}.ts` })
  await countOf(newest).toBe(1)
  expect(await page.getByRole('option').count()).toBeLessThan(60)
  // The server goes on answering while the log is verified.
  await countOf(page.getByRole('progressbar')).toBe(1)
  await newest.click()
  await textOf(panel).toContain(`auth:0:${ENTRIES}`)
  await textOf(page.locator('footer')).toContain('Checking the log')

  async function oldestLoaded() {
    await page.getByRole('listbox').press('End')
    return Number(/file:(\d+)/.exec(await page.getByRole('option', { selected: true }).innerText())?.[1])
  }
  await expect.poll(oldestLoaded, PATIENCE).toBeLessThan(ENTRIES - 1000)
  expect(await page.getByRole('option').count()).toBeLessThan(60)
  await page.getByLabel('Search').fill('needle')
  await expect.poll(() => page.getByRole('option').allInnerTexts(), PATIENCE).toEqual([expect.stringMatching('needle')])
  await expect.poll(() => page.locator('footer').innerText(), PATIENCE).toMatch(/Log intact\s+1,000,\d{3} entries/)
})
