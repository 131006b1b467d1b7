// What a door may use of the guard: a workspace, the three operations, and a session's events.
export { type Attempt, beginAttempt, endAttempt } from './decide/attempts.js'
export type { AnyCall, Call, GuardDecision } from './decide/call.js'
export { runsCommand } from './decide/confinement.js'
export { decide, recheck } from './decide/decide.js'
export { filter } from './decide/filter.js'
export { refuseCall } from './decide/record.js'
export { verifyToken } from './decide/verify-token.js'
export { announceAgent, endSession, finishSpawn, markAgent, startSession } from './lifecycle/session-events.js'
export { CommandSandbox } from './sandbox/command-sandbox.js'
export type { Agent, AgentTerms, ToolUse } from './sdk/agent.js'
export { checkHttp, type HttpCall } from './sdk/check-http.js'
export type { Guard } from './sdk/guard.js'
export { builtFile } from './workspace/built.js'
export {
  findWorkspace,
  keyringFileOf,
  type Location,
  locate,
  organisationPolicyOf,
  projectAt,
  rootNoteOf,
  storeFileOf,
  userPolicyOf,
} from './workspace/location.js'
export { stateHomeFor, userHome } from './workspace/state-home.js'
export { Workspace, type WorkspaceOptions } from './workspace/workspace.js'
