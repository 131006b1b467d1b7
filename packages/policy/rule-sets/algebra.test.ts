import fc from 'fast-check'
import { expect, test } from 'vitest'
import { LinkRule } from '../../core/rules/link-rule.js'
import { parseRule } from '../../core/rules/rule-text.js'
import { canonicalAccess } from '../../core/rules/target.js'
import { mayOverlap, narrow } from './algebra.js'

const pick = (...items) => fc.constantFrom(...items)
const pathOf = (segment, minLength = 1) =>
  fc.array(segment, { minLength, maxLength: 3 }).map((parts) => parts.map((p) => `/${p}`).join(''))
const [name, glob] = [pick('a', 'b', 'ab'), pick('a', 'b', '*', 'a*', '*b')]
const deep = fc.oneof(glob, pick('**'))
const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(''))

const KINDS = [
  ['file', pathOf(deep), pathOf(name)],
  ['memory', glob, name],
  ['table', joined(pick('', 's.', '*.'), glob), joined(pick('', 's.'), name)],
  ['cmd', pick('*', 'git', 'git push', 'git log', 'ls'), pick('git', 'git push x', 'git log', 'ls')],
  [
    'url',
    joined(
      pick('https://*', 'https://*.x.org', 'https://a.x.org', '*://a.x.org', 'https://a.x.org:*'),
      pathOf(deep, 0),
    ),
    joined(pick('https://a.x.org', 'https://b.x.org', 'http://a.x.org', 'https://a.x.org:81'), pathOf(name)),
  ],
]

function forAll(kind, pattern, resource, check) {
  const rule = pattern.map((text) => parseRule(`read ${kind}:${text}`))
  const targets = fc.array(
    resource.map((text) => canonicalAccess({ scope: 'read', resource: `${kind}:${text}` })),
    { minLength: 12 },
  )
  fc.assert(
    fc.property(rule, rule, targets, (a, b, all) => all.forEach((target) => void check(a, b, target))),
    { numRuns: 400 },
  )
}

const allows = (rules, target) => rules.some((rule) => new LinkRule(rule).allows(target) >= 0)

test.each(KINDS)('%s: what is given is within the offer', (...kind) =>
  forAll(...kind, (wanted, offer, target) => {
    const { allow, boundaries } = narrow([wanted], [offer])
    const isGiven = allows(allow, target) && !boundaries.some((boundary) => new LinkRule(boundary).denies(target) >= 0)
    if (isGiven) expect(allows([offer], target)).toBe(true)
  }),
)

test.each(KINDS)('%s: no overlap is missed', (...kind) =>
  forAll(...kind, (held, named, target) => {
    if (allows([held], target) && new LinkRule(named).denies(target) >= 0) expect(mayOverlap(held, named)).toBe(true)
  }),
)

test.each([
  ['table:orders', 'table:customers'],
  ['table:sales.*', 'table:hr.*'],
  ['url:https://*.example.org', 'url:https://*.example.com'],
  ['url:https://a.org/docs/**', 'url:https://a.org/admin/**'],
  ['file:/srv/src/a.ts', 'file:/**/keys/**'],
  ['file:/srv/src/**', 'file:/srv/data/**'],
  ['cmd:git log', 'cmd:git push'],
])('%s is apart from %s', (held, named) => {
  expect(mayOverlap(parseRule(`read ${held}`), parseRule(`read ${named}`))).toBe(false)
})
