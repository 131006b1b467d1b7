import { expect, test } from 'vitest'
import { listening } from '../../../test/support/http.js'
import { guarded, projectWith, start } from '../../../test/support/mcp.js'
import { signRequest } from './client.js'

const ROLES = { owner: { allow: ['execute tool:*'] }, other: { allow: ['execute tool:*'] } }
const GET = { method: 'tasks/get', params: { taskId: 't1' } }
const CALL = { method: 'tools/call', params: { name: 'build', arguments: { target: 'all' } } }

/** Every call starts the task t1. Each question goes to a guard in a new process. */
async function setUp() {
  const p = await projectWith(ROLES)
  const url = await listening(() => async (request, response) => {
    const { id } = JSON.parse((await request.toArray()).join(''))
    response.end(JSON.stringify({ jsonrpc: '2.0', id, result: { task: { taskId: 't1' } } }))
  })
  async function ask(agent, request, at = url) {
    const flags = ['--name', 'ci', '--url', at, ...(agent ? ['--agent', agent] : [])]
    const guard = start(p, guarded(flags), { DEPLOY_KEY: 'not-for-the-store' })
    const { error } = await guard.ask({ id: 1, ...request })
    guard.child.kill('SIGKILL')
    return error?.data.code ?? 'allowed'
  }
  return { ...p, url, ask }
}

test("a remote server's task outlasts the guard, for its owner, while its call would still be allowed", async () => {
  const { ask, url, workspace, setPolicy } = await setUp()
  await ask('owner', CALL)
  const answers = [ask('owner', GET), ask('other', GET), ask(undefined, GET), ask('owner', GET, `${url}/another`)]
  expect(await Promise.all(answers)).toEqual(['allowed', 'not_granted', 'not_granted', 'not_granted'])
  expect(workspace.store.db.value('SELECT task FROM mcp_tasks')).not.toContain('not-for-the-store')
  setPolicy({ main: 'owner', roles: ROLES, deny: ['execute tool:build'] })
  expect(await ask('owner', GET)).toBe('denied_by_rule')
})

test('so does a signed one, until the server gives its id to another', async () => {
  const { ask, holder } = await setUp()
  const as = async (agent, request) =>
    ask(undefined, await signRequest(request, { holder: await holder(agent), audience: 'ci' }))
  await as('owner', CALL)
  expect([await as('owner', GET), await as('other', GET)]).toEqual(['allowed', 'not_granted'])
  await as('other', CALL)
  expect([await as('owner', GET), await as('other', GET)]).toEqual(['not_granted', 'allowed'])
})
