// Rules and claims as people type them. A rule that parses fits in a link, reads back the same, and can be handed on.
import assert from 'node:assert/strict'
import { LIMITS } from '../../../dist/lib/core/limits.js'
import { effectOfRevoking } from '../../../dist/lib/core/rules/revoked-claim.js'
import { formatRule, parseRule } from '../../../dist/lib/core/rules/rule-text.js'
import { samplesOf } from '../../../dist/lib/core/rules/samples.js'
import { assertFitsLink, unlessRefused } from '../expect.mjs'

export const seeds = [
  'read,write file:/srv/**/*.ts',
  'write file:../a/',
  'read file:C:\\Users\\me',
  'execute cmd:git commit -m "a b" --no-*',
  'read url:https://*.example.org:8443/v1/**',
  'read url:*://[::1]:*',
  'admin table:sales.*',
  'execute tool:mcp__tracker__get*',
  'resource:memory:*',
  'context:swarm:1',
  'scope:write',
  'capability:agent_spawn',
]
export const words = [
  ...'*/\\.,:"\' %[]@~',
  '**',
  '..',
  'file:',
  'cmd:',
  'url:',
  'table:',
  'read ',
  '%2e',
  '<any>',
  'xn--',
]

export function check(input) {
  const claim = unlessRefused('invalid_input', () => effectOfRevoking(input))
  const rule = unlessRefused('invalid_input', () => parseRule(input))
  if (!rule) return claim !== undefined
  assert.deepEqual(claim?.deny, [rule], 'Revoking a rule must deny that rule')
  assert.ok(rule.patterns[0].length <= LIMITS.patternCharacters, 'The stored pattern is too long')
  assert.deepEqual(parseRule(formatRule(rule)[0]), rule, 'It reads back as another rule')
  const linked = assertFitsLink(rule)
  for (const { target } of samplesOf(linked))
    assert.equal(linked.denies(target), 0, 'As a deny it misses its own sample')
  return true
}
