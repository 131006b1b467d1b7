// The page against the guard, in states where the two could disagree. The console runs by the project's clock.
import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { tidyAudit } from '../../packages/guard/audit/archive.js'
import { revoke } from '../../packages/guard/revocation/revoke.js'
import { follow } from '../../packages/guard/revocation/sync.js'
import { fill } from '../support/audit.js'
import { project } from '../support/project.js'
import { service } from '../support/service.js'
import { countOf, serveConsole, textOf } from './console-browser.js'

const policy = {
  main: 'lead',
  deny: ['read file:**/.env'],
  roles: {
    lead: { allow: ['read file:**', 'execute cmd:*', 'execute tool:*'], delegates: ['coder'] },
    coder: { allow: ['read file:**', 'write file:src/**'], delegates: ['coder'], ttl: '10m' },
  },
  tools: { swarm_init: { requires: ['scope:admin', 'capability:swarm_create'] } },
  requests: { rules: [{ allow: ['write file:out/**'], approval: true }, { allow: ['write file:notes/**'] }] },
}

const rowsOf = (page, name) => page.getByRole('option', { name })
const agentsOf = (page, name) => page.getByRole('treeitem', { name })

test('a refusal shows its cause and its next step, and the step can be taken', async () => {
  const p = project({ policy })
  const mid = await p.spawn({}, 'mid', 'coder', { deny: ['write file:src/pay/**'] })
  const leaf = await p.spawn(mid, 'leaf', 'coder')
  const poor = await p.spawn(await p.spawn({}, 'purse', 'coder', { max_uses: 1 }), 'poor', 'coder')
  const codes = [await p.writes(mid, 'src/pay/a.ts'), await p.reads(mid, '.env'), await p.call(leaf, 'swarm_init', {})]
  expect([...codes, await p.reads(poor, 'a')]).toEqual([
    'denied_by_rule',
    'denied_by_rule',
    'not_granted',
    'budget_spent',
  ])
  const { page, go, press, panel } = await serveConsole(p)
  await go('Decisions')
  await rowsOf(page, /Refused.*\.env/).click()
  await textOf(panel).toMatch(/Denied by\s+The policy.*NEXT STEP.*Do the task without this/s)
  await press('Add to the policy')
  await textOf(panel).toContain('Added to the policy')
  expect(await p.reads(mid, '.env')).toBe('allowed')
  await rowsOf(page, /Refused.*poor/).click()
  await textOf(panel).toMatch(/coder \(purse\)\s+decided here/)
  await rowsOf(page, /Refused.*src\/pay/).click()
  await textOf(panel).toMatch(/Denied by\s+A task's.*came with the task/s)
  await press('Would this be allowed?')
  await press('Check')
  await textOf(panel).toMatch(/Would be refused.*write file:src\/pay\/a\.ts is denied/s)

  await rowsOf(page, /Refused.*swarm_init/).click()
  await textOf(panel).toMatch(/Missing\s+scope:admin\s+capability:swarm_create/)
  await press('Allow for this agent')
  await textOf(panel).toContain('The agent can try again')
  expect(await p.call(leaf, 'swarm_init', {})).toBe('allowed')
  expect(await page.evaluate(() => document.activeElement.role)).toBe('listbox')

  revoke(p.workspace, { agent: 'mid' }, 'It went astray')
  expect(await p.reads(leaf, 'a')).toBe('revoked')
  await rowsOf(page, /Refused.*Read.*leaf/).click()
  await textOf(panel).toMatch(/mid was revoked.*It went astray.*coder \(mid\)\s+decided here/s)
})

test('a trial answers the question that is shown', async () => {
  const p = project({ policy })
  await p.spawn({}, 'c1', 'coder')
  const { page, go, press, panel } = await serveConsole(p)
  await go('Decisions')
  await press('Would this be allowed?')
  async function tryAs(agent, tool, file_path) {
    await page.getByLabel('As agent').fill(agent)
    await page.getByLabel('Tool', { exact: true }).fill(tool)
    await page.getByLabel('Input, as JSON').fill(JSON.stringify({ file_path }))
    await press('Check')
  }
  await tryAs('main', 'Read ', '.env')
  await textOf(panel).toContain('Would be refused')
  await tryAs('c1', 'Write', 'notes/a.md')
  await textOf(panel).toContain('Would be allowed, with a grant on the spot')
  await tryAs('c1', 'Write', 'out/a.md')
  await textOf(panel).toContain('Would wait for approval')
  await textOf(page.getByRole('navigation')).not.toMatch(/\d/)
  expect(p.workspace.store.grants.unexpired('c1', 0)).toHaveLength(1)
  await tryAs(' ', 'Read', 'a')
  await textOf(panel.getByRole('alert')).toBe('The agent is empty')

  const held = new Promise((resolve) => page.route('**/api/ask', resolve, { times: 1 }))
  await tryAs('c1', 'Write', 'src/a.ts')
  await page.getByLabel('As agent').fill('main')
  await press('Check')
  await textOf(panel).toContain('Would be refused')
  await Promise.all([page.waitForResponse('**/api/ask'), (await held).continue()])
  await page.waitForResponse('**/api/pulse')
  await textOf(panel).toContain('Would be refused')
})

test('an agent shows what is left to it, and looking at it changes nothing', async () => {
  const p = project({ policy })
  const mid = await p.spawn({}, 'mid', 'coder', { only: ['write file:src/**/*.ts'], max_uses: 6 })
  const leaf = await p.spawn(mid, 'leaf', 'coder', { only: ['write file:src/cart/**'], max_uses: 100 })
  await p.reads(await p.spawn({}, 'brief', 'coder', { ttl: '30m' }), 'a')
  await p.reads(await p.spawn({}, 'idle', 'coder'), 'a')
  await p.run(['claims', 'revoke', '--agent', 'mid', '--claim', 'scope:write', '--resource', 'file:src/cart/pay/**'])
  const { page, panel } = await serveConsole(p)
  await agentsOf(page, 'leaf').click()
  await textOf(panel).toMatch(
    /src\/cart\/\*\*\s+only where it is also\s+write file:\.\/src\/\*\*\/\*\.ts.*revoked\s+write\s+file:\.\/src\/cart\/pay/s,
  )
  for (let call = 0; call < 5; call++) expect(await p.reads(leaf, 'a')).toBe('allowed')
  await textOf(panel).toMatch(/0 of 6 calls left.*CAN DO\s+Nothing/s)
  await textOf(agentsOf(page, 'leaf')).toContain('0 of 6 calls left')

  // No entry is written for these, so only the clock can tell the page.
  p.advance(31 * 60)
  await countOf(agentsOf(page, /brief.*Expired/)).toBe(1)
  const { sequence } = p.workspace.store.audit.head()
  await agentsOf(page, /\(idle\).*Idle/).click()
  await textOf(panel).toMatch(/Idle.*CAN DO.*file:\.\/src\/\*\*/s)
  expect(p.workspace.store.audit.head().sequence).toBe(sequence)
})

test('requests that wait stand apart from settled ones, each in its true state', async () => {
  const p = project({ policy })
  const [coder, brief] = [await p.spawn({}, 'c1', 'coder'), await p.spawn({}, 'brief', 'coder', { ttl: '5m' })]
  for (const who of [coder, brief]) expect(await p.writes(who, 'out/a.txt')).toBe('approval_pending')
  const { page, go, press, panel } = await serveConsole(p)
  await go('Decisions')
  await rowsOf(page, /Refused.*c1/).click()
  await page.getByRole('link', { name: 'Go to the request' }).click()
  await press('Approve')
  await textOf(panel).toContain('Approved.')
  await textOf(page.getByRole('listbox')).toMatch(/^coder \(brief\)\s+Pending[^(]*$/)

  p.advance(16 * 60)
  await textOf(panel).toMatch(/Pending.*An approval lapsed/s)
  await press('Approve')
  await press('Settled (2)')
  await rowsOf(page, /brief.*Abandoned/).click()
  await textOf(panel).toContain('will get nothing')
  expect(await p.writes(coder, 'out/a.txt')).toBe('allowed')

  await go('Hierarchy')
  await agentsOf(page, 'c1').click()
  await textOf(panel).toContain('CAN DO')
  expect(await panel.innerText()).not.toContain('out/a.txt')
})

test('a preview shows only the agents at work that would go, and an undelivered revocation stays in view', async () => {
  const p = project({ policy })
  const { url, publisher, close } = await service({ trust: p.workspace.trust() })
  const [top, dead] = [await p.spawn({}, 'top', 'coder'), await p.spawn({}, 'dead', 'coder', { ttl: '1m' })]
  await p.spawn(top, 'gone', 'coder', { ttl: '1m' })
  for (let index = 0; index < 25; index++) await p.reads(await p.spawn(top, `old${index}`, 'coder', { ttl: '1m' }), 'a')
  await p.reads(await p.spawn(top, 'last', 'coder'), 'a')
  await p.reads(dead, 'a')
  p.advance(61)
  const { page, press, panel } = await serveConsole(p)
  await page.getByLabel('Filter').fill('dead')
  await agentsOf(page, 'dead').click()
  await press('Revoke…')
  await textOf(panel).toMatch(/No agent at work is cut off.*Revoke for good/s)
  await page.keyboard.press('Escape')
  await countOf(page.getByRole('alertdialog')).toBe(0)
  await page.keyboard.press('ArrowUp')
  await textOf(panel).toMatch(/^main/)

  await page.getByLabel('Filter').fill('')
  await agentsOf(page, 'top').click()
  await press('Revoke…')
  await countOf(agentsOf(page, 'Will be cut off')).toBe(2)
  expect(await page.getByRole('treeitem').count()).toBe(3)

  p.advance(-61)
  await follow(p.workspace, { from: url, publisher })
  await close()
  p.advance(61)
  await press('At work')
  await press('Revoke 2 agents')
  await countOf(agentsOf(page, 'top')).toBe(0)
  await textOf(page.locator('body')).toMatch(/revocation of coder \(top\) was not delivered.*2 agents cut off/s)
})

test('the log is searched as it is shown, and its view outlives a reload, Back and lost archives', async () => {
  const p = project({ policy })
  fill(p.workspace, 600)
  p.advance(40 * 86_400)
  await tidyAudit(p.workspace, await p.workspace.policy())
  fs.rmSync(path.join(path.dirname(p.workspace.store.db.file), 'audit'), { recursive: true })
  await p.call({}, 'Bash', { command: 'git status' })
  await p.reads({}, '.env')
  await p.hook({ tool_name: 'Bash', tool_input: { command: '$X' } }, { autoDeny: false })
  p.setPolicy({ ...policy, mode: 'observe' })
  await p.writes({}, 'waived.txt')
  const { page, go, press, panel } = await serveConsole(p)
  await go('Decisions')
  for (const kind of ['Asked', 'Waived', 'Refused']) {
    await press(kind)
    await expect.poll(() => page.getByRole('option').allInnerTexts()).toEqual([expect.stringContaining(kind)])
  }
  await textOf(page.locator('main')).toMatch(/Archives up to entry \d+ are gone.*Oldest entries gone/s)
  await textOf(page.getByRole('option')).toMatch(/[A-Z][a-z]{2} \d+, \d\d:\d\d:\d\d/)
  await page.getByRole('option').click()
  await textOf(panel).toContain('decided here')
  const [, link] = /decided here\s+(\w+)/.exec(await panel.innerText())

  for (const [search, agent] of [
    ['bash', ''],
    ['main', ''],
    ['read file:./**/.env', ''],
    [link, 'main'],
  ]) {
    await press(search === 'bash' ? 'Allowed' : 'Refused')
    await page.getByLabel('Agent and those').fill(agent)
    await Promise.all([
      page.waitForResponse((response) => response.request().postData().includes(search)),
      page.getByLabel('Search').fill(search),
    ])
    await countOf(page.getByRole('option')).toBe(1)
  }
  await page.reload()
  await go('Hierarchy')
  await page.goBack()
  await textOf(page.getByRole('option', { selected: true })).toContain('.env')
  expect(await page.getByLabel('Search').inputValue()).toBe(link)
  await textOf(page.getByRole('button', { pressed: true }).first()).toBe('Refused')
})

test('a lost request is tried again, and a console that does not answer is not called live', async () => {
  const p = project({ policy })
  await p.reads({}, 'a')
  const { page, go } = await serveConsole(p)
  await page.route('**/api/hierarchy', (route) => route.abort(), { times: 1 })
  await page.reload()
  await textOf(page.getByRole('alert')).toMatch(/got no answer\s*Retry/)
  expect(await page.locator('body').innerText()).not.toMatch(/0 agents|stopped/)
  await textOf(page.locator('main')).toContain('1 agent')

  await go('Decisions')
  await textOf(page.locator('footer')).toContain('Following live')
  // A suspended process takes a request and never answers.
  await page.route('**/api/*', () => {})
  await textOf(page.getByRole('alert')).toContain('The console is not answering')
  await textOf(page.locator('footer')).toContain('Not up to date')
  await page.unroute('**/api/*')
  await textOf(page.locator('footer')).toContain('Following live')
})

test('in a small window every list has rows, whole figures, and every tab', async () => {
  const p = project({ policy })
  for (let index = 0; index < 6; index++) {
    await p.writes(await p.spawn({}, `c${index}`, 'coder', { max_uses: 1_000_000 }), 'out/a.txt')
  }
  const { page, go } = await serveConsole(p)
  const measure = () => {
    const list = document.querySelector('.list').getBoundingClientRect()
    const isCut = (part) => part.scrollWidth > part.clientWidth || part.scrollHeight > part.clientHeight + 1
    return {
      rows: Math.floor((Math.min(list.bottom, innerHeight) - list.top) / document.querySelector('.row').offsetHeight),
      offEdge: [...document.querySelectorAll('nav a, .toolbar button')].filter(
        (part) => part.getBoundingClientRect().right > innerWidth,
      ).length,
      cut: [...document.querySelectorAll('.row > [title]')]
        .filter(isCut)
        .map((part) => part.title)
        .filter((title) => !title.startsWith('Issued')),
    }
  }
  for (const [width, height] of [
    [683, 650],
    [900, 500],
    [390, 844],
  ]) {
    await page.setViewportSize({ width, height })
    for (const view of ['Hierarchy', 'Decisions', 'Requests', 'Report']) {
      await go(view)
      await page.locator('.row').first().click()
      await expect
        .poll(() => page.evaluate(measure), { message: `${view} at ${width}` })
        .toSatisfy(({ rows, offEdge, cut }) => rows >= 3 && offEdge + cut.length === 0)
    }
  }
})
