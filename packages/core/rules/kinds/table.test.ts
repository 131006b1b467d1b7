import { expect, test } from 'vitest'
import { table } from './table.js'

test.each([
  ['*', 'sales.orders', true, true],
  ['*', '*', true, true],
  ['*.*', '*', true, true],
  ['auth.users', '*', false, true],
  ['auth.*', '*', false, true],
  ['orders', 'orders', true, true],
  ['orders', 'public.orders', true, true],
  ['orders', 'sales.orders', false, true],
  ['orders', 'ORDERS', false, true],
  ['orders', 'orders_old', false, false],
  ['orders', '*', false, true],
  ['orders', 'sales.*', false, true],
  ['Orders', 'orders', true, true],
  ['Orders', 'Orders', true, true],
  ['log_*', 'log_a', true, true],
  ['log_*', 'log_a.secrets', false, false],
  ['public.orders', 'orders', true, true],
  ['public.*', 'orders', true, true],
  ['public.*', '*', false, true],
  ['auth.users', 'users', false, true],
  ['auth.users', 'public.users', false, false],
  ['auth.*', 'auth.*', true, true],
  ['auth.*', 'users', false, false],
  ['main.*', 'users', false, true],
  ['*.users', 'auth.users', true, true],
])('%s and %s: allows %s, denies %s', (rule, name, allows, denies) => {
  const pattern = table.patternOf(rule)
  expect([table.matcher(pattern, 'narrow')(name), table.matcher(pattern, 'broad')(name)]).toEqual([allows, denies])
  expect(table.matcher(pattern, 'narrow')(table.sample(pattern))).toBe(true)
})

test.each(['a.b.c', 'a.', '.a', '"User"'])('%s is not a rule', (text) => {
  expect(() => table.patternOf(text)).toThrow('is not a table')
})

test('the sample of every table is in no one schema', () => {
  expect(table.matcher('public.*', 'narrow')(table.sample('*'))).toBe(false)
})
