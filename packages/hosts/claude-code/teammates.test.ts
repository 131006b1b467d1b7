import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { expect, onTestFinished, test } from 'vitest'
import { codeOf, project } from '../../../test/support/project.js'
import { answerHook } from '../hook/answer.js'

const block = { only: ['write file:src/cart/**'] }

function team() {
  const shop = project()
  const send = async (event, env) =>
    codeOf(await answerHook(JSON.stringify(shop.payload(event)), { ...shop.options, env }))
  const started = (tool_use_id, agentId) =>
    shop.hook({
      hook_event_name: 'PostToolUse',
      tool_name: 'Agent',
      tool_use_id,
      tool_response: { status: 'teammate_spawned', agentId },
    })
  return { ...shop, send, started }
}

test('a teammate in a pane gets nothing until its spawn has returned, and then its role and task', async () => {
  const { send, requestSpawn, started } = team()
  const pane = spawn('sh', ['-c', 'echo; read line', 'claude', '--agent-id', 'ann@team', '--parent-session-id', 's1'])
  onTestFinished(() => void pane.kill())
  await once(pane.stdout, 'data')
  const writes = (file_path) =>
    send({ session_id: 's2', tool_name: 'Write', tool_input: { file_path } }, { CLAUDE_PID: String(pane.pid) })
  const call = await requestSpawn({}, 'coder', block)
  expect(await writes('src/cart/a')).toBe('unknown_agent')
  await started(call, 'ann@team')
  expect([await writes('src/cart/a'), await writes('src/b')]).toEqual(['allowed', 'denied_by_rule'])
})

test('where its process cannot be seen, a teammate is not started', async () => {
  const spawning = (input) =>
    team().send({ tool_name: 'Agent', tool_input: input }, { CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS: '1' })
  expect([await spawning({ name: 'ann' }), await spawning({})]).toEqual(['cannot_tell', 'allowed'])
})

test.each([true, false])(
  "a teammate in the lead's process gets no role from its name (spawn returned: %s)",
  async (hasReturned) => {
    const { requestSpawn, start, started, writes, call } = team()
    const id = await requestSpawn({}, 'coder', block)
    const mate = await start('aworker-1', 'worker', { taskKind: 'in_process_teammate', spawnedAgentType: 'coder' })
    if (hasReturned) expect((await started(id, 'aworker-1')).status).toBe(0)
    expect([await writes(mate, 'src/cart/a'), await writes(mate, 'src/b')]).toEqual(['allowed', 'denied_by_rule'])
    const tells = (to) => call(mate, 'SendMessage', { to })
    expect([await tells('team-lead'), await tells('bob')]).toEqual(['allowed', 'not_granted'])
  },
)
