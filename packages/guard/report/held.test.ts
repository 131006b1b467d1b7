import fc from 'fast-check'
import { expect, test } from 'vitest'
import { project } from '../../../test/support/project.js'
import { previewRevocation, viewAgent } from '../../console/agent.js'
import { isAboutTheCall } from '../../core/errors.js'
import { flatten } from '../../core/lists.js'
import { LinkRule } from '../../core/rules/link-rule.js'
import { parseRule } from '../../core/rules/rule-text.js'
import { canonicalAccess } from '../../core/rules/target.js'
import { grantClaims } from '../agents/claims.js'
import { hierarchy } from '../agents/hierarchy.js'
import { decide } from '../decide/decide.js'
import { revokeClaims } from '../revocation/claims.js'
import { revoke } from '../revocation/revoke.js'
import { listClaims } from './held.js'
import { report } from './report.js'

const PATTERNS = ['**', 'src/**', 'src/pay/**', 'src/cart/**', '**/*.ts', 'src/*/a.*', 'docs/**', 'src/pay/a.ts']
const FILES = [
  'src/pay/a.ts',
  'src/pay/b.md',
  'src/cart/a.ts',
  'src/cart/x/a.md',
  'src/b.ts',
  'docs/a.ts',
  'docs/b.md',
  'c',
]
const TYPES = ['coder', 'writer']
const policy = {
  main: 'lead',
  deny: [{ rule: 'read,write file:**/b.*', except: ['file:docs/**'] }],
  roles: {
    lead: { allow: ['read file:**'], delegates: TYPES },
    coder: { allow: ['read file:**', 'write file:src/**', 'write file:docs/**'], delegates: TYPES, ttl: '10m' },
    writer: {
      allow: [{ rule: 'read,write file:**/*.ts', except: ['file:src/cart/**'] }, 'execute agents:*'],
      deny: ['read file:docs/**'],
    },
  },
}

const scope = fc.constantFrom('read', 'write')
const pattern = fc.constantFrom(...PATTERNS)
const rules = fc
  .array(fc.tuple(scope, pattern), { minLength: 1, maxLength: 2 })
  .map((all) => all.map(([s, p]) => `${s} file:${p}`))
const block = fc.record(
  { only: rules, deny: rules, max_uses: fc.integer({ min: 2, max: 7 }), ttl: fc.constant('15m') },
  { requiredKeys: [] },
)
const step = fc.oneof(
  { weight: 2, arbitrary: fc.record({ does: fc.constant('revoke claim'), scope, pattern }) },
  { weight: 2, arbitrary: fc.record({ does: fc.constant('grant'), scope, pattern }) },
  { weight: 2, arbitrary: fc.record({ does: fc.constant('call') }) },
  { weight: 1, arbitrary: fc.record({ does: fc.constantFrom('revoke', 'wait') }) },
)
const stories = fc.tuple(
  fc.array(fc.tuple(fc.nat(), fc.constantFrom(...TYPES), block), { minLength: 2, maxLength: 4 }),
  fc.array(fc.tuple(fc.nat(), step), { maxLength: 4 }),
)

const refused = (error) => expect(isAboutTheCall(error), error.message).toBe(true)

/** Returns the agents, by how the hook names them. */
async function play(p, [spawns, steps]) {
  const agents = []
  for (const [parent, type, narrowing] of spawns) {
    // Mostly below the last one, so that narrowings nest.
    const above = agents[parent % 3 === 0 ? parent % agents.length : agents.length - 1] ?? {}
    const spawned = await p.spawn(above, `a${agents.length}`, type, narrowing).catch(() => undefined)
    if (spawned) agents.push(spawned)
  }
  for (const [index, { does, scope, pattern }] of steps) {
    const who = agents[index % agents.length]
    const claim = { agent: who.agent_id, claims: [`scope:${scope}`], resources: [`file:${pattern}`] }
    if (does === 'call') await p.call(who, 'TodoWrite', {})
    if (does === 'wait') p.advance(11 * 60)
    if (does === 'revoke') revoke(p.workspace, { agent: who.agent_id })
    // These two may be refused, as for an agent that was revoked.
    if (does === 'grant') await grantClaims(p.workspace, claim).catch(refused)
    if (does === 'revoke claim')
      await revokeClaims(p.workspace, who.agent_id, claim.claims, claim.resources).catch(refused)
  }
  return agents
}

/** Reads the page's words as a person would. */
function isShownAllowed({ tokens }, access) {
  function ruleOf(text) {
    const [rule, except] = text.split(' except ')
    return new LinkRule(parseRule({ rule, except: except?.split(/,? /) }))
  }
  const allows = (text) => ruleOf(text).allows(access) >= 0
  return tokens.some(
    ({ rights: { allow, deny } }) =>
      allow.some(({ rule, within }) => allows(rule) && within.every((options) => options.some(allows))) &&
      !deny.some(({ rule }) => ruleOf(rule).denies(access) >= 0),
  )
}

function contentOf({ store: { db } }) {
  const tables = db.all("SELECT name FROM sqlite_master WHERE type = 'table'")
  return tables.map(({ name }) => db.all(`SELECT * FROM ${name}`))
}

test('what the console says an agent can do and has left is what the guard does, and looking changes nothing', async () => {
  const seen = new Set()
  const check = async (story) => {
    const p = project({ policy })
    const { workspace } = p
    const agents = await play(p, story)
    await workspace.policy()

    const before = contentOf(workspace)
    const nodes = flatten(await hierarchy(workspace))
    const views = []
    for (const { agent_id: id } of agents) {
      views.push(await viewAgent(workspace, id))
      await Promise.all([listClaims(workspace, id), previewRevocation(workspace, id), report(workspace, { agent: id })])
    }
    expect(contentOf(workspace)).toEqual(before)

    for (const view of views) {
      for (const [scope, tool] of [
        ['read', 'Read'],
        ['write', 'Write'],
      ]) {
        for (const file of FILES) {
          const shown = isShownAllowed(view, canonicalAccess({ scope, resource: `file:${p.root}/${file}` }))
          const { authorized, code } = await decide(workspace, {
            env: {},
            caller: { agent: view.agent.id },
            tool,
            input: { file_path: file },
            dryRun: true,
          })
          expect(shown, `${view.agent.id} ${scope} ${file}: ${code}`).toBe(authorized)
          seen.add(code)
        }
      }
    }

    // Only for one agent, as its calls spend what those above it have left too.
    const { budget } = views.at(-1).agent
    expect(nodes.find(({ id }) => id === views.at(-1).agent.id).budget).toEqual(budget)
    let calls = 0
    while (calls < 20 && (await p.call(agents.at(-1), 'TodoWrite', {})) === 'allowed') calls++
    expect(calls).toBe(budget?.left ?? (views.at(-1).tokens.length > 0 ? 20 : 0))
  }
  await fc.assert(fc.asyncProperty(stories, check), { numRuns: Number(process.env.RUNS ?? 15), endOnFailure: true })
  expect([...seen]).toEqual(expect.arrayContaining(['allowed', 'not_granted', 'denied_by_rule', 'revoked']))
})

test('the list of claims shows what was revoked from an agent above', async () => {
  const p = project({ policy })
  await p.spawn(await p.spawn({}, 'mid', 'coder'), 'leaf', 'coder')
  await p.run(['claims', 'revoke', '--agent', 'mid', '--claim', 'scope:write', '--resource', 'file:src/pay/**'])
  const { stdout } = await p.run(['claims', 'list', '--agent', 'leaf'])
  expect(stdout).toContain(`    write file:${p.root}/src/**\n`)
  expect(stdout).toContain(`    revoked write file:${p.root}/src/pay/**\n`)
})
