export type { Call, Caller, GuardDecision } from './call.js'
export { decide } from './decide.js'
export { initWorkspace } from './init.js'
export { Workspace, type WorkspaceOptions } from './workspace.js'
