import { expect, test } from 'vitest'
import { masked, maskSecrets } from './audit-mask.js'

const S = 'hunter2Xq9'
const LONG = 'aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6'

test.each([
  `curl -H "Authorization: Bearer ${S}" https://example.com`,
  `curl -H 'authorization: token ${S}'`,
  `curl -H "X-Api-Key: ${S}"`,
  `curl -H X-Auth-Token:${S}`,
  `curl -H "Cookie: a=1; sid=${S}"`,
  `curl -u ann:${S} example.com`,
  `curl -sSu ann:${S} example.com`,
  `curl --user=ann:${S}`,
  `curl -d '{"password": "${S} two words"}'`,
  `curl -d "{\\"client_secret\\":\\"${S}\\"}"`,
  `url:https://ann:${S}@example.com/a`,
  `https://ann:p@${S}@example.com/a`,
  `https://ann:a/${S}@example.com/a`,
  `git clone https://${S}@github.com/a/b`,
  `postgres://app:${S}@db/app`,
  `https://example.com/?a=1&access_token=${S}&b=2`,
  `https://example.com/?key=${S}`,
  `https://example.com/cb?code=${S}`,
  `https://example.com/f?X-Amz-Signature=${S}`,
  `https://example.com/f?t=${LONG}`,
  `https://hooks.slack.com/services/T0/B0/${S}`,
  `API_KEY=${S} npm test`,
  `export DB_PASS='a ${S}'`,
  `PGPASSWORD=${S} psql`,
  `deploy --token ${S}`,
  `deploy --api-key=${S}`,
  `deploy --password "a ${S}"`,
  `mysql -u root -p${S} shop`,
  `sshpass -p ${S} ssh host`,
  `docker login -u ann -p ${S}`,
  `redis-cli -a ${S}`,
  `aws configure set aws_secret_access_key ${S}`,
  `npm config set //registry.example.com/:_authToken ${S}`,
  `ALTER USER ann PASSWORD '${S}'`,
  ...['ghp_', 'github_pat_', 'sk-ant-api03-', 'xoxb-', 'sk_live_', 'AIza', 'npm_'].map(
    (start) => `echo ${start}${LONG}`,
  ),
  `echo eyJhbGciOiJIUzI1NiJ9.${LONG}.${S}`,
  `capsecret1.${LONG}.${S}`,
  `Xcapproof1.${LONG}.${S}`,
  `-----BEGIN PRIVATE KEY-----\n${LONG}\n-----END PRIVATE KEY-----`,
  `${'a '.repeat(1015)}capsecret1.${LONG.repeat(200)}.${S}`,
])('masks the secret in case %#', (text) => {
  const safe = maskSecrets(text)
  expect(safe).toContain('***')
  expect(safe).not.toContain(S)
  expect(safe).not.toContain(LONG.slice(0, 6))
})

test.each([
  'write env:GITHUB_TOKEN',
  'read file:/srv/src/auth/token.ts',
  'memory:token:cache',
  'Allowed by "read file:/srv/secrets/**"',
  'cmd:git log --author=ann -n 5',
  'cmd:jest --passWithNoTests src',
  'cmd:git push -u origin main',
  'cmd:mkdir -p build',
  'url:https://example.com/search?q=shoes&page=2',
  'url:https://registry.example.com/@scope/name',
  'url:http://localhost:3000/@vite/client',
  'The token of coder-1 was revoked',
  'file:/srv/sk-learn-examples-and-notes/a.py',
  'Basic authentication failed',
])('leaves %s alone', (text) => expect(maskSecrets(text)).toBe(text))

test('masks every field, and bounds an entry', () => {
  const secret = `capsecret1.${LONG}`
  const entry = masked({ agent: secret, chain: [{ agent: secret }], accesses: Array(5000).fill('x'.repeat(9000)) })
  expect(JSON.stringify(entry)).not.toContain(LONG)
  expect(entry.accesses).toHaveLength(1024)
  expect(entry.accesses[0]).toHaveLength(2049)
})

test('hostile text takes no longer than its length', () => {
  const started = performance.now()
  for (const part of ['key', 'key.', '"', '://', ' -', 'a=', 'mysql ', 'eyJ', 'sk-', '-u ', '"token', '\\', '?']) {
    expect(maskSecrets(`=${part.repeat(300_000)}`).length).toBeLessThanOrEqual(2049)
  }
  expect(performance.now() - started).toBeLessThan(2000)
})
