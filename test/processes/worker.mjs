// Makes its own key, and has no workspace. All that it sends goes through its parent.
import { generateKey, Holder } from 'capchain'
import { Requester } from 'capchain/guard'
import { ask, serve } from './wire.mjs'

const key = generateKey()
const database = { name: 'database', audience: 'database', call: (...call) => ask('tool', 'call', ...call) }
let lease

serve({
  async start() {
    const token = await ask('coordinator', 'enrol', key.publicKey)
    const requester = new Requester(Holder.from(token, { key }), (message) => ask('coordinator', 'answer', message))
    lease = await requester.request({ tool: 'database', task: 'T-1', type: 'report' })
    return lease.granted
  },
  query: (sql) => lease.call(database, { sql }),
  secrets: () => [key.exportSeed()],
})
