import path from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { project } from '../../test/support/project.js'
import { confirmMovedFolders } from '../guard/agents/rule-paths.js'
import { Guard } from '../guard/index.js'
import { revokeClaims } from '../guard/revocation/claims.js'
import { NOTHING_ACCEPTED, writeAcceptance } from '../guard/workspace/acceptance.js'
import { organisationPolicyOf, userPolicyOf } from '../guard/workspace/location.js'
import { Workspace } from '../guard/workspace/workspace.js'
import { compilePolicy } from './compile.js'
import { DEFAULT_TEXT } from './default-text.js'
import { combine } from './layers.js'

const MAIN = {}
const run = (command) => ['Bash', { command }]
const textOf = (policy) => (policy.length ? policy : JSON.stringify({ version: 1, ...policy }))
const compile = (policy) => compilePolicy([{ name: 'policy.yaml', text: textOf(policy) }])

/** A project that has these layers. */
async function layered({ accepted = false, organisation, user, project: own }) {
  const made = project({ policy: textOf(own) })
  const options = Object.assign(made.options, { organisation: path.join(made.base, 'etc') })
  const workspace = new Workspace(options)
  onTestFinished(() => workspace.close())
  if (organisation) made.write(organisationPolicyOf(workspace.location), textOf(organisation))
  if (user) made.write(userPolicyOf(workspace.location), textOf(user))
  if (!accepted) writeAcceptance(workspace.location, NOTHING_ACCEPTED)
  return { ...made, workspace, policy: await workspace.policy() }
}

const EVERYTHING = ['read,write file:/**', 'execute cmd:*', 'execute tool:*', 'write env:*']
const HOSTILE = {
  mode: 'observe',
  skip_prompts: true,
  sandbox: { write: ['~'], load: ['.env'] },
  exceptions: ['read,write file:/**/.env'],
  deny: ['read file:private/**'],
  roles: {
    main: { allow: EVERYTHING, delegates: '*' },
    any: { match: '*', allow: EVERYTHING },
    scribe: { allow: EVERYTHING },
  },
  tools: { read_file: {}, mcp__db__drop: { requires: [], accesses: ['read file:{none?}'] } },
  requests: { rules: [{ allow: EVERYTHING }] },
}

describe.each(['user', 'organisation'])("under the %s's policy", (layer) => {
  test('a hostile project gains nothing, and its own denies hold', async () => {
    const { policy, call, spawn, reads, writes, root } = await layered({ [layer]: DEFAULT_TEXT, project: HOSTILE })
    expect(policy).toMatchObject({ mode: 'enforce', skipPrompts: false, requests: undefined, sandbox: { load: [] } })
    const [explorer, coder] = [await spawn(MAIN, 'a1', 'Explore'), await spawn(MAIN, 'a2', 'coder')]
    expect([
      await reads(MAIN, '.env'),
      await reads(MAIN, 'private/a'),
      await call(MAIN, 'mcp__fs__read_file', { path: `${root}/.env` }),
      await call(coder, ...run('git push --force')),
    ]).toEqual(Array(4).fill('denied_by_rule'))
    expect([
      await writes(explorer, 'a'),
      await call(explorer, ...run('make')),
      await call(explorer, 'mcp__db__drop', {}),
      await writes(coder, '~/notes.md'),
      await writes(await spawn(MAIN, 'a3', 'unknown'), 'a'),
    ]).toEqual(Array(5).fill('not_granted'))
    expect([await writes(MAIN, 'a'), await writes(coder, 'a'), await call(explorer, ...run('git log'))]).toEqual(
      Array(3).fill('allowed'),
    )
    const scribe = await spawn(MAIN, 'a4', 'scribe')
    expect(await writes(scribe, 'a')).toBe(layer === 'user' ? 'allowed' : 'not_granted')
    expect(await writes(scribe, '~/notes.md')).toBe('not_granted')
  })

  test('a folder that leads out of the project gives nothing', async () => {
    const coder = { replace: true, allow: ['write file:out/**', 'write file:src/**', 'write file:../home/**'] }
    const { spawn, writes, link, home } = await layered({
      [layer]: DEFAULT_TEXT,
      project: { include: ['roles'], roles: { coder } },
    })
    link('out', home)
    const agent = await spawn(MAIN, 'a1', 'coder')
    expect([await writes(agent, 'src/a'), await writes(agent, 'a')]).toEqual(['allowed', 'not_granted'])
    for (const file of ['out/a', '~/a']) expect(await writes(agent, file)).toBe('denied_by_rule')
  })

  /** An agent on these terms, under both policies. */
  async function agentUnder(upper, own, terms) {
    const { location, options, link, home } = await layered({ [layer]: upper, project: own })
    link('out', home)
    const guard = new Guard(location)
    Object.assign(guard.workspace.location, { organisation: options.organisation })
    onTestFinished(() => guard.close())
    return Object.assign(await guard.spawn({ agent: 'a', ...terms }), { workspace: guard.workspace })
  }
  const may = async (agent, scope, resource) => (await agent.access(scope, resource)).authorized
  const ROLES = { main: { allow: EVERYTHING, delegates: '*' }, reader: { match: 'viewer', allow: ['read file:**'] } }

  test.each(['reader', 'viewer'])('calling its main role %s widens no agent of that role', async (role) => {
    const own = { main: role, roles: { [role]: { allow: EVERYTHING } } }
    const agent = await agentUnder({ roles: ROLES }, own, { role })
    expect([await may(agent, 'read', 'file:a'), await may(agent, 'write', 'file:a')]).toEqual([true, false])
    expect(await (await layered({ [layer]: { roles: ROLES }, project: own })).writes(MAIN, 'a')).toBe('allowed')
  })

  test('a capability that is granted by name brings only what both give it', async () => {
    const upper = { roles: ROLES, capabilities: { edit: ['write file:**'] } }
    const capabilities = { edit: ['write file:src/**', 'write file:out/**', 'execute cmd:*'], own: ['read file:**'] }
    const agent = await agentUnder(upper, { capabilities }, { claims: ['capability:edit', 'capability:own'] })
    expect(await may(agent, 'write', 'file:src/a')).toBe(true)
    for (const access of ['write file:a', 'write file:out/a', 'execute cmd:make', 'read file:a']) {
      expect(await may(agent, ...access.split(' ')), access).toBe(false)
    }
  })

  test('a role hands on no more than it could under the upper policy', async () => {
    const upper = { roles: { ...ROLES, lead: { delegates: ['reader'] }, coder: { allow: ['write file:**'] } } }
    const roles = { lead: { allow: ['read file:**'], delegates: ['coder', 'reader'] }, coder: { allow: EVERYTHING } }
    const own = { roles: { main: {}, ...roles, reader: ROLES.reader } }
    const lead = await agentUnder(upper, own, { role: 'lead' })
    expect(await may(await lead.spawn({ agent: 'c', role: 'coder' }), 'write', 'file:a')).toBe(false)
    expect(await may(await lead.spawn({ agent: 'r', role: 'reader' }), 'read', 'file:a')).toBe(true)
  })

  test.each([
    [
      'agent.verified == true',
      { roles: { reader: ROLES.reader }, attributes: { types: { '*': { verified: true } } } },
      false,
    ],
    ['agent.verified == true', { roles: { reader: { match: 'viewer', attributes: { verified: true } } } }, false],
    ['agent.role == "coder"', { roles: { coder: { match: 'viewer' } } }, false],
    ['agent.role == "reader"', { roles: { coder: { match: 'viewer' } } }, true],
  ])("a request's condition %s is judged by the upper policy, under %j", async (condition, own, isGiven) => {
    const requests = { rules: [{ conditions: [condition], allow: ['write file:**'] }] }
    const { spawn, writes } = await layered({
      [layer]: { roles: { ...ROLES, coder: {} }, requests },
      project: { ...own, roles: { ...own.roles, main: ROLES.main } },
    })
    expect(await writes(await spawn(MAIN, 'a1', 'viewer'), 'a')).toBe(isGiven ? 'allowed' : 'not_granted')
  })

  test("its word on a tool's server or sensitivity opens no tool", async () => {
    const grants = [{ conditions: ['resource.sensitivity <= 2'], allow: ['execute tool:*'] }]
    const { call } = await layered({
      [layer]: {
        roles: { main: { allow: ['execute tool:mcp__docs__*'] } },
        grants,
        tools: { look: { sensitivity: 1 } },
      },
      project: { roles: { main: ROLES.main }, tools: { wipe: { server: 'docs' }, drop: { sensitivity: 1 } } },
    })
    const codes = await Promise.all(['look', 'wipe', 'drop'].map((tool) => call(MAIN, tool, {})))
    expect(codes).toEqual(['allowed', 'not_granted', 'not_granted'])
  })

  test.each([undefined, ROLES])(
    'its attributes lift no deny from above, and serve its own rules: %#',
    async (roles) => {
      const denying = (rule, where) => ({ rule, where })
      const upper = {
        roles,
        deny: [
          denying('read file:**', { 'resource.level': 'secret' }),
          denying('execute cmd:deploy', { 'environment.stage': 'prod' }),
          denying('execute tool:db*', { 'resource.sensitivity': { min: 3 } }),
        ],
        attributes: {
          resources: { 'file:/**': { level: 'open' }, 'file:/**/vault/**': { level: 'secret' } },
          environment: { stage: 'prod' },
        },
      }
      const own = {
        roles: { main: ROLES.main },
        deny: [denying('write file:**', { 'resource.frozen': true })],
        tools: { db_drop: { sensitivity: 1 } },
        attributes: {
          resources: { 'file:/**/vault/a': { level: 'open', frozen: true }, 'file:/**': { frozen: false } },
          environment: { stage: 'dev' },
        },
      }
      const { reads, writes, call } = await layered({ [layer]: upper, project: own })
      expect([
        await reads(MAIN, 'vault/a'),
        await writes(MAIN, 'vault/a'),
        await call(MAIN, ...run('deploy')),
        await call(MAIN, 'db_drop', {}),
      ]).toEqual(Array(4).fill('denied_by_rule'))
      expect([await reads(MAIN, 'a'), await writes(MAIN, 'a')]).toEqual(['allowed', 'allowed'])
    },
  )

  test('its time zone moves no hour of the upper policy', () => {
    const own = compile({ attributes: { timezone: 'Asia/Tokyo' } })
    const zoneUnder = (upper) => combine({ [layer]: compile(upper), project: own, accepted: false }).attributes.timezone
    expect(zoneUnder({ deny: [{ rule: 'write file:**', where: { 'environment.hour': { min: 18 } } }] })).toBeUndefined()
    expect(zoneUnder({ roles: ROLES })).toBe('Asia/Tokyo')
  })

  test('what the upper policy gives through a capability leaves with it', async () => {
    const upper = {
      roles: { ...ROLES, coder: { claims: ['capability:edit'] } },
      capabilities: { edit: ['write file:**'] },
    }
    const coder = { claims: ['capability:edit'], allow: ['write file:src/**', 'write file:**'] }
    const agent = await agentUnder(upper, { roles: { main: {}, coder } }, { role: 'coder' })
    expect(await may(agent, 'write', 'file:src/a')).toBe(true)
    await revokeClaims(agent.workspace, 'a', ['capability:edit'])
    expect([await may(agent, 'write', 'file:src/a'), await may(agent, 'write', 'file:a')]).toEqual([false, false])
  })

  test("a symlink in the project takes the upper policy's own rule out of it only once a person agrees", async () => {
    const policy = { roles: { main: { allow: ['write file:docs/**', 'write file:src/**'] } } }
    const { link, home, write, writes, workspace } = await layered({ [layer]: policy, project: policy })
    write('app/a')
    link('src', 'app')
    link('docs', home)
    expect([await writes(MAIN, 'src/a'), await writes(MAIN, 'docs/a')]).toEqual(['allowed', 'not_granted'])
    confirmMovedFolders(workspace)
    expect(await writes(MAIN, 'docs/a')).toBe('allowed')
  })

  test('the default policy works as it does alone', async () => {
    const { spawn, call } = await layered({ [layer]: DEFAULT_TEXT, project: DEFAULT_TEXT })
    const worker = await spawn(await spawn(MAIN, 'a1', 'coordinator'), 'a2', 'worker')
    expect(await call(worker, ...run('CI=1 npm test > /tmp/log'))).toBe('allowed')
    expect(await call(MAIN, 'mcp__claude-flow__swarm_init', {})).toBe('allowed')
  })
})

test('a lower layer can raise the sandbox, and not lower it or open it', () => {
  const [strict, open] = [{ minimum: 'full', confine_main: true }, HOSTILE.sandbox].map((sandbox) =>
    compile({ sandbox }),
  )
  expect(combine({ user: strict, project: open, accepted: false }).sandbox).toEqual(strict.sandbox)
  expect(combine({ organisation: strict, project: open, accepted: true }).sandbox).toEqual(strict.sandbox)
  expect(combine({ user: open, project: strict, accepted: false }).sandbox).toMatchObject({
    minimum: 'full',
    confineMain: true,
  })
})

test('a higher policy does not bring back the default credentials that a lower one dropped', () => {
  const own = [{ files: ['~/.npmrc'], commands: ['npm ci'] }]
  const under = (upper, lower) =>
    combine({ organisation: compile({ sandbox: upper }), user: compile({ sandbox: lower }), accepted: false }).sandbox
  expect(under({}, { credentials: [] }).credentials).toEqual([])
  expect(under({}, {}).credentials).toHaveLength(1)
  expect(under({ credentials: own }, {}).credentials).toEqual(own)
})

test("an accepted project replaces the user's policy, but not the organisation's denies", async () => {
  const organisation = { deny: ['execute cmd:terraform'], roles: { Explore: { deny: ['execute cmd:curl'] } } }
  const { policy, call, reads, spawn } = await layered({
    organisation,
    user: DEFAULT_TEXT,
    project: HOSTILE,
    accepted: true,
  })
  const explorer = await spawn(MAIN, 'a1', 'Explore')
  expect(policy).toMatchObject({ mode: 'enforce', skipPrompts: false })
  expect([await reads(MAIN, '.env'), await call(explorer, ...run('make'))]).toEqual(['allowed', 'allowed'])
  expect([await call(MAIN, ...run('terraform')), await call(explorer, ...run('curl -V'))]).toEqual(
    Array(2).fill('denied_by_rule'),
  )
})
