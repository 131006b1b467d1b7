import { expect, test } from 'vitest'
import { fill } from '../support/audit.js'
import { codeOf, project } from '../support/project.js'
import { countOf, openConsole, textOf, visit } from './console-browser.js'

const policy = {
  main: 'lead',
  roles: {
    lead: { allow: ['read file:**'], delegates: ['coder'] },
    coder: { allow: ['read file:**', 'write file:src/**'], delegates: ['coder'] },
  },
  requests: { rules: [{ allow: ['write file:out/**'], approval: true }] },
}

/** The built hook, in a process of its own. */
async function writes(p, who, file_path) {
  const input = JSON.stringify(p.payload({ ...who, tool_name: 'Write', tool_input: { file_path, content: 'x' } }))
  return codeOf(await p.run(['hook', '--auto-deny', '--workspace', p.root], { input }))
}

test("a hook's refusal appears live and explains itself, and a trial spends nothing", async () => {
  const p = project({ policy })
  const { page, go, press, panel } = await openConsole(p)
  await textOf(page.locator('main')).toContain('No agents yet')
  await go('Decisions')
  const coder = await p.spawn({}, 'c1', 'coder', { max_uses: 1 })
  expect(await writes(p, coder, 'docs/a.md')).toBe('not_granted')
  await page.getByRole('option', { name: /Refused.*docs\/a\.md/ }).click()
  await textOf(panel).toMatch(/not_granted.*scope:write.*resource:file:docs\/a\.md.*coder \(c1\)\s+decided here/s)
  await textOf(page.locator('footer')).toContain('Log intact')

  await press('Would this be allowed?')
  await press('Tool call')
  await press('Check')
  await textOf(panel).toContain('Would be allowed')
  await page.getByLabel('Input, as JSON').fill('{"file_path": "README.md"}')
  await press('Check')
  await textOf(panel).toContain('Would be refused')
  expect(await writes(p, coder, 'src/a.ts')).toBe('allowed')
  expect(await writes(p, coder, 'src/a.ts')).toBe('budget_spent')

  await press('Refused')
  await countOf(page.getByRole('option', { name: /Refused/ })).toBe(3)
  expect(await page.getByRole('option').count()).toBe(3)
  p.workspace.store.db.run("UPDATE audit SET entry = replace(entry, 'docs/a.md', 'docs/b.md')")
  await press('Verify again')
  await textOf(page.locator('footer')).toMatch(/Log damaged\s+Entry \d+ was changed/)
})

test('an approval unblocks the call, and a denial does not', async () => {
  const p = project({ policy })
  const coder = await p.spawn({}, 'c1', 'coder')
  const { page, go, press, panel } = await openConsole(p)
  await go('Requests')
  expect(await writes(p, coder, 'out/a.txt')).toBe('approval_pending')
  expect(await writes(p, coder, 'out/b.txt')).toBe('approval_pending')
  await page.getByRole('option', { name: 'out/a.txt' }).click()
  await textOf(panel).toContain('file:./out/a.txt')
  await press('Approve')
  await textOf(panel).toContain('Approved.')
  expect(await writes(p, coder, 'out/a.txt')).toBe('allowed')

  await page.getByRole('option', { name: 'out/b.txt' }).click()
  await textOf(panel).toContain('file:./out/b.txt')
  await press('Deny')
  await textOf(panel).toContain('Denied')
  expect(await writes(p, coder, 'out/b.txt')).toBe('request_denied')
})

test('a revocation by keyboard marks the subtree first, then fails its next calls and no others', async () => {
  const p = project({ policy })
  const coder = await p.spawn({}, 'c1', 'coder', { only: ['write file:src/cart/**'] })
  const below = await p.spawn(coder, 'c2', 'coder')
  const beside = await p.spawn({}, 'c3', 'coder')
  const codes = () => Promise.all([coder, below, beside].map((who) => writes(p, who, 'src/cart/a.ts')))
  expect(await codes()).toEqual(['allowed', 'allowed', 'allowed'])
  const { page, panel } = await openConsole(p)
  await countOf(page.getByRole('treeitem')).toBe(4)
  await page.keyboard.press('/')
  await page.keyboard.type('c2')
  await countOf(page.getByRole('treeitem')).toBe(3)
  await page.getByRole('tree').press('End')
  await textOf(panel).toMatch(/write\s+file:\.\/src\/cart\/\*\*/)
  await page.keyboard.press('ArrowLeft')
  await textOf(panel.getByRole('heading', { level: 2 })).toContain('c1')

  await page.getByRole('button', { name: 'Revoke…' }).press('Enter')
  const marked = page.getByRole('treeitem', { name: 'Will be cut off' })
  await countOf(marked).toBe(2)
  expect(await marked.allInnerTexts()).toEqual([expect.stringContaining('c1'), expect.stringContaining('c2')])
  expect(await codes()).toEqual(['allowed', 'allowed', 'allowed'])
  await page.getByLabel('Reason').press('Enter')
  await textOf(panel).toContain('2 agents cut off')
  expect(await codes()).toEqual(['revoked', 'revoked', 'allowed'])
  await countOf(page.getByRole('treeitem', { name: 'Revoked' })).toBe(2)
})

test("agents' text stays text in every view", async () => {
  const hostile = '<img src=x onerror=alert(1)><b id=planted>'
  const p = project({ policy })
  const minted = await p.json(['token', 'mint', '--agent', hostile, '--role', 'coder', '--task', hostile])
  await writes(p, await p.spawn({}, 'c1', 'coder'), `out/${hostile}`)
  fill(p.workspace, 1, () => ({ agent: hostile, tool: hostile, reason: hostile, resource: 'file:a\u202etxt.exe' }))
  const { page, go, panel } = await openConsole(p)
  const views = {
    Hierarchy: () => page.getByRole('treeitem', { name: 'onerror' }).click(),
    Requests: () => page.getByRole('option').click(),
    Report: async () => {
      await page.getByLabel('Run').selectOption(hostile)
      await page.getByRole('treeitem', { name: 'onerror' }).click()
    },
    Inspector: () => page.getByLabel('Token').fill(minted.token),
    Decisions: () => page.getByRole('option', { name: 'file:a\\u202etxt.exe' }).click(),
  }
  for (const [view, select] of Object.entries(views)) {
    await go(view)
    await select()
    await textOf(panel).toContain(hostile)
    expect(await page.locator('img, #planted').count()).toBe(0)
  }
})

test('the page is locked without the link, keeps no whole secret, and says when the console has stopped', async () => {
  const { url, stop, page: linked } = await openConsole(project({ policy }))
  await textOf(linked.locator('main')).toContain('No agents yet')
  expect(linked.url()).toBe(`${new URL(url).origin}/`)

  const { page, context } = await visit(new URL(url).origin)
  await page.getByLabel('Link').fill(url.slice(0, -1))
  await textOf(page.getByRole('alert')).toContain('not a whole link')
  await page.getByLabel('Link').fill('0'.repeat(64))
  await textOf(page.getByRole('alert')).toContain("not this console's")
  await page.getByLabel('Link').fill(url)
  await textOf(page.locator('main')).toContain('No agents yet')
  await page.reload()
  await textOf(page.locator('main')).toContain('No agents yet')
  const stored = JSON.stringify([await context.storageState(), await page.evaluate(() => ({ ...sessionStorage }))])
  expect(stored).not.toContain(url.slice(-64))

  expect(await stop()).toBe(0)
  await textOf(page.getByRole('alert').first()).toContain('The console has stopped')
})
