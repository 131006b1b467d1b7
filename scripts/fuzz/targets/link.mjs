// A delegate signs whatever payload it likes. It gets no more than its parent has, and crashes nothing.
import assert from 'node:assert/strict'
import { decodeLink } from '../../../dist/lib/core/format/link.js'
import { RevocationSet, Verifier } from '../../../dist/lib/core/index.js'
import { append, credentialOf, EXECUTE, forge, HOLD, NOW, READ, testKey } from '../../../test/support/forge.mjs'
import { unlessRefused } from '../expect.mjs'

const INSIDE = ['file:/srv/a', 'url:https://a.example/', 'table:orders', 'cmd:git log', 'tool:pay']
const OUTSIDE = ['file:/etc/passwd', 'file:/srv/.env', 'url:https://b.example/', 'table:users', 'cmd:git push']
function rule(resource) {
  const [kind, ...name] = resource.split(':')
  return [READ, kind, [name.join(':')]]
}

const parent = forge({ allow: [...INSIDE, 'file:/srv/**'].map(rule), deny: [rule('file:/**/.env')] })
const above = decodeLink(parent[0].text)
const verifier = new Verifier({
  trust: [testKey('root').publicKey],
  revocations: new RevocationSet(),
  clock: () => NOW * 1000,
})

export const seeds = [
  {
    allow: ['file:/**', 'url:*://*.example:*/a/**', 'table:*.*', 'cmd:git "a b" -f'].map(rule),
    role: 'coder',
    task: 'T',
  },
  {
    allow: [
      [
        READ | EXECUTE,
        'tool',
        ['p*'],
        ['x\\*'],
        [
          ['n', '<=', 1.5],
          ['to', 'in', ['a', true]],
        ],
        'pay',
      ],
      [HOLD, 'scope', ['admin']],
    ],
    deny: ['url:https://[::1]/%2e', 'cmd:rm -rf --no', 'table:a.*', 'file:/a/*/**/b'].map(rule),
  },
  {
    context: [
      ['a', '1'],
      ['b', '2'],
    ],
    audience: 'files',
    maxUses: 3,
  },
].map((fields) => append(parent, fields)[1].payload.toString('latin1'))

export const words = [
  '*',
  '/',
  '\\',
  '.',
  '"',
  ':',
  '%',
  ' ',
  '\x80',
  '\x81',
  '\x60',
  '\x10',
  '\x0f',
  '\xf5',
  '\x26\x81',
  'file',
]

export function check(input) {
  const payload = Buffer.from(input, 'latin1')
  const chain = append(parent, { edit: () => payload })
  if (!unlessRefused('malformed', () => decodeLink(chain[1].text, above))) return false
  const credential = credentialOf(chain)
  const ask = (resource) => verifier.check(credential, { scope: 'read', resource, attributes: { n: 1, to: 'a' } })
  const refusal = ask('memory:a')
  JSON.stringify(refusal)
  if (refusal.code !== 'not_granted') assert.doesNotMatch(refusal.code, /allowed|internal_error/)
  else {
    for (const resource of INSIDE) assert.notEqual(ask(resource).code, 'internal_error')
    for (const resource of OUTSIDE) assert.match(ask(resource).code, /not_granted|denied_by_rule/)
  }
  return true
}
