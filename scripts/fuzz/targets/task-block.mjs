// A coordinator's prompt. A block narrows or refuses the spawn; it is never passed over.
import assert from 'node:assert/strict'
import { parseTaskBlock } from '../../../dist/lib/policy/task-block.js'
import { assertFitsLink, unlessRefused } from '../expect.mjs'

export const seeds = [
  'only: ["write file:src/cart/**"]',
  '{"deny":["execute cmd:git push"],"ttl":"5m"}',
  'only:\n  - rule: read tool:*\n    except: [tool:a]\nmax_uses: 3',
  'task: T-7\ncontext: { swarm: 1 }',
  'deny:\n  - { rule: execute tool:a, where: { n: { max: 2 } } }',
].map((block) => `Do it.\n\`\`\`capchain\n${block}\n\`\`\``)
export const words = [
  ...'"\'[]{},#\n*',
  '```',
  '~~~',
  ': ',
  '- ',
  '&a ',
  '*a',
  '!!set ',
  '<<: ',
  '? ',
  '---\n',
  'only',
  'null',
]

export function check(input) {
  const result = unlessRefused('bad_task_block', () => ({ block: parseTaskBlock(input) }))
  if (result && input.includes('```capchain')) assert.ok(result.block, 'The block was read as prose')
  for (const rule of result?.block?.deny ?? []) assertFitsLink(rule)
  return result?.block !== undefined
}
