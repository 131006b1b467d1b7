import fs from 'node:fs'
import path from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, test } from 'vitest'
import * as capchain from '../../packages/core/index.js'
import { testKey } from '../support/forge.mjs'
import { BIN, emptyProject } from '../support/project.js'
import { chainVectors, readJson, replay } from '../support/replay.js'
import { eventually } from '../support/service.js'
import { textOf, visit, visitInFirefox } from './console-browser.js'

const trust = readJson('keys/trust.json')

/** A copy with no other file beside it, in a browser that needs no network. */
async function openInspector(browser) {
  const copy = emptyProject().write('a.html', fs.readFileSync(path.join(BIN, '../console/inspector.html')))
  const { href } = pathToFileURL(copy)
  const opened = await (browser === 'firefox' ? visitInFirefox(href) : visit(href, { offline: true }))
  await opened.page.waitForSelector('textarea')
  return opened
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

const inEachBrowser = test.for(['chromium', 'firefox'])

inEachBrowser("in %s, the verdicts on the format's vectors equal Node's", async (browser) => {
  const { page } = await openInspector(browser)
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
})

test('it calls nothing valid without keys, names a wrong field, warns of a credential, and sends and stores nothing', async () => {
  const root = capchain.generateKey()
  const lead = await capchain.issue(root, { agent: 'lead', allow: ['read file:/srv/**'] })
  const { page, panel, context, requests } = await openInspector()
  await page.getByLabel('Token').fill(`\ufeff${lead.credential}\r\n`)
  await textOf(panel).toMatch(/Decoded, but not verified.*This is a credential.*file:\/srv\/\*\*/s)
  await page.getByLabel('Trusted keys').fill('{')
  await textOf(panel).toContain('The JWKS is not JSON')
  await page
    .getByLabel('Trusted keys')
    .fill(`\ufeff${JSON.stringify(capchain.toJwks([{ key: root.publicKey, purpose: 'root' }]))}`)
  await textOf(panel).toMatch(/^Valid/)
  expect(requests.map((request) => request.url())).toEqual([page.url()])
  expect(await page.evaluate(() => localStorage.length + sessionStorage.length)).toBe(0)
  expect(await context.cookies()).toEqual([])
})

inEachBrowser('in %s, a verdict names its holder, marks a forged link, and follows the clock', async (browser) => {
  const root = capchain.generateKey()
  const lead = await capchain.issue(root, { agent: 'lead', allow: ['read file:/srv/**'] })
  const coder = await lead.delegate({ agent: 'coder', allow: ['read file:/srv/**'] })
  const { page } = await openInspector(browser)
  const keys = JSON.stringify(capchain.toJwks([{ key: root.publicKey, purpose: 'root' }]))
  const paste = (Token, more) => page.evaluate(verdictsOn, [{ Token, 'Trusted keys (JWKS)': keys, ...more }])
  const result = () => eventually(() => page.evaluate(() => document.querySelector('aside').textContent))
  const damaged = (text) => `${text.slice(0, -9)}${text.at(-9) === 'A' ? 'B' : 'A'}${text.slice(-8)}`
  await paste(damaged(coder.credential))
  await result().toMatch(/^Not valid.*key is not the key of its last link/s)
  await paste(damaged(coder.token))
  await result().toMatch(/bad_signature.*coder.?refused here/s)
  for (const wrong of [
    { Revoked: '{"links": 5}' },
    { Revoked: '{"claims": null}' },
    { Call: '7' },
    { Time: '9'.repeat(20) },
  ]) {
    await paste(coder.token, wrong)
    await result().toMatch(/must be lists of text|is not a JSON object|is not a time/)
  }
  await paste((await lead.delegate({ agent: 'brief', allow: ['read file:/srv/**'], ttl: '5s' })).token)
  await result().toMatch(/^Valid.*Holder.?brief/s)
  await result().toMatch(/^Expired/)
})
