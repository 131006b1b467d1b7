// Real Chromium, on the built command's console.
import fs from 'node:fs'
import path from 'node:path'
import { chromium } from 'playwright-core'
import { afterAll, expect, onTestFinished } from 'vitest'
import { background } from '../support/service.js'

const executablePath = process.env.PATH.split(path.delimiter)
  .map((folder) => path.join(folder, 'chromium'))
  .find(fs.existsSync)
if (!executablePath) throw new Error('These tests need chromium on PATH')

const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] })
afterAll(() => browser.close())

/** The test fails if the page throws, breaks its content security policy or asks another origin for anything. */
export async function visit(url, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 800 }, ...options })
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
  const go = (view) => page.getByRole('link', { name: view }).click()
  const press = (name) => page.getByRole('button', { name, exact: true }).click()
  return { page, context, requests, go, press, panel: page.getByRole('complementary') }
}

export async function openConsole(folders, options) {
  const running = await background(folders, ['ui', '--no-open'])
  const { url } = JSON.parse(running.line)
  return { ...running, url, ...(await visit(url, options)) }
}

export const textOf = (locator) => expect.poll(() => locator.innerText(), { timeout: 60_000 })
export const countOf = (locator) => expect.poll(() => locator.count(), { timeout: 60_000 })
