import type { Environment } from '../../accesses/need.js'
import type { Action } from '../../accesses/tools/call-needs.js'
import type { Decision } from '../../core/decision.js'
import type { Context } from '../../core/rules/claim.js'
import type { HostCaller } from '../agents/sessions.js'

/** Who calls. */
export type Caller =
  /** An agent in this workspace's store, on the word of the operator or of the program that holds the workspace. */
  | { readonly agent: string }
  | { readonly host: HostCaller }
  /** A credential, or a presentation that was signed over `request`. */
  | { readonly proof: string; readonly request?: unknown; readonly requirePresentation?: boolean | undefined }

export interface Call extends Action {
  readonly caller: Caller
  /** The caller's variables. A decision never reads those of the process that makes it. */
  readonly env: Environment
  /** By default the workspace. */
  readonly cwd?: string | undefined
  /** Stated by the checking side. For a host's agent it comes from the record. */
  readonly context?: Context | undefined
  /** The checking side's name. */
  readonly audience?: string | undefined
  /** Only asks: nothing is spent, and neither a pause nor observe mode changes the answer. */
  readonly dryRun?: boolean | undefined
  /** The call has passed this guard already, and was paid for then. */
  readonly secondLook?: boolean | undefined
  /** The front door can put a doubtful call to the person. */
  readonly canAsk?: boolean | undefined
  /** Runs in the decision's transaction if the call is allowed or put to the person. */
  readonly onProceed?: ((agent: string | undefined) => void) | undefined
}

export interface GuardDecision extends Decision {
  /** Not authorized, but the person may let it run. Only set if the call had `canAsk`. */
  readonly ask?: boolean | undefined
  /** Authorized only because enforcement is off. `reason` says what would have refused it. */
  readonly waived?: 'observe' | 'pause' | undefined
  /** Granted, and the policy lets granted calls skip the host's own prompt. */
  readonly skip_prompt?: boolean | undefined
}
