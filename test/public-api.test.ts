import assert from 'node:assert/strict'
import { afterEach, describe, expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { ENTRIES, exportsOf } from './support/public-api.js'

const modules = await Promise.all(ENTRIES.map(({ file }) => import(file.replace(/d\.ts$/, 'js'))))
const everything = Object.assign({}, ...modules)
const withoutComments = (source) => source.replace(/^ *\/\*\*.*?\*\/\n/gms, '')

afterEach(() => everything.useBackend('node'))

test('the types are as in the snapshot. After a deliberate change, run this test with --update', async () => {
  const pages = ENTRIES.map((each) => [
    `// ${each.entry}`,
    ...exportsOf(each).map(({ source }) => withoutComments(source)),
  ])
  await expect(`${pages.map((page) => page.join('\n')).join('\n\n')}\n`).toMatchFileSnapshot('public-api.snapshot.txt')
})

describe.each(ENTRIES.map((each, index) => ({ ...each, module: modules[index] })))('$entry', (entry) => {
  const exported = exportsOf(entry)

  test('every export has a doc comment, and every value an example', () => {
    expect(exported.map(({ name }) => name)).toEqual(expect.arrayContaining(Object.keys(entry.module)))
    const lacking = exported.filter(({ name, doc }) => (name in entry.module ? !doc.includes('@example') : !doc))
    expect(lacking.map(({ name }) => name)).toEqual([])
  })

  const examples = exported.flatMap(({ name, doc, source }) =>
    [...`${doc}*/${source}`.matchAll(/@example[^\n]*\n(.*?)\*\//gs)].map(([, lines]) => ({
      name,
      code: lines.replace(/^ *\* ?(```.*)?/gm, ''),
    })),
  )

  // An example that asserts is run, and may use any export and the names below. One that needs a server is only parsed.
  test.each(examples)('the example in $name holds', async ({ code }) => {
    const { generateKey, issue, Verifier, RevocationSet, Guard } = everything
    const root = generateKey()
    const holder = await issue(root, { agent: 'lead', allow: ['read,write memory:*'] })
    const verifier = new Verifier({ trust: [root.publicKey], revocations: new RevocationSet() })
    const guard = Guard.temporary({ policy: { roles: { main: {} } } })
    onTestFinished(() => guard.close())
    const lead = await guard.spawn({
      agent: 'lead',
      allow: ['read,write file:**', 'read,write memory:*', 'execute tool:*'],
    })
    const names = { ...everything, assert, z, root, holder, verifier, guard, lead }
    const run = new Function(...Object.keys(names), `return (async () => {${code}})()`)
    expect(run).toBeTypeOf('function')
    if (code.includes('assert')) await run(...Object.values(names))
  })
})
