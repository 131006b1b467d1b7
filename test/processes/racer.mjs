// Opens the project, says that it is ready, and makes one call at the signal.

import { decide } from '../../dist/lib/guard/decide.js'
import { Workspace } from '../../dist/lib/guard/workspace.js'

const workspace = new Workspace()
process.once('message', async (call) => process.send((await decide(workspace, call)).code, () => process.disconnect()))
process.send('ready')
