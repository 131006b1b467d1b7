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

test("the log's head is right after an entry is undone, and after another connection adds one", () => {
  const { own, other } = connections()
  const entry = { time: 0, event: 'operator', decision: 'grant', reason: 'a test' }
  const append = ({ db, audit }) => db.transaction(() => db.reading(() => audit.append(entry, []).head))
  const undone = () =>
    own.db.transaction(() => {
      append(own)
      throw new Error('undo')
    })
  append(own)
  expect(undone).toThrow('undo')
  const heads = [append(own), append(other), append(own), append(own)]
  const lines = own.db.all('SELECT entry FROM audit').map(({ entry }) => JSON.parse(entry))
  expect(heads.map(({ sequence }) => sequence)).toEqual([2, 3, 4, 5])
  expect(lines.slice(1).map(({ previous }) => previous)).toEqual(lines.slice(0, -1).map(({ hash }) => hash))
})
