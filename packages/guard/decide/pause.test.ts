import { expect, test } from 'vitest'
import { project } from '../../../test/support/project.js'
import { StoredLog } from '../../store/revocation-log.js'
import { revokeClaims } from '../revocation/claims.js'
import { listHeader, listOf } from '../revocation/publish.js'
import { follow } from '../revocation/sync.js'
import { pause } from './pause.js'

const policy = { main: 'lead', roles: { lead: { delegates: ['coder'] }, coder: { allow: ['read,write file:**'] } } }

async function makeListStale(p) {
  const { workspace } = project()
  const [log, key] = [new StoredLog(workspace.store), workspace.keyring.signer('publisher')]
  const list = await listOf(log, key, await listHeader(log, p.workspace.now(), 10))
  await follow(p.workspace, { from: p.write('list.txt', list), publisher: key.publicKey })
  p.advance(20)
}

test.each([
  ['a spent budget', { max_uses: 1 }, () => {}],
  ['a deadline', { ttl: '1m' }, (p) => p.advance(120)],
  ['a stale list', {}, makeListStale],
])('a pause waives %s, but not a revoked claim behind it', async (_, block, change) => {
  const p = project({ policy })
  const coder = await p.spawn({}, 'c', 'coder', { task: 'T', ...block })
  expect(await p.reads(coder, 'a')).toBe('allowed')
  await revokeClaims(p.workspace, 'c', ['scope:write'])
  await change(p)
  pause(p.workspace, 600)
  expect([await p.reads(coder, 'a'), await p.writes(coder, 'a')]).toEqual(['allowed', 'revoked'])
})

test('a pause waives a stale list, but not a key that was revoked before it went stale', async () => {
  const p = project({ policy })
  const coder = await p.spawn({}, 'c', 'coder')
  await p.reads(coder, 'a')
  p.workspace.store.revocations.addListed({ kind: 'key', target: p.workspace.store.agents.get('c').holder })
  await makeListStale(p)
  pause(p.workspace, 600)
  expect(await p.reads(coder, 'a')).toBe('revoked')
})
