import assert from 'node:assert/strict'
import fs from 'node:fs'
import { afterEach, expect, test } from 'vitest'
import { setBackend } from './crypto/ed25519.js'
import * as capchain from './index.js'

const read = (file) => fs.readFileSync(new URL(file.replace(/js$/, 'ts'), import.meta.url), 'utf8')
const exported = [...read('index.js').matchAll(/export (?:type )?\{([^}]*)\} from '(.*)'/g)].flatMap(
  ([, names, file]) => (names.match(/\w+(?=\s*(?:,|$))/g) ?? []).map((name) => ({ name, file })),
)
const examples = [...new Set(exported.map(({ file }) => file))].flatMap((file) =>
  [...read(file).matchAll(/@example\n(.*?)\*\/\n *([^\n]*)/gs)].map(([, lines, declaration]) => ({
    declaration,
    code: lines.replace(/^ *\* ?(```.*)?/gm, ''),
  })),
)

afterEach(() => setBackend(undefined))

test('every value of the entry is checked here', () => {
  expect(exported.map(({ name }) => name)).toEqual(expect.arrayContaining(Object.keys(capchain)))
  expect(examples.length).toBeGreaterThanOrEqual(Object.keys(capchain).length)
})

test.each(exported)('$name has a doc comment, with an example if it is a value', ({ name, file }) => {
  const [before] = read(file).split(new RegExp(`^export (?:async )?\\w+ ${name}\\b`, 'm'))
  expect(before).toMatch(/\*\/\n$/)
  if (name in capchain) expect(before).toMatch(/@example\n(?: \* .*\n)+ \*\/\n$/)
})

// An example may use `assert`, any export, and these three without making them.
test.each(examples)('the example of $declaration runs', async ({ code }) => {
  const root = capchain.generateKey()
  const holder = await capchain.issue(root, { agent: 'lead', allow: ['read,write memory:*'] })
  const verifier = new capchain.Verifier({ trust: [root.publicKey], revocations: new capchain.RevocationSet() })
  const names = { ...capchain, assert, root, holder, verifier }
  expect(code).toContain('assert')
  await new Function(...Object.keys(names), `return (async () => {${code}})()`)(...Object.values(names))
})
