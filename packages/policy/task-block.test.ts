import { expect, test } from 'vitest'
import { formatRule } from '../core/rules/rule-text.js'
import { parseTaskBlock } from './task-block.js'

const F = '```'
const ONLY = 'only: ["write file:src/cart/**"]'
const block = (body) => `Fix the cart.\n\n${F}capchain\n${body}\n${F}`
const denies = (prompt) => parseTaskBlock(prompt).deny.flatMap(formatRule)

test.each([
  block(ONLY),
  block(ONLY).replaceAll('\n', '\r\n'),
  block(ONLY).replaceAll('\n', '\n    '),
  block(ONLY).replace('capchain', ' CapChain '),
  block(ONLY).replaceAll(F, '~~~~'),
  `${block(ONLY)}\nThanks.`,
  block('{"only": ["write file:src/cart/**"], "deny": []}'),
])('narrows: %j', (prompt) => expect(denies(prompt)).toEqual(denies(block(ONLY))))

test('only a folder leaves temporary files outside the project and the home folder', () => {
  expect(denies(block(ONLY))).toEqual([
    'write file:** except file:src/cart/**',
    'write file:~/** except file:src/cart/**',
    'write file:/** except file:src/cart/**, file:/tmp/**, file:/var/folders/**',
  ])
})

test('only limits each scope and kind that it names, and no other', () => {
  const only = ['read,write file:/a/**', { rule: 'read file:b/**', except: ['file:b/c.md'] }, 'execute cmd:npm test']
  expect(denies(block(JSON.stringify({ only, deny: ['read url:*'] })))).toEqual([
    'read file:/** except file:/a/**, file:b/**',
    'write file:/** except file:/a/**',
    'execute cmd:* except cmd:npm test',
    'read file:b/c.md',
    'read url:*',
  ])
})

test.each(['{ swarm: 123 }', '["swarm:123"]', 'context:swarm:123'])(
  'reads the other terms, with context %s',
  (context) => {
    expect(parseTaskBlock(block(`ttl: 10m\ntask: 7\nmax_uses: 3\ncontext: ${context}`))).toEqual({
      deny: [],
      ttl: 600,
      task: '7',
      maxUses: 3,
      context: { swarm: '123' },
    })
  },
)

test.each([
  `${F}capchain\n${ONLY}`,
  `${block(ONLY)}\n${block(ONLY)}`,
  `Do it. ${F}capchain\n${ONLY}\n${F}`,
  `${F}capchain ${ONLY}${F}`,
  `${F}capchain\\n${ONLY}\\n${F}`,
  `${F}yaml capchain\n${ONLY}\n${F}`,
  `${F}capchain yaml\n${ONLY}\n${F}`,
  `${F}yaml\ncapchain:\n  ${ONLY}\n${F}`,
  `${F}yaml\n# capchain\n${ONLY}\n${F}`,
  `${F}\ncapchain\n${ONLY}\n${F}`,
  `\`\`capchain\n${ONLY}\n\`\``,
  `<capchain>\n${ONLY}\n</capchain>`,
  `> ${F}capchain\n> ${ONLY}\n> ${F}`,
  ...['', 'only:', 'only: []', 'onyl: [read a:b]', 'allow: [read a:b]', 'only: [write src/**]', 'only: ['].map(block),
  ...[
    'only: [write files:a]',
    'only: [write dir:a]',
    'deny:\n- read file:a\n  - read file:b',
    'max_uses: 0',
    'ttl: soon',
    'context: [swarm]',
    '- read a:b',
    `#${' '.repeat(70_000)}`,
  ].map(block),
  block('only: [{ rule: execute tool:a, where: { n: 1 } }]'),
])('refuses rather than ignores %#', (prompt) => {
  expect(() => parseTaskBlock(prompt)).toThrow(expect.objectContaining({ code: 'bad_task_block' }))
})

test.each(['Fix the `capchain` command.', `Run:\n${F}bash\ncapchain tree\n${F}`, `${F}\ncapchain policy check\n${F}`])(
  'prose is no block: %j',
  (prompt) => expect(parseTaskBlock(prompt)).toBeUndefined(),
)
