// The signed messages other than links and proofs, built from the tables in the docs.
import { forge, hex, NOW, payloadOf, READ, seal, sha256, testKey } from '../../test/support/forge.mjs'

export function messageVectors(format) {
  const allow = [[READ, 'memory', ['*']]]
  const chain = forge({ agent: 'lead', allow, format }, { agent: 'coder', allow, format })
  const [lead, coder] = chain
  const [root, publisher, approver, stranger] = ['root', 'publisher', 'approver', 'stranger'].map(testKey)
  const EXPIRES = NOW + 3600

  /** The good case that `fields` make, and the ways to spoil a message of any type. `wrap` adds its prefix. */
  function kindOf(type, key, fields, wrap) {
    const make = (name, code, changes = {}, more = {}) => {
      const { signedBy = key, as = type, links = chain, reads } = more
      const labelled = Object.entries({ '-1': format, ...fields, ...changes }).map(([label, value]) => [
        Number(label),
        value,
      ])
      const { text, payload } = seal(as, payloadOf(labelled, format), signedBy, format)
      return { type, name, code, message: wrap(text, links), payload: payload.toString('hex'), reads }
    }
    const spoilt = [
      make('signed by another key', 'bad_signature', {}, { signedBy: stranger }),
      make('signed as a link', 'malformed', {}, { as: 'link' }),
      make(`version ${format + 1}`, 'malformed', { '-1': format + 1 }),
      make('an unknown field', 'malformed', { '-20': 1 }),
    ]
    return [make, spoilt]
  }

  const withChain = (text, links) => ['caprevoke1', ...links.map((link) => link.text), text].join('.')
  const [statement, badStatements] = kindOf(
    'revocation',
    lead.key,
    { '-2': lead.key.bytes, '-3': hex(coder.id) },
    withChain,
  )
  const by = (key) => [{ '-2': key.bytes }, { signedBy: key }]
  const revokes = (name, key, changes, entry, links) => {
    const [fields, more] = by(key)
    return statement(
      name,
      'valid',
      { ...fields, ...changes },
      { ...more, links, reads: { signer: key.publicKey, entry } },
    )
  }
  const LINK_ENTRY = { kind: 'link', target: coder.id, expires: EXPIRES }
  const CLAIM_ENTRY = { ...LINK_ENTRY, kind: 'claim', claim: 'scope:read' }
  const KEY_ENTRY = { kind: 'key', target: coder.key.publicKey }

  const PERSON = sha256('capchain person\nhttps://id.example.com\n248289761001').toString('hex')
  const PERSON_ENTRY = { kind: 'claim', target: PERSON, claim: `signed-in-by=${NOW + 30}` }
  const standIn = (time, key) =>
    forge({ agent: `person:${PERSON}`, key, notBefore: time, expires: time, maxDepth: 0, format })
  const [forPerson, tooEarly, heldByAnother] = [
    standIn(NOW + 30, root),
    standIn(NOW + 61, root),
    standIn(NOW + 30, coder.key),
  ]
  const naming = ([link]) => ({ '-3': hex(link.id) })

  const statements = [
    revokes('a link, by its issuer', lead.key, {}, LINK_ENTRY),
    revokes('a link, by the root', root, {}, LINK_ENTRY),
    revokes('a link, by its holder', coder.key, {}, LINK_ENTRY),
    revokes('one claim', lead.key, { '-4': 'scope:read' }, CLAIM_ENTRY),
    revokes('a key, by itself', coder.key, { '-3': undefined }, KEY_ENTRY),
    revokes('a root key, with no chain', root, { '-3': undefined }, { kind: 'key', target: root.publicKey }, []),
    revokes('a person, by a root', root, naming(forPerson), PERSON_ENTRY, forPerson),
    revokes(
      "only a link, as a person's stand-in must be held by its root",
      coder.key,
      naming(heldByAnother),
      { kind: 'link', target: heldByAnother[0].id, expires: NOW + 30 },
      heldByAnother,
    ),
    statement(
      "a person's sign-ins that are still to come",
      'not_yet_valid',
      { '-2': root.bytes, ...naming(tooEarly) },
      { signedBy: root, links: tooEarly },
    ),
    statement('by a stranger', 'not_yours', ...by(stranger)),
    statement(
      "a child revokes its parent's link",
      'not_yours',
      { '-2': coder.key.bytes, '-3': hex(lead.id) },
      { signedBy: coder.key, links: [lead] },
    ),
    statement('a link that does not end the chain', 'malformed', { '-3': hex(lead.id) }),
    statement('a claim with no link', 'malformed', { '-3': undefined, '-4': 'scope:read' }),
    statement(
      'an unknown root',
      'untrusted_root',
      { '-2': stranger.bytes, '-3': undefined },
      { signedBy: stranger, links: [] },
    ),
    ...badStatements,
  ]

  const LOG = '0123456789abcdef0123456789abcdef'
  const HEADER = { 4: EXPIRES, 6: NOW, '-2': publisher.bytes, '-3': hex(LOG), '-4': 0, '-5': 3, '-6': 3 }
  const [page, badPages] = kindOf('list', publisher, HEADER, (text) => `caplist1.${text}`)
  const header = {
    publisher: publisher.publicKey,
    log: LOG,
    issued: NOW,
    expires: EXPIRES,
    after: 0,
    through: 3,
    latest: 3,
  }
  const ENTRIES = {
    '-7': hex(coder.id + EXPIRES.toString(16)),
    '-8': [coder.key.bytes],
    '-9': [[hex(coder.id), 'scope:read', EXPIRES]],
  }

  const pages = [
    page('no entries', 'valid', {}, { reads: { ...header, entries: [] } }),
    page('one entry of each kind', 'valid', ENTRIES, {
      reads: { ...header, entries: [LINK_ENTRY, KEY_ENTRY, CLAIM_ENTRY] },
    }),
    page(
      'a person',
      'valid',
      { '-9': [[hex(PERSON), PERSON_ENTRY.claim, 0xffffffff]] },
      { reads: { ...header, entries: [PERSON_ENTRY] } },
    ),
    page(
      'a delta, with a link that never expires',
      'valid',
      { '-4': 2, '-7': hex(`${lead.id}ffffffff`) },
      { reads: { ...header, after: 2, entries: [{ kind: 'link', target: lead.id }] } },
    ),
    page('by a root, which is no publisher', 'untrusted_publisher', ...by(root)),
    page('numbers out of order', 'malformed', { '-5': 4 }),
    page('a link with no expiry', 'malformed', { '-7': hex(coder.id) }),
    ...badPages,
  ]

  const NONCE = Buffer.alloc(16, 9)
  const ASKING = { 6: NOW, 7: NONCE, '-2': hex(coder.id), '-3': 'query' }
  const [request, badRequests] = kindOf('request', coder.key, ASKING, (text) => `caprequest1.${text}`)
  const asked = { issuedAt: NOW, nonce: NONCE.toString('hex'), link: coder.id, tool: 'query' }
  const TERMS = {
    '-4': ['read table:orders'],
    '-5': ['capability:sql'],
    '-6': 'T-7',
    '-7': 'report',
    '-8': 'Monthly totals',
  }
  const terms = {
    allow: ['read table:orders'],
    claims: ['capability:sql'],
    task: 'T-7',
    type: 'report',
    purpose: 'Monthly totals',
  }
  const LIMITS = { '-9': 600, '-10': 5, '-11': 1, '-12': hex(lead.id) }
  const limits = { ttl: 600, maxUses: 5, maxDepth: 1, renews: lead.id }

  const requests = [
    request('a tool', 'valid', {}, { reads: asked }),
    request('every field', 'valid', { ...TERMS, ...LIMITS }, { reads: { ...asked, ...terms, ...limits } }),
    request('nothing asked for', 'malformed', { '-3': undefined }),
    request('no uses', 'malformed', { '-10': 0 }),
    ...badRequests,
  ].map((vector) => ({ ...vector, key: coder.key.publicKey }))

  const AGREED = sha256('{"agent":"coder","id":"1"}')
  const APPROVING = { 4: NOW + 900, '-2': approver.bytes, '-3': AGREED }
  const [approval, badApprovals] = kindOf('approval', approver, APPROVING, (text) => `capapproval1.${text}`)

  const approvals = [
    approval(
      'an approval',
      'valid',
      {},
      { reads: { expires: NOW + 900, signer: approver.publicKey, terms: AGREED.toString('hex') } },
    ),
    approval('no expiry', 'malformed', { 4: undefined }),
    ...badApprovals,
  ]

  // Version 1 knows no people.
  const cases = [...statements, ...pages, ...requests, ...approvals]
  return { now: NOW, cases: cases.filter(({ name }) => format > 1 || !name.includes('person')) }
}
