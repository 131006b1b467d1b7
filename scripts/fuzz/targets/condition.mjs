// A policy's conditions. One that parses reads back the same, and holds for no attribute that is missing.
import assert from 'node:assert/strict'
import { formatCondition, testCondition } from '../../../dist/lib/core/rules/condition.js'
import { conditionOf } from '../../../dist/lib/policy/parse.js'
import { unlessRefused } from '../expect.mjs'

export const seeds = [
  'agent.type == "coder"',
  "task.risk in [1, 'two', true]",
  'environment.hour >= 9',
  'resource.path glob "src/*"',
  'agent.trusted != false',
]
export const words = [...'"\'[],.\\ <>=!', ' in ', ' glob ', ' && ', 'null', '{}', '0.5', 'agent.']

export function check(input) {
  const condition = unlessRefused('invalid_input', () => conditionOf(input))
  if (!condition) return false
  assert.equal(formatCondition(conditionOf(formatCondition(condition))), formatCondition(condition))
  assert.equal(testCondition(condition, {}), undefined)
  return true
}
