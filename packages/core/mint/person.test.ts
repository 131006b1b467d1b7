import { expect, test } from 'vitest'
import { generateKey, inspect, issue, RevocationSet, Verifier } from '../index.js'

const root = generateKey()
const person = { issuer: 'https://id.example.com', subject: 's'.repeat(255) }
const allow = ['read memory:*']
const verifier = new Verifier({ trust: [root.publicKey], revocations: new RevocationSet() })

test("the root link's person holds for every delegate", async () => {
  const lead = await issue(root, { agent: 'lead', allow, person })
  const { token, credential } = await lead.delegate({ agent: 'reader', allow })
  const check = (scope) => verifier.check(credential, { scope, resource: 'memory:notes' })
  expect(inspect(token).person).toEqual(person)
  expect(verifier.verify(token)).toMatchObject({ code: 'allowed', person })
  expect(check('read')).toMatchObject({ code: 'allowed', agent: 'reader', person })
  expect(check('write')).toMatchObject({ code: 'not_granted', person })
  expect(() => Object.assign(check('read').person, { subject: 'another' })).toThrow(TypeError)
})

test('revoking a person ends their chains so far, and no later one, nor one for the same subject elsewhere', async () => {
  const revocations = new RevocationSet().addPerson(person, new Date(Date.now() - 100_000))
  const checker = new Verifier({ trust: [root.publicKey], revocations })
  async function codeOf(whom, ago) {
    const lead = await issue(root, { agent: 'lead', person: whom }, { clock: () => Date.now() - ago })
    return checker.verify((await lead.delegate({ agent: 'reader' })).token).code
  }
  expect([await codeOf(person, 200_000), await codeOf(person, 80_000)]).toEqual(['revoked', 'revoked'])
  expect([await codeOf(person, 0), await codeOf({ ...person, issuer: 'https://other.example' }, 200_000)]).toEqual([
    'allowed',
    'allowed',
  ])
})

test.each([person, undefined])('a delegate cannot name a person', async (above) => {
  const lead = await issue(root, { agent: 'lead', person: above })
  await expect(lead.delegate({ agent: 'reader', person })).rejects.toThrow('Only a root link may name a person')
})

test.each([
  null,
  'ada',
  { issuer: person.issuer },
  { ...person, subject: '' },
  { ...person, subject: 7 },
  { ...person, subject: 'a\nb' },
  { ...person, subject: 's'.repeat(257) },
  { ...person, email: 'ada@example.com' },
])('%j is no person', async (given) => {
  await expect(issue(root, { agent: 'lead', person: given })).rejects.toThrow('"person" must be { issuer, subject }')
})
