// Real browsers, on the built command's console.
import fs from 'node:fs'
import path from 'node:path'
import { chromium } from 'playwright-core'
import puppeteer from 'puppeteer-core'
import { afterAll, expect, onTestFinished } from 'vitest'
import { startConsole } from '../../packages/console/server.js'
import { callOfQuestion } from '../../packages/hosts/question.js'
import { background } from '../support/service.js'

function onPath(name) {
  const found = process.env.PATH.split(path.delimiter)
    .map((folder) => path.join(folder, name))
    .find(fs.existsSync)
  if (!found) throw new Error(`These tests need ${name} on PATH`)
  return found
}

/** Each is started once for a file's tests, and only if one needs it. */
const browsers = {}
afterAll(() => Promise.all(Object.values(browsers).map(async (browser) => (await browser).close())))

/** Playwright drives only its own build of Firefox. The test fails if the page throws. */
export async function visitInFirefox(url) {
  browsers.firefox ??= puppeteer.launch({ browser: 'firefox', executablePath: onPath('firefox-esr') })
  const page = await (await browsers.firefox).newPage()
  const faults = []
  page.on('pageerror', (error) => faults.push(error.message))
  onTestFinished(async () => {
    await page.close()
    expect(faults).toEqual([])
  })
  await page.goto(url)
  return { page }
}

/** The test fails if the page throws, breaks its content security policy or asks another origin for anything. */
export async function visit(url, options = {}) {
  browsers.chromium ??= chromium.launch({
    executablePath: onPath('chromium'),
    args: ['--disable-gpu', '--disable-quic'],
  })
  const context = await (await browsers.chromium).newContext({ viewport: { width: 1360, height: 800 }, ...options })
  const page = await context.newPage()
  const faults = []
  const requests = []
  page.on('pageerror', (error) => faults.push(error.message))
  page.on('console', (message) => /Content.Security|Trusted/i.test(message.text()) && faults.push(message.text()))
  page.on('request', (request) => requests.push(request))
  onTestFinished(async () => {
    await context.close()
    expect(faults).toEqual([])
    expect(requests.map((request) => request.url()).filter((to) => new URL(to).origin !== new URL(url).origin)).toEqual(
      [],
    )
  })
  await page.goto(url)
  const go = (view) => page.getByRole('navigation').getByRole('link', { name: view }).click()
  const press = (name) => page.getByRole('button', { name, exact: true }).click()
  return { page, context, requests, go, press, panel: page.getByRole('complementary') }
}

export async function openConsole(folders, options) {
  const running = await background(folders, ['ui', '--no-open'])
  const { url } = JSON.parse(running.line)
  return { ...running, url, ...(await visit(url, options)) }
}

/** The console in this process, so that it runs by the project's clock. */
export async function serveConsole({ workspace }, options) {
  const { url, close } = await startConsole(workspace, { port: 0, callOfQuestion })
  onTestFinished(close)
  return { url, ...(await visit(url, options)) }
}

export const textOf = (locator) => expect.poll(() => locator.innerText(), { timeout: 60_000 })
export const countOf = (locator) => expect.poll(() => locator.count(), { timeout: 60_000 })
