import { expect, test } from 'vitest'
import { generateKey, issue } from '../core/index.js'
import { viewOfLinks } from './chain-view.js'

test('each link lists only what it took away itself', async () => {
  const deny = ['read file:/srv/.env']
  const lead = await issue(generateKey(), { agent: 'lead', allow: ['read,write file:/srv/**'], deny, ttl: '1h' })
  const terms = { allow: ['read file:/srv/**'], deny: [...deny, 'read file:/srv/key'], maxUses: 5, maxDepth: 0 }
  const { chain } = await lead.delegate({ agent: 'reader', ttl: '10m', ...terms })
  expect(viewOfLinks(chain)).toMatchObject([
    { dropped: [], denied: deny, limits: [] },
    {
      dropped: ['write file:/srv/**'],
      denied: ['read file:/srv/key'],
      limits: [expect.stringMatching(/^ends (50m|49m \d+s) sooner$/), 'at most 5 calls', 'cannot delegate'],
    },
  ])
})
