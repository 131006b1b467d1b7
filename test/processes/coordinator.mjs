import { Guard, sqliteTool } from 'capchain/guard'
import { ask, secretsOf, serve } from './wire.mjs'

const rules = [{ conditions: ['task.type == "report"'], allow: ['execute tool:database', 'read table:*'] }]
const guard = Guard.temporary({ policy: { requests: { rules } } })
guard.register(sqliteTool({ file: process.argv[2] }))
const manager = await guard.spawn({ agent: 'manager' })

serve({
  trust: () => guard.trust,
  enrol: async (holder) => (await (await manager.spawn({ agent: 'worker', holder })).holder()).token,
  answer: (message) => guard.answer(message),
  async endTask(task) {
    for (const statement of await manager.endTask(task)) await ask('tool', 'answer', statement)
  },
  secrets: () => secretsOf(guard),
})
