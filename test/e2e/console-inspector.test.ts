import fs from 'node:fs'
import path from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import * as capchain from '../../packages/core/index.js'
import { testKey } from '../support/forge.mjs'
import { BIN, emptyProject } from '../support/project.js'
import { chainVectors, readJson, replay } from '../support/replay.js'
import { textOf, visit } from './console-browser.js'

const trust = readJson('keys/trust.json')

/** A copy with no other file beside it, in a browser with no network. */
async function openInspector() {
  const copy = emptyProject().write('a.html', fs.readFileSync(path.join(BIN, '../console/inspector.html')))
  return visit(pathToFileURL(copy).href, { offline: true })
}

/** Runs in the page, as a round trip for each field of each vector would take minutes. */
async function verdictsOn(forms) {
  const verdicts = []
  for (const form of forms) {
    for (const label of document.querySelectorAll('label')) {
      label.control.value = form[label.textContent] ?? ''
      label.control.dispatchEvent(new Event('input'))
    }
    await new Promise((resolve) => setTimeout(resolve))
    verdicts.push(document.querySelector('.verdict')?.dataset.code)
  }
  return verdicts
}

test("the inspector's verdicts on the format's vectors equal Node's, and it sends and stores nothing", async () => {
  const { page, context, requests } = await openInspector()
  await page.getByLabel('Token').waitFor()
  const cases = chainVectors.flatMap((vector) => {
    const { name, token, key, presentation, request, audience, now, revoked } = vector
    const chain = {
      ...{ Token: presentation ?? token, 'Trusted keys (JWKS)': JSON.stringify(trust) },
      Time: String(now),
    }
    const call = {
      ...chain,
      Token: presentation ?? `${token.replace('cap1', 'capsecret1')}.${testKey(key).seed.toString('base64url')}`,
      ...{ Call: JSON.stringify(request), Context: JSON.stringify(vector.context) },
      ...{ Audience: audience, Revoked: JSON.stringify(revoked) },
    }
    const verifier = new capchain.Verifier({
      trust,
      revocations: new capchain.RevocationSet(),
      clock: () => now * 1000,
    })
    return [
      { name: `${name}: the chain`, form: chain, code: verifier.verify(chain.Token).code },
      { name: `${name}: the call`, form: call, code: replay(capchain, { ...vector, times: 1 }) },
    ]
  })
  const verdicts = await page.evaluate(
    verdictsOn,
    cases.map(({ form }) => form),
  )
  expect(cases.map(({ name }, at) => [name, verdicts[at]])).toEqual(cases.map(({ name, code }) => [name, code]))
  expect(new Set(verdicts).size).toBeGreaterThan(10)

  expect(requests.map((request) => request.url())).toEqual([page.url()])
  expect(await page.evaluate(() => localStorage.length + sessionStorage.length)).toBe(0)
  expect(await context.cookies()).toEqual([])
})

test('it calls nothing valid without keys, names a wrong field, and warns of a credential', async () => {
  const root = capchain.generateKey()
  const lead = await capchain.issue(root, { agent: 'lead', allow: ['read file:/srv/**'] })
  const { page, panel } = await openInspector()
  await page.getByLabel('Token').fill(`\ufeff${lead.credential}\r\n`)
  await textOf(panel).toMatch(/Decoded, but not verified.*This is a credential.*file:\/srv\/\*\*/s)
  await page.getByLabel('Trusted keys').fill('{')
  await textOf(panel).toContain('The JWKS is not JSON')
  await page
    .getByLabel('Trusted keys')
    .fill(`\ufeff${JSON.stringify(capchain.toJwks([{ key: root.publicKey, purpose: 'root' }]))}`)
  await textOf(panel).toMatch(/^Valid/)
})
