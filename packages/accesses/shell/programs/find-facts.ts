// The tests of `find` that look at a file's size or age. Each answers only what will still be so when find runs.

import type { Stats } from 'node:fs'
import { entriesIn } from '../../files/disk.js'
import { statOf } from '../../files/real-path.js'

type Fact = (file: string) => boolean | undefined

const UNITS: Record<string, number> = { c: 1, '': 512, k: 2 ** 10, M: 2 ** 20, G: 2 ** 30 }
const MINUTE = 60_000
const DAY = 24 * 60 * MINUTE

const ofPlainFile =
  (test: (stats: Stats) => boolean | undefined): Fact =>
  (file) => {
    const stats = statOf(file)
    return stats?.isFile() ? test(stats) : undefined
  }

/** `reference` is the file that `-newer` names, if the line leaves it alone. */
export function factOf(name: string, value: string, reference: string | undefined): Fact | undefined {
  const [, sign, amount, unit = ''] = /^([+-])(\d+)([ckMG]?)$/.exec(value) ?? []
  if (name === '-empty') {
    const isEmptyFile = ofPlainFile(({ size }) => size === 0)
    return (file) => (entriesIn(file).some((entry) => entry.isFile()) ? false : isEmptyFile(file))
  }
  if (name === '-size' && sign === '+') return ofPlainFile(({ size }) => size > Number(amount) * (UNITS[unit] ?? 1))
  if ((name === '-mtime' || name === '-mmin') && sign === '-' && unit === '') {
    // One unit more covers rounding.
    const oldest = Date.now() - (Number(amount) + 1) * (name === '-mmin' ? MINUTE : DAY)
    return ofPlainFile(({ mtimeMs }) => (mtimeMs < oldest ? false : undefined))
  }
  const since = name === '-newer' && reference !== undefined ? statOf(reference) : undefined
  return since?.isFile() ? ofPlainFile(({ mtimeMs }) => (mtimeMs < since.mtimeMs ? false : undefined)) : undefined
}
