import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { runInstalled } from '../../../test/support/installing.js'
import { BIN, codeOf, emptyProject } from '../../../test/support/project.js'

const CHECKOUT = path.resolve(BIN, '../..')
const READ = { session_id: 's', tool_name: 'Read', tool_input: { file_path: '.env' } }

/** Node and capchain as nvm lays them out. Its Node is this one, and only says that it lives there. */
function installUnder({ write }, prefix) {
  const [node, copy] = ['bin/node', 'lib/node_modules/capchain'].map((name) => path.join(prefix, name))
  const preload = write(`${node}.cjs`, `process.execPath = ${JSON.stringify(node)}`)
  fs.chmodSync(write(node, `#!/bin/sh\nexec '${process.execPath}' --require '${preload}' "$@"\n`), 0o755)
  for (const name of ['package.json', 'dist']) {
    const filter = (file) => file !== path.join(CHECKOUT, 'dist/lib')
    fs.cpSync(path.join(CHECKOUT, name), path.join(copy, name), { recursive: true, filter })
  }
  fs.symlinkSync(path.join(CHECKOUT, 'node_modules'), path.join(copy, 'node_modules'))
  return { bin: path.join(copy, 'dist/capchain.cjs'), extraEnv: { NODE_OPTIONS: `--require "${preload}"` } }
}

async function twoProjects() {
  const shop = emptyProject()
  const version = (name) => path.join(shop.home, 'my nvm/versions/node', name)
  const other = { ...shop, root: path.dirname(shop.write('../other/a')) }
  const old = installUnder(shop, version('v20.19.0'))
  await shop.run(['init', '--host', 'claude-code'], old)
  await shop.run(['init', '--host', 'gemini'], { ...old, cwd: other.root })
  const replies = () => [
    runInstalled(shop, '.claude/settings.local.json', 'PreToolUse', READ),
    runInstalled(other, '.gemini/settings.json', 'BeforeTool', { ...READ, tool_name: 'read_file' }),
  ]
  fs.rmSync(version('v20.19.0'), { recursive: true })
  return { shop, version, replies }
}

test('after an upgrade under a version manager, the hooks find the new Node and capchain by themselves', async () => {
  const { shop, version, replies } = await twoProjects()
  fs.chmodSync(shop.write(`${version('v8.0.0')}/bin/node`, '#!/bin/sh\nexit 1\n'), 0o755)
  const upgraded = installUnder(shop, version('v22.12.0'))
  expect(replies().map(codeOf)).toEqual(['denied_by_rule', 'denied_by_rule'])
  expect(await shop.json(['doctor'], upgraded)).toMatchObject({ enforcing: true })
})

test('if they cannot, each refuses in one line, and one command mends them all', async () => {
  const { shop, replies } = await twoProjects()
  for (const { status, stderr } of replies()) {
    expect({ status, stderr }).toEqual({
      status: 2,
      stderr: expect.stringMatching(/^capchain: no_hook: .* hook mend\n$/),
    })
  }
  await shop.run(['hook', 'mend'], { cwd: shop.home })
  expect(replies().map(codeOf)).toEqual(['denied_by_rule', 'denied_by_rule'])
})

test('an installation that is still there keeps its own hooks', async () => {
  const shop = emptyProject()
  const { written: first } = await shop.json(['hook', 'mend'], installUnder(shop, path.join(shop.base, 'local')))
  const { written: second } = await shop.json(['hook', 'mend'])
  expect([...first, ...second].map((file) => path.basename(file))).toEqual(['capchain-1', 'capchain-2'])
  expect(await shop.json(['hook', 'mend'])).toEqual({ written: [] })
})
