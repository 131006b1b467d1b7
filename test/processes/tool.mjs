// Has a store of its own, and knows only the coordinator's public keys.
import { Guard, sqliteTool } from 'capchain/guard'
import { ask, secretsOf, serve } from './wire.mjs'

let guard
let database

serve({
  async start() {
    guard = Guard.temporary({ trust: await ask('coordinator', 'trust') })
    database = guard.register(sqliteTool({ file: process.argv[2] }))
  },
  call: (presentation, input) => database.call(presentation, input),
  answer: (statement) => guard.answer(statement),
  secrets: () => secretsOf(guard),
})
