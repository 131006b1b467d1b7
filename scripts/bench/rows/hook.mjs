// The one-shot hook from start to exit, with its audit entry.
import assert from 'node:assert/strict'
import path from 'node:path'
import { timeProcess } from '../sample.mjs'
import { empty } from '../subjects/empty.mjs'
import { createWorkspace, FILE_CALL, SHELL_CALL, succeeded } from '../subjects/workspace.mjs'

function hookRow(name, callFor) {
  function capchain() {
    const { root, call } = createWorkspace()
    const writing = (file) => call(...Object.values(callFor(path.join(root, file))))
    assert.match(writing('src/index.ts').stderr, /^capchain: denied_by_rule/)
    assert.equal(succeeded(writing('src/cart/index.ts')), '')
    return timeProcess(() => writing('src/cart/index.ts'))
  }
  return {
    name: `One-shot hook, ${name}`,
    unit: 'ms',
    contenders: { capchain, empty },
    goals: [{ peer: 'empty', within: 3.5 }],
    rounds: 20,
  }
}

export const rows = [hookRow('file call', FILE_CALL), hookRow('shell call', SHELL_CALL)]
