import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { Store } from './store.js'

/** Two connections to one store, the first of which remembers the setting. */
function connections() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'capchain-'))
  const [own, other] = [new Store(path.join(folder, 'store.db')), new Store(path.join(folder, 'store.db'))]
  onTestFinished(() => {
    for (const { db } of [own, other]) db.close()
    fs.rmSync(folder, { recursive: true })
  })
  const read = () => own.db.reading(() => own.settings.get('colour'))
  own.settings.set('colour', 'red')
  expect(read()).toBe('red')
  return { own, other, read }
}

describe('what a store remembers', () => {
  test('gives way, in a transaction, to what another connection committed', () => {
    const { own, other, read } = connections()
    other.settings.set('colour', 'green')
    expect(own.db.transaction(read)).toBe('green')
  })

  test('is not trusted once a transaction begins in the middle of a reading', () => {
    const { own, other, read } = connections()
    own.db.reading(() => {
      other.settings.set('colour', 'green')
      own.db.transaction(() => {})
      expect(read()).toBe('green')
      other.settings.set('colour', 'blue')
      expect(own.db.transaction(read)).toBe('blue')
    })
  })

  test('holds nothing that was undone', () => {
    const { own, read } = connections()
    const undone = () =>
      own.db.transaction(() => {
        own.db.transaction(() => own.settings.set('colour', 'green'))
        expect(read()).toBe('green')
        throw new Error('undo')
      })
    expect(undone).toThrow('undo')
    expect(read()).toBe('red')
  })
})
