import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'

const read = (file) => fs.readFileSync(path.join(import.meta.dirname, '..', file), 'utf8')
const page = read('docs/architecture.md')

const filesIn = (text) =>
  [...text.matchAll(/`([a-z-]+\/[\w/-]*?)(?:\{([\w,-]+)\})?\.ts`/g)].flatMap(([, start, names = '']) =>
    names.split(',').map((name) => `packages/${start}${name}.ts`),
  )

test('every source file that the architecture page names exists', () => {
  expect(filesIn(page).length).toBeGreaterThan(40)
  for (const file of filesIn(page)) expect(read(file)).not.toBe('')
})

test('the files to audit are about as long as the page says, and include the whole authorizer', () => {
  const [section, stated] = /## What to audit\n\n[^\n]*about ([\d,]+) lines.*?\n## /s.exec(page)
  const files = filesIn(section)
  const lines = files.reduce((sum, file) => sum + read(file).split('\n').length - 1, 0)
  expect(lines / Number(stated.replace(',', ''))).toBeCloseTo(1, 1)
  const authorizer = fs.readdirSync(path.join(import.meta.dirname, '../packages/guard/authorize'))
  const sources = authorizer
    .filter((name) => !name.endsWith('.test.ts'))
    .map((name) => `packages/guard/authorize/${name}`)
  expect(files).toEqual(expect.arrayContaining(sources))
})
