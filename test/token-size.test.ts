import { execFile } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import path from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { generateKey, Holder, inspect } from '../packages/core/index.js'
import { draftLink } from '../packages/core/mint/mint.js'
import { Guard } from '../packages/guard/index.js'

test("with one rule a link, a credential is no larger than Biscuit's at depths 1, 3 and 8", async () => {
  const bench = path.join(import.meta.dirname, '../scripts/bench/run.mjs')
  const { stdout } = await promisify(execFile)(process.execPath, [bench, '--json', 'one rule a link'])
  const rows = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  expect(rows.map(({ name }) => name.split(' ').at(-1))).toEqual(['1', '3', '8'])
  for (const { name, best } of rows) expect(best.capchain, name).toBeLessThanOrEqual(best.Biscuit)
}, 60_000)

/** The same links under new keys, with a person at the root. */
function actingFor(person, { links }) {
  let [chain, key] = [undefined, generateKey()]
  for (const link of links) {
    const next = generateKey()
    const terms = { ...link, holder: next.publicKey, person: chain ? undefined : person }
    const draft = draftLink(chain, key.publicKey, terms)
    chain = draft.seal(key.sign(draft.toBeSigned))
    key = next
  }
  return new Holder(chain, key)
}

const ISSUER = 'https://login.microsoftonline.com/9188040d-6c67-4c5b-b112-36a304b66dad/v2.0'

test.each([
  ['nobody', undefined],
  // OpenID Connect allows a subject of 255 characters.
  ['a person with the longest subject', { issuer: ISSUER, subject: randomBytes(191).toString('base64url') }],
])(
  'on the default policy, a presentation from three levels down for %s fits in 4,096 characters',
  async (_, person) => {
    using guard = Guard.temporary()
    let agent = await guard.spawn({ agent: 'lead', role: 'main' })
    for (const level of [1, 2, 3]) agent = await agent.spawn({ agent: `coder-${level}`, role: 'coder' })
    const own = await agent.holder()
    const holder = person ? actingFor(person, own.chain) : own
    const request = { method: 'GET', url: 'https://api.example.com/notes' }
    const presentation = await holder.present({ audience: 'https://api.example.com', request })
    expect(presentation.length).toBeLessThanOrEqual(4096)
    expect(inspect(presentation)).toMatchObject({ token: holder.token, person })
  },
)
