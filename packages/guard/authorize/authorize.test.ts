import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { generateKey, issue, RevocationSet } from '../../core/index.js'
import { LinkRule } from '../../core/rules/link-rule.js'
import { parseRule } from '../../core/rules/rule-text.js'
import { canonicalAccess } from '../../core/rules/target.js'
import { Authenticator } from '../../core/verify/authenticator.js'
import { authorize } from './authorize.js'
import { isDenial, isPermit, mostSevere } from './result.js'

const root = generateKey()

async function token(terms, { revoked = [], issuerPath = 'root' } = {}) {
  const holder = await issue(root, { agent: 'a', ...(Array.isArray(terms) ? { allow: terms } : terms) })
  const revocations = new RevocationSet()
  for (const claim of revoked) revocations.addClaim(holder.id, claim)
  const rights = new Authenticator([root.publicKey], revocations).verifyChain(holder.token, Date.now() / 1000)
  return { rights, issuerPath, charges: [] }
}

const ended = (code, former?) => ({
  cause: { authorized: false, code, reason: code },
  formerRights: () => former?.rights,
})

const principal = (tokens, { deny = [], ...rest } = {}) => ({
  tokens: [tokens].flat(),
  inactive: [],
  isMain: false,
  localDenies: deny.map((rule) => new LinkRule(parseRule(rule))),
  ...rest,
})

function access(text, more = {}) {
  const [, scope = 'hold', resource] = /^(?:(\w+) )?(.*)$/.exec(text)
  return { type: 'access', access: canonicalAccess({ scope, resource }), check: 'grant', name: resource, ...more }
}

const denialOf = (who, ...requirements) => mostSevere(authorize(who, requirements).filter(isDenial))
const codeOf = (who, ...requirements) => denialOf(who, ...requirements)?.code ?? 'allowed'

const READ = access('read file:/a')

describe('a caller with no active token', () => {
  test('is refused even a call that requires nothing', () => {
    expect(codeOf(principal([]))).toBe('unknown_agent')
    expect(codeOf(principal([], { inactive: [ended('expired')] }), READ)).toBe('expired')
  })
})

describe('an access that needs a grant', () => {
  test('is allowed by the first token that allows it, which the permit names', async () => {
    const [other, own] = [await token(['write file:/a']), await token(['read file:/**'])]
    expect(authorize(principal([other, own]), [READ])).toMatchObject([
      { allowed: true, token: own, rule: 'read file:/**' },
    ])
  })

  test('is refused by a deny before a missing grant', async () => {
    const [silent, denying] = [
      await token(['write file:/a']),
      await token({ allow: ['read file:/**'], deny: ['read file:/a'] }),
    ]
    expect(codeOf(principal(silent), READ)).toBe('not_granted')
    expect(denialOf(principal([silent, denying]), READ)).toMatchObject({ code: 'denied_by_rule', token: denying })
  })

  test('is refused by a local deny, whatever the tokens allow', async () => {
    const who = principal(await token(['read file:/**']), { deny: ['read file:/b', 'read file:/a'] })
    expect(denialOf(who, READ)).toMatchObject({ code: 'denied_by_rule', rule: 'read file:/a', nonOverridable: false })
    expect(codeOf(who, access('read file:/c'))).toBe('allowed')
  })

  test('takes the code of an ended token that gave it, and is never allowed by one', async () => {
    const [own, former] = [await token(['write file:/a']), await token(['read file:/a'])]
    const inactive = [ended('bad_signature'), ended('expired', own), ended('revoked', former)]
    expect(codeOf(principal(own, { inactive }), READ)).toBe('revoked')
    expect(codeOf(principal(own, { inactive }), access('read file:/b'))).toBe('not_granted')
  })

  test('shows a claim that was revoked from an ended token', async () => {
    const ask = async (terms) =>
      denialOf(
        principal(await token([]), { inactive: [ended('expired', await token(terms, { revoked: ['scope:read'] }))] }),
        READ,
      )
    expect((await ask(['read file:/a'])).code).toBe('revoked')
    expect(await ask({ deny: ['read file:/a'] })).toMatchObject({ code: 'not_granted', nonOverridable: true })
  })

  test('shows a revoked claim to a pause, behind any deny', async () => {
    const revoked = ['read file:/a']
    const denying = await token({ allow: ['read file:/**'], deny: ['read file:/a', 'read file:/b'] }, { revoked })
    const local = (tokens, rest) => denialOf(principal(tokens, { deny: revoked, ...rest }), READ)
    expect(denialOf(principal(denying), READ)).toMatchObject({ code: 'denied_by_rule', nonOverridable: true })
    expect(denialOf(principal(denying), access('read file:/b')).nonOverridable).toBe(false)
    expect(local(denying).nonOverridable).toBe(true)
    const inactive = [ended('revoked', await token(revoked))]
    expect(local(await token(['write file:/a']), { inactive }).nonOverridable).toBe(true)
    expect(local(await token(['write file:/a'])).nonOverridable).toBe(false)
  })
})

describe('an access that needs no grant', () => {
  const [anyDeny, specific] = ['denies', 'specific-denies'].map((check) => access('read file:/a', { check }))

  test("is refused by a token's deny, unless another token allows it", async () => {
    const [silent, allowing] = [await token(['write file:/a']), await token(['read file:/a'])]
    const denying = await token({ deny: ['read file:/a'] })
    expect(authorize(principal(silent), [anyDeny])).toEqual([])
    expect(codeOf(principal([silent, denying]), anyDeny)).toBe('denied_by_rule')
    expect(codeOf(principal([denying, allowing]), anyDeny)).toBe('allowed')
  })

  test("may ignore a task's `only`, and no other deny", async () => {
    const only = { rule: 'read file:/**', except: ['file:/b'] }
    for (const who of [principal(await token({ deny: [only] })), principal(await token([]), { deny: [only] })]) {
      expect([codeOf(who, anyDeny), codeOf(who, specific)]).toEqual(['denied_by_rule', 'allowed'])
    }
    const narrower = await token({ deny: [{ rule: 'read file:/a*', except: ['file:/ab'] }] })
    expect(codeOf(principal(narrower), specific)).toBe('denied_by_rule')
  })

  test('is not touched by a revoked scope', async () => {
    const who = principal(await token(['read file:/**'], { revoked: ['scope:read'] }))
    expect([READ, anyDeny, specific].map((each) => codeOf(who, each))).toEqual(['revoked', 'allowed', 'allowed'])
  })
})

test.each([
  [{ isMain: true, promptable: true, allow: ['read file:/a'] }, true],
  [{ isMain: true, promptable: true, allow: [], check: 'none' }, true],
  [{ isMain: true, promptable: true, allow: [] }, false],
  [{ isMain: true, promptable: false, allow: ['read file:/a'] }, false],
  [{ isMain: false, promptable: true, allow: ['read file:/a'] }, false],
])('a protected file is refused, and with %j the person may be asked: %s', async (given, expected) => {
  const { isMain, promptable, allow, check = 'grant' } = given
  const requirement = access('read file:/a', { check, protection: { what: 'x', promptable } })
  expect(denialOf(principal(await token(allow), { isMain }), requirement)).toMatchObject({
    code: 'protected',
    promptable: expected,
  })
})

test('claims add up along one issuer path, and not across two', async () => {
  const claims = { type: 'claims', claims: [access('scope:admin'), access('capability:boot')] }
  const [admin, boot] = [{ claims: ['scope:admin'] }, { claims: ['capability:boot'] }]
  const elsewhere = await token(boot, { issuerPath: 'other' })
  expect(codeOf(principal([elsewhere, await token(admin), await token(boot)]), claims)).toBe('allowed')
  expect(codeOf(principal([elsewhere, await token(admin)]), claims)).toBe('not_granted')
  expect(authorize(principal([]), [claims]).filter(isPermit)).toEqual([])
})

test('alternatives pass if one passes whole, and else report the first', async () => {
  const who = principal(await token(['read file:/a']))
  const [b, c] = [access('read file:/b'), access('read file:/c')]
  expect(codeOf(who, { type: 'either', options: [[b], [READ]] })).toBe('allowed')
  expect(denialOf(who, { type: 'either', options: [[b], [READ, c]] }).requirement).toBe(b)
})

test('what cannot be met is refused, and only a doubt may be put to the person', async () => {
  const who = principal(await token([]))
  const failing = (code) => denialOf(who, { type: 'unmeetable', cause: ended(code).cause })
  expect(failing('malformed')).toMatchObject({ code: 'malformed', promptable: false })
  expect(failing('cannot_tell')).toMatchObject({ code: 'cannot_tell', promptable: true })
})

describe('an unknown resource', () => {
  const unknown = (scope, kind, partly?) => ({
    type: 'unknown',
    scope,
    kind,
    partly: partly && access(`${scope} ${partly}`),
  })
  const ask = async (requirement, terms, { revoked, deny } = {}) =>
    codeOf(principal(await token(terms, { revoked }), { deny }), requirement)

  test('passes only for a caller that holds every one of its kind', async () => {
    const table = unknown('read', 'table')
    expect(await ask(table, ['read table:*'])).toBe('allowed')
    expect(await ask(table, ['read table:a'])).toBe('cannot_tell')
    expect(await ask(table, ['read table:*'], { deny: ['read table:a'] })).toBe('cannot_tell')
    expect(await ask(unknown('read', 'file'), ['read file:/**'])).toBe('cannot_tell')
    expect(await ask(unknown('read', 'file'), ['read file:/**', 'execute cmd:*'])).toBe('allowed')
  })

  test('that is a command is checked by its known words, and a deny that may apply is a doubt', async () => {
    const push = unknown('execute', 'cmd', 'cmd:git push')
    expect(await ask(push, ['execute cmd:git'])).toBe('allowed')
    expect(await ask(push, ['execute cmd:ls'])).toBe('not_granted')
    expect(await ask(push, ['execute cmd:git'], { deny: ['execute cmd:git push'] })).toBe('cannot_tell')
  })

  test('that is a page passes only if the whole site would', async () => {
    const page = unknown('read', 'url', 'url:https://a.example/')
    const site = 'read url:https://a.example'
    expect(await ask(page, [site], { deny: ['read url:https://b.example/x'] })).toBe('allowed')
    expect(await ask(page, [])).toBe('cannot_tell')
    expect(await ask(page, ['read url:https://a.example/*'])).toBe('cannot_tell')
    expect(await ask(page, [site], { deny: ['read url:https://a.example/x'] })).toBe('cannot_tell')
    expect(await ask(page, [{ rule: site, except: ['url:https://a.example/x'] }])).toBe('cannot_tell')
    const [cut, whole] = [await token([site], { revoked: ['scope:read'] }), await token([site])]
    expect(codeOf(principal([cut, whole]), page)).toBe('cannot_tell')
  })
})

test('a further local deny or requirement never turns a refusal into an allow', async () => {
  const rules = ['read', 'write'].flatMap((scope) => ['/a', '/b', '/**'].map((name) => `${scope} file:${name}`))
  const tokens = await Promise.all(rules.map((rule, index) => token({ allow: [rule], deny: rules.slice(index + 4) })))
  const requirements = fc.array(
    fc.tuple(fc.constantFrom(...rules.filter((rule) => !rule.includes('*'))), fc.constantFrom('grant', 'denies')),
  )
  fc.assert(
    fc.property(fc.subarray(tokens), fc.subarray(rules), requirements, requirements, (held, deny, some, more) => {
      const ask = (who, asked) => codeOf(who, ...asked.map(([text, check]) => access(text, { check })))
      if (ask(principal(held, { deny }), [...some, ...more]) === 'allowed')
        expect(ask(principal(held), some)).toBe('allowed')
    }),
  )
})
