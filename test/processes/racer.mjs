// Opens the project, says that it is ready, and makes one call at the signal.
import { decide } from '../../dist/lib/guard/sdk/check.js'
import { Workspace } from '../../dist/lib/guard/workspace/workspace.js'

const workspace = new Workspace()

/** On a starved machine the wait for the store's lock can run out. That is a refusal which says to try again. */
async function codeOf(call) {
  const { code, reason } = await decide(workspace, call)
  return code === 'internal_error' && /locked/.test(reason) ? codeOf(call) : code
}

// Loads the code now, so that the calls really meet.
await codeOf({ caller: { agent: 'lead' }, tool: 'ping', dryRun: true })
process.once('message', async (call) => process.send(await codeOf(call), () => process.disconnect()))
process.send('ready')
