// One run of the real host, as the report and the console then tell it.
import { expect, test } from 'vitest'
import { openConsole, textOf } from './console-browser.js'
import { runClaude, spawn } from './support/claude.js'
import { bash, guardedProject } from './support/claude-project.js'

test("a real run's agents are told apart, with the files that their programs changed and what was stopped", async () => {
  const shop = await guardedProject()
  shop.write('src/cart/old.js')
  shop.write(
    'codemod.cjs',
    "const fs = require('fs'); fs.renameSync('src/cart/old.js', 'src/cart/new.js'); fs.writeFileSync('src/shared.js', 'x'); process.exit(1)",
  )
  const block = { deny: ['write file:src/pay/**'] }
  await runClaude(shop, {
    main: [
      spawn('coder', 'search', { description: 'Speed up search' }),
      spawn('coder', 'cart', { description: 'Rename the cart', block }),
    ],
    search: [shop.writing('src/shared.js')],
    cart: [bash('git status; node codemod.cjs'), shop.writing('src/pay/card.js')],
  })
  const { agents, sharedFiles, caveats } = await shop.json(['report'])
  const [search, cart] = agents[0].children
  expect(cart).toMatchObject({
    label: `coder "Rename the cart" (${cart.id.slice(0, 8)})`,
    files: ['src/cart/new.js', 'src/cart/old.js', 'src/shared.js'],
    refusals: [{ code: 'denied_by_rule', what: 'write file:src/pay/card.js' }],
  })
  expect({ sharedFiles, caveats }).toEqual({
    sharedFiles: [{ file: 'src/shared.js', agents: [search.id, cart.id] }],
    caveats: [],
  })
  expect((await shop.run(['tree', '--all'])).stdout).toContain(cart.label)

  const { page, go, panel } = await openConsole(shop)
  await go('Report')
  await textOf(panel).toMatch(/src\/shared\.js.*Speed up search.*Rename the cart/s)
  await page.getByRole('treeitem', { name: 'Rename the cart' }).click()
  await textOf(panel).toMatch(/CHANGED.*src\/cart\/new\.js.*COMMANDS.*node/s)
  await panel.getByRole('link', { name: 'denied_by_rule' }).click()
  await textOf(panel).toMatch(/Denied by\s+A task's.*the task of coder "Rename the cart"/s)
  await textOf(page.getByRole('option', { name: /Allowed.*Bash/ })).toContain('execute cmd:node')
})
