// The hook from start to exit, with its audit entry.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { runNode, timeProcess } from '../sample.mjs'
import { empty } from '../subjects/empty.mjs'
import { allowedPath, chainOf, refusedPath } from '../subjects/workload.mjs'
import { createWorkspace, succeeded, temporaryFolder } from '../subjects/workspace.mjs'

/** Its fastest start: baseline code only, and only for the functions that run. */
const BISCUIT_FLAGS = ['--no-warnings', '--experimental-wasm-modules', '--liftoff-only', '--wasm-lazy-compilation']

async function biscuit() {
  const subject = await import('../subjects/biscuit.mjs')
  const cwd = temporaryFolder()
  const [root, text] = [subject.publicKey.toString().replace('ed25519/', ''), subject.textOf(await chainOf(subject, 2))]
  fs.writeFileSync(path.join(cwd, 'state.json'), JSON.stringify({ root, text, revoked: [] }))
  const script = fileURLToPath(new URL('../subjects/biscuit-hook.mjs', import.meta.url))
  const writing = (file_path) =>
    runNode([...BISCUIT_FLAGS, script], { cwd, input: JSON.stringify({ tool_input: { file_path } }) })
  assert.equal(writing(refusedPath(2)).status, 2)
  return timeProcess(() => writing(allowedPath(2)))
}

/** `inputFor(file)` is a call that writes that file. */
function hookRow(name, within, tool, inputFor) {
  function capchain() {
    const { root, call } = createWorkspace()
    const writing = (file) => call(tool, inputFor(path.join(root, file)))
    assert.match(writing('src/index.ts').stderr, /^capchain: denied_by_rule/)
    assert.equal(succeeded(writing('src/cart/index.ts')), '')
    return timeProcess(() => writing('src/cart/index.ts'))
  }
  return {
    name: `Hook process, ${name}`,
    unit: 'ms',
    contenders: { capchain, empty, Biscuit: biscuit },
    nodeFlags: { Biscuit: ['--experimental-wasm-modules'] },
    goals: [
      { peer: 'empty', within },
      { peer: 'Biscuit', faster: 2 },
    ],
  }
}

export const rows = [
  hookRow('file call', 1.7, 'Write', (file_path) => ({ file_path, content: 'export {}\n' })),
  hookRow('shell call', 2, 'Bash', (file) => ({
    command: `git status --short && npm test 2>&1 | tail -n 20 > ${file}`,
  })),
]
