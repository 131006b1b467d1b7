import { readFileSync } from 'node:fs'
import { deflateSync } from 'fflate'
import * as forging from '../../test/support/forge.mjs'

const { EXECUTE, HOLD, hex, NOW, READ, replacing, sha256, testKey, tokenOf, WRITE } = forging

/** The same cases for each version of the format, and then those that only version 2 has. */
export function chainVectors(format) {
  const append = (links, fields) => forging.append(links, { format, ...fields })
  const forge = (...links) => links.reduce((above, fields) => append(above, fields), [])
  const proofOf = (links, request, changes) => forging.proofOf(links, request, { format, ...changes })
  const presentationOf = (links, request, changes) => forging.presentationOf(links, request, { format, ...changes })

  const file = (scopes, pattern, ...rest) => [scopes, 'file', [pattern], ...rest]
  const access = (scope, resource, attributes) => ({ scope, resource, attributes })
  const WRITE_SOURCE = access('write', 'file:/srv/app/src/a.ts')
  const READ_SOURCE = access('read', 'file:/srv/app/src/a.ts')

  const LEAD = { agent: 'lead', allow: [file(READ | WRITE, '/srv/app/**')] }
  const CODER = { agent: 'coder', allow: [file(READ | WRITE, '/srv/app/src/**')], expires: NOW + 600 }
  const chain = forge(LEAD, { ...CODER, role: 'coder', task: 'T-7' })
  const [lead, coder] = chain
  const sibling = append([lead], { ...CODER, agent: 'sibling' })
  const three = append(chain, { ...CODER, agent: 'tester' })
  const withCoder = (fields) => forge(LEAD, { ...CODER, ...fields })
  const withRule = (rule) => withCoder({ allow: [...CODER.allow, rule] })
  const ofLength = (length) => forge(...Array(length).fill({ ...LEAD, agent: 'a', maxDepth: 40 }))

  /** The same signed content in other bytes or text. */
  const respelt = (change) => [lead, { ...coder, text: change(coder) }]
  const rewrapped = (from, to) => respelt(({ bytes }) => replacing(from, to)(bytes).toString('base64url'))

  const steps = ({ payload, signed, id, text }) => ({
    payload: payload.toString('hex'),
    sig_structure: signed.toString('hex'),
    id,
    text,
  })

  const example = {
    keys: Object.fromEntries(['root', 'lead', 'coder'].map((label) => [label, testKey(label).publicKey])),
    links: chain.map(steps),
    token: tokenOf(chain),
    request: WRITE_SOURCE,
    proof: steps(proofOf(chain, WRITE_SOURCE)),
    presentation: presentationOf(chain, WRITE_SOURCE),
  }

  function token(name, code, links, rest) {
    return { name, token: tokenOf(links), key: links.at(-1).key.label, now: NOW, request: WRITE_SOURCE, ...rest, code }
  }

  const pay = (where) => [EXECUTE, 'tool', ['pay'], [], where]
  const payer = forge({
    allow: [
      pay([
        ['amount', '<=', 99.5],
        ['currency', 'in', ['EUR', 'USD']],
      ]),
    ],
  })
  const capped = forge({ allow: [[EXECUTE, 'tool', ['*']]], deny: [pay([['amount', '>', 100]])] })
  const paying = (attributes) => ({ request: access('execute', 'tool:pay', attributes) })
  const capable = forge({ allow: [[HOLD, 'capability', ['edit']], file(WRITE, '/srv/**', [], [], 'edit')] }, CODER)
  const revokedClaim = (link, claim, rest) => ({ revoked: { claims: { [link.id]: [claim] } }, ...rest })
  const guarded = withCoder({ deny: [file(WRITE, '/**/.env.*', ['/**/.env.example'])] })
  const writing = (path) => ({ request: access('write', `file:${path}`) })

  const rules = [
    token('one link', 'allowed', [lead]),
    token('two links', 'allowed', chain),
    token('32 links', 'allowed', ofLength(32)),
    token('the leaf lacks the right', 'not_granted', chain, writing('/srv/app/a.ts')),
    token('no scope implies another', 'not_granted', chain, { request: access('execute', 'file:/srv/app/src/a.ts') }),
    token('a link with no rules', 'not_granted', withCoder({ allow: undefined })),
    token('a link wider than its parent, outside', 'not_granted', withRule(file(WRITE, '/**')), writing('/etc/passwd')),
    token('a link wider than its parent, inside', 'allowed', withRule(file(WRITE, '/**')), writing('/srv/app/a.ts')),
    token('deny beats allow', 'denied_by_rule', guarded, writing('/srv/app/src/.env.local')),
    token('an exception to a deny', 'allowed', guarded, writing('/srv/app/src/.env.example')),
    token('an exception to an allow', 'not_granted', withCoder({ allow: [file(WRITE, '/**', ['/**/a.ts'])] })),
    token('a deny, and no allow', 'denied_by_rule', forge({ deny: LEAD.allow })),
    token('a deny above', 'denied_by_rule', forge({ ...LEAD, deny: [file(WRITE, '/**/a.ts')] }, CODER)),
    token('a path with ..', 'malformed', chain, writing('/srv/app/src/../../../etc/passwd')),
    token('conditions met', 'allowed', payer, paying({ amount: 99.5, currency: 'EUR' })),
    token('a condition not met', 'not_granted', payer, paying({ amount: 100, currency: 'EUR' })),
    token('a missing argument passes no allow', 'not_granted', payer, paying({ amount: 1 })),
    token('a false condition lifts a deny', 'allowed', capped, paying({ amount: 100 })),
    token('an argument of another type lifts no deny', 'denied_by_rule', capped, paying({ amount: '1' })),
    token('a plain name', 'allowed', capable.slice(0, 1), { request: { claim: 'capability:edit' } }),
    token('a plain name that was not handed on', 'not_granted', capable, { request: { claim: 'capability:edit' } }),
    token('a rule gives no plain name', 'not_granted', chain, { request: { claim: 'scope:write' } }),
  ]

  const inSwarm = forge({ ...LEAD, context: [['swarm', '123']] }, CODER)
  const retired = forge({ ...LEAD, signedBy: testKey('retired root') })

  const circumstances = [
    token('the last second', 'allowed', chain, { now: NOW + 599 }),
    token('the second of expiry', 'expired', chain, { now: NOW + 600 }),
    token('a link that outlives its parent', 'expired', withCoder({ expires: NOW + 9000 }), { now: NOW + 3600 }),
    token('30 s early', 'allowed', chain, { now: NOW - 30 }),
    token('31 s early', 'not_yet_valid', chain, { now: NOW - 31 }),
    token('the right context', 'allowed', inSwarm, { context: { swarm: '123', other: 'x' } }),
    token('another context', 'wrong_context', inSwarm, { context: { swarm: '124' } }),
    token('no context', 'wrong_context', inSwarm),
    token('the right audience', 'allowed', withCoder({ audience: 'files.example' }), { audience: 'files.example' }),
    token('another audience', 'wrong_audience', withCoder({ audience: 'files.example' }), { audience: 'db.example' }),
    token('a verifier with no audience', 'wrong_audience', withCoder({ audience: 'files.example' })),
    token('at the depth limit', 'allowed', forge({ ...LEAD, maxDepth: 1 }, CODER)),
    token('past the depth limit', 'too_deep', forge({ ...LEAD, maxDepth: 1 }, CODER, { ...CODER, agent: 'tester' })),
    token('a budget, and no ledger', 'no_ledger', withCoder({ maxUses: 5 })),
    token(
      'a budget in an account, and no ledger',
      'no_ledger',
      withCoder({ maxUses: 5, account: Buffer.alloc(12, 7) }),
    ),
    token('an account with no budget', 'malformed', withCoder({ account: Buffer.alloc(12, 7) })),
    token('a root before its trust ends', 'allowed', retired, { now: NOW + 59 }),
    token('a root when its trust ends', 'untrusted_root', retired, { now: NOW + 60 }),
    token('an unknown root', 'untrusted_root', forge({ ...LEAD, signedBy: testKey('stranger') })),
    token('a root trusted for another purpose', 'untrusted_root', forge({ ...LEAD, signedBy: testKey('publisher') })),
  ]

  const revocations = [
    token('the leaf is revoked', 'revoked', chain, { revoked: { links: [coder.id] } }),
    token('an ancestor is revoked', 'revoked', three, { revoked: { links: [lead.id] } }),
    token('a sibling is revoked', 'allowed', sibling, { revoked: { links: [coder.id] } }),
    token('a child is revoked', 'allowed', [lead], { revoked: { links: [coder.id] } }),
    token('the root key is revoked', 'revoked', chain, { revoked: { keys: [testKey('root').publicKey] } }),
    token("an ancestor's key is revoked", 'revoked', three, { revoked: { keys: [lead.key.publicKey] } }),
    token('a revoked root whose trust has ended', 'revoked', retired, {
      now: NOW + 60,
      revoked: { keys: [testKey('retired root').publicKey] },
    }),
    token('a revoked scope', 'revoked', three, revokedClaim(lead, 'scope:write')),
    token(
      'a revoked scope leaves the others',
      'allowed',
      three,
      revokedClaim(lead, 'scope:write', { request: READ_SOURCE }),
    ),
    token('a revoked resource', 'revoked', three, revokedClaim(coder, 'resource:file:/srv/app/src/*.ts')),
    token('a revoked rule', 'revoked', three, revokedClaim(coder, 'write file:/srv/**')),
    token('a revoked capability takes its rules', 'revoked', capable, revokedClaim(capable[0], 'capability:edit')),
    token('a revoked role takes the link', 'revoked', three, revokedClaim(coder, 'role:coder')),
  ]

  const IDENTITY = hex(`01${'00'.repeat(31)}`)
  const stranger = testKey('stranger')

  const forgeries = [
    token("a child's key with its parent's links", 'bad_proof', [lead], { key: 'coder' }),
    token('the first link cut off', 'malformed', three.slice(1)),
    token('a middle link cut out', 'malformed', [lead, three[2]]),
    token('links out of order', 'malformed', [lead, three[2], coder]),
    token('a link twice', 'malformed', [lead, coder, coder]),
    token('a link from another chain', 'malformed', [...sibling, three[2]]),
    token('a link signed by a stranger', 'bad_signature', withCoder({ signedBy: stranger })),
    token(
      'a stranger who names the right signer',
      format === 1 ? 'bad_signature' : 'malformed',
      withCoder({ signedBy: stranger, signer: lead.key.bytes }),
    ),
    token(
      'a stranger who names the root',
      'bad_signature',
      forge({ ...LEAD, signedBy: stranger, signer: testKey('root').bytes }),
    ),
    token('a holder key of small order', 'malformed', withCoder({ holder: IDENTITY })),
    token('a link signed as a proof', 'malformed', withCoder({ type: 'proof' })),
    token('a link signed as another type, then relabelled', 'bad_signature', [
      lead,
      { ...coder, text: replacing('6c697374', '6c696e6b')(withCoder({ type: 'list' })[1].bytes).toString('base64url') },
    ]),
  ]

  const bad = (name, links) => token(name, 'malformed', links)
  const edited = (from, to) => withCoder({ edit: replacing(from, to) })
  const bounded = (from, to) =>
    withCoder({ allow: [...CODER.allow, pay([['n', '<=', 1.5]])], edit: replacing(from, to) })
  const ONE_AND_A_HALF = 'fb3ff8000000000000'

  const encodings = [
    bad('33 links', ofLength(33)),
    bad(
      'base64url with padding',
      respelt(({ text }) => `${text}=`),
    ),
    bad('no tag', rewrapped('d284', '84')),
    bad('an unprotected header', rewrapped('6c696e6ba0', '6c696e6ba1044131')),
    bad(
      'a long head on the signature',
      respelt(({ bytes }) =>
        Buffer.concat([bytes.subarray(0, -66), hex('590040'), bytes.subarray(-64)]).toString('base64url'),
      ),
    ),
    bad(
      'a byte after the link',
      respelt(({ bytes }) => Buffer.concat([bytes, hex('00')]).toString('base64url')),
    ),
    bad('a byte after the payload', withCoder({ edit: (payload) => Buffer.concat([payload, hex('00')]) })),
    bad(`version ${format + 1}`, withCoder({ version: format + 1 })),
    bad('no version', withCoder({ version: undefined })),
    bad('an unknown field', withCoder({ unknown: 1 })),
    bad('no expiry', withCoder({ expires: undefined })),
    bad('an expiry as a float', withCoder({ expires: NOW + 600.5 })),
    bad('a short nonce', withCoder({ nonce: hex('00') })),
    bad('a line break in a name', withCoder({ role: 'a\nb' })),
    bad('an empty list', withCoder({ deny: [] })),
    bad(
      'a context out of order',
      withCoder({
        context: [
          ['b', '1'],
          ['a', '1'],
        ],
      }),
    ),
    bad(
      'a context key twice',
      withCoder({
        context: [
          ['a', '1'],
          ['a', '2'],
        ],
      }),
    ),
    bad('a padded integer', edited('24181f', '2419001f')),
    bad('a map key twice', edited('24181f', '23181f')),
    bad('a tag in the payload', edited('24181f', '24c1181f')),
    bad('text that is not UTF-8', edited('636f646572', '636f6465ff')),
    bad('a whole number as a float', bounded(ONE_AND_A_HALF, 'fb3ff0000000000000')),
    bad('an integer below -2^31', bounded(ONE_AND_A_HALF, '3a80000000')),
    bad('a rule with no scopes', withRule(file(0, '/a'))),
    bad('a rule with an unknown scope', withRule(file(32 | READ, '/a'))),
    bad('a rule with no patterns', withRule([READ, 'file', []])),
    bad('a rule that ends in an empty field', withRule(file(READ, '/a', []))),
    bad('a relative pattern', withRule(file(READ, 'src/**'))),
    bad('a needless escape', withRule(file(READ, '/\\a'))),
    bad('an unknown operator', withRule(pay([['n', '=~', 'x']]))),
    bad('an empty list of values', withRule(pay([['n', 'in', []]]))),
  ]

  const tokens = [...rules, ...circumstances, ...revocations, ...forgeries, ...encodings]

  function presentation(name, code, changes, rest) {
    const signed = presentationOf(chain, rest?.request ?? WRITE_SOURCE, changes)
    return { name, presentation: signed, audience: 'files.example', now: NOW, request: WRITE_SOURCE, ...rest, code }
  }

  const framed = (links) =>
    Buffer.concat(links.flatMap(({ bytes }) => [Buffer.of(bytes.length >> 8, bytes.length & 255), bytes]))
  const dictionary = Buffer.from(
    readFileSync(new URL('../../docs/vectors/packing-dictionary.txt', import.meta.url), 'utf8'),
    'base64',
  )
  function packed(name, code, bytes, version = 1, signed = chain) {
    const part = Buffer.concat([Buffer.of(version), deflateSync(bytes, { dictionary })]).toString('base64url')
    return presentation(name, code, {}, { presentation: `capproof1.${part}.${proofOf(signed, WRITE_SOURCE).text}` })
  }
  const wordy = forge({ allow: [...LEAD.allow, [EXECUTE, 'cmd', ['git status', 'git diff', 'git log', 'npm test']]] })

  const reader = forge({ allow: [[READ, 'url', ['https://api.example/notes/**']]] })
  function http(name, code, request, signed = request) {
    const audience = 'https://api.example'
    return presentation(
      name,
      code,
      {},
      { request, audience, presentation: presentationOf(reader, signed, { audience }) },
    )
  }
  const GET = { method: 'GET', url: 'https://api.example/notes/1?full=true' }
  const digest = `sha-256=:${sha256('{}').toString('base64')}:`

  const presentations = [
    presentation('a good presentation', 'allowed'),
    presentation(
      'a request with arguments',
      'allowed',
      {},
      { request: { ...WRITE_SOURCE, attributes: { b: [1.5, null], a: '\u00e9' } } },
    ),
    presentation('sent twice', 'replayed', {}, { times: 2 }),
    presentation('a signed request that is not granted', 'not_granted', {}, writing('/etc/passwd')),
    presentation('a revoked chain', 'revoked', {}, { revoked: { links: [lead.id] } }),
    presentation('59 s old', 'allowed', {}, { now: NOW + 59 }),
    presentation('60 s old', 'bad_proof', {}, { now: NOW + 60 }),
    presentation('30 s ahead', 'allowed', { issuedAt: NOW + 30 }),
    presentation('31 s ahead', 'bad_proof', { issuedAt: NOW + 31 }),
    presentation('for another audience', 'bad_proof', { audience: 'db.example' }),
    presentation('for another request', 'bad_proof', {}, { presentation: presentationOf(chain, READ_SOURCE) }),
    presentation('for another token', 'bad_proof', { link: lead.id }),
    presentation("by the parent's key", 'bad_proof', { signedBy: lead.key }),
    presentation('a bare token', 'bad_proof', {}, { presentation: tokenOf(chain) }),
    presentation('a proof signed as a link', 'malformed', { type: 'link' }),
    presentation('an unknown field', 'malformed', { unknown: 1 }),
    presentation(`version ${format + 1}`, 'malformed', { version: format + 1 }),
    presentation('a short nonce', 'malformed', { nonce: hex('00') }),
    packed('packed links', 'allowed', framed(chain)),
    packed('packed links that draw on the dictionary', 'allowed', framed(wordy), 1, wordy),
    packed('packed links of version 2', 'malformed', framed(chain), 2),
    packed('packed links, cut short', 'malformed', framed(chain).subarray(0, -1)),
    packed('packed links with a byte added', 'malformed', Buffer.concat([framed(chain), hex('00')])),
    packed('packed links that inflate past the limit', 'malformed', Buffer.alloc(49_153, 1)),
    http('an HTTP GET', 'allowed', GET),
    http('an HTTP GET with a body', 'allowed', { ...GET, digest }),
    http('an HTTP PUT, which writes', 'not_granted', { ...GET, method: 'PUT', digest }),
    http('an HTTP GET that names another method', 'not_granted', { ...GET, url: `${GET.url}&%5Fmethod=DELETE` }),
    http('an HTTP request with another query', 'bad_proof', { ...GET, url: `${GET.url}&all` }, GET),
    http('an HTTP request with a body added', 'bad_proof', { ...GET, digest }, GET),
  ]

  if (format === 1) return { example, tokens, presentations }

  const OLD = { format: 1 }
  const person = ['https://login.example', '248289761001']
  const mixed = forge({ ...LEAD, ...OLD }, CODER)
  const newTokens = [
    token('version 2 under version 1', 'allowed', mixed),
    token('version 1 under version 2', 'allowed', withCoder(OLD)),
    token('version 2 under a revoked version 1', 'revoked', mixed, { revoked: { links: [mixed[0].id] } }),
    token('version 1 under version 2, by a stranger', 'bad_signature', withCoder({ ...OLD, signedBy: stranger })),
    token('a person', 'allowed', forge({ ...LEAD, person }, CODER)),
    bad('a person below the root', withCoder({ person })),
    bad('a person in version 1', forge({ ...LEAD, ...OLD, person })),
    bad('a person with no subject', forge({ ...LEAD, person: person.slice(0, 1) })),
    bad('a signer below the root', withCoder({ signer: lead.key.bytes })),
    bad('a root with no signer', forge({ ...LEAD, signer: undefined })),
    bad('version 1 with no signer', withCoder({ ...OLD, signer: undefined })),
    bad("version 2 with version 1's algorithm", withCoder({ algorithmOf: 1 })),
    bad("version 1 with version 2's algorithm", withCoder({ ...OLD, algorithmOf: 2 })),
    bad("version 2 with version 1's layout", withCoder({ ...OLD, version: 2, algorithmOf: 2 })),
    bad("version 2 with version 1's nonce", withCoder({ nonce: Buffer.alloc(12, 7) })),
    bad('an unknown CWT claim', withCoder({ unknownClaim: 'issuer' })),
    bad('a CWT claim in the private claim', edited('3a00010000a5', '3a00010000a6036161')),
    bad(
      'a field outside the private claim',
      withCoder({ edit: (payload) => replacing('3a00010000', '2761613a00010000')(replacing('a5', 'a6')(payload)) }),
    ),
  ]
  const newPresentations = [
    presentation('a proof of version 1', 'allowed', OLD),
    presentation(
      'a chain of version 1',
      'allowed',
      {},
      { presentation: presentationOf(mixed.slice(0, 1), WRITE_SOURCE) },
    ),
    presentation("a proof with version 1's algorithm", 'malformed', { algorithmOf: 1 }),
  ]
  return { example, tokens: [...tokens, ...newTokens], presentations: [...presentations, ...newPresentations] }
}
