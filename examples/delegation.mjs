// Three levels of delegation, an allow, a refusal, an expiry and a cascade. Run: node examples/delegation.mjs
import { Guard } from 'capchain/guard'
import { runAsScript } from './stage.mjs'

export const title = 'Delegate, check, expire, revoke'

export async function play(stage) {
  const guard = Guard.temporary({ policy: { main: 'lead', roles: { lead: {} } }, clock: stage.clock })
  try {
    stage.scene('Each agent hands on less than it holds')
    const lead = await guard.spawn({ agent: 'lead', allow: ['read,write file:**'], ttl: '1h' })
    const coder = await lead.spawn({ agent: 'coder', allow: ['read,write file:src/**'], ttl: '30m' })
    const tester = await coder.spawn({ agent: 'tester', allow: ['read file:src/**'], ttl: '5m' })
    const fixer = await coder.spawn({ agent: 'fixer', allow: ['write file:src/cart/**'], ttl: '20m' })
    for (const agent of [lead, coder, tester, fixer]) stage.token(await agent.holder(), guard.folder)

    const attempt = (expected, agent, scope, resource) =>
      stage.step(expected, agent.id, `${scope} ${resource}`, () => agent.access(scope, resource))

    stage.scene('Every call is checked against the whole chain')
    await attempt('allowed', fixer, 'write', 'file:src/cart/total.ts')
    await attempt('not_granted', fixer, 'write', 'file:src/auth/login.ts')
    await attempt('allowed', tester, 'read', 'file:src/auth/login.ts')

    stage.scene('Six minutes later, the shortest token has ended by itself')
    stage.wait(6 * 60)
    await attempt('expired', tester, 'read', 'file:src/auth/login.ts')

    stage.scene('Revoking coder cuts off everything below it, and nothing above')
    guard.revoke({ agent: 'coder' })
    await attempt('revoked', coder, 'write', 'file:src/cart/total.ts')
    await attempt('revoked', fixer, 'write', 'file:src/cart/total.ts')
    await attempt('allowed', lead, 'write', 'file:src/cart/total.ts')
  } finally {
    guard.close()
  }
}

runAsScript(import.meta.url, play)
