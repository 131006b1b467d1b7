import type { Environment } from '../../accesses/need.js'
import type { Action } from '../../accesses/tools/call-needs.js'
import type { Decision } from '../../core/decision.js'
import type { Context } from '../../core/rules/claim.js'
import type { Attributes } from '../../core/rules/condition.js'
import type { HostCaller } from '../agents/sessions.js'

/** A caller with a credential or a presentation. */
export interface ProofCaller {
  readonly proof: string
  /** What a presentation must be signed over. The door makes this and the call's action from one message. */
  readonly request?: unknown
  /** Refuses a credential, as a door on a network must. */
  readonly requirePresentation?: boolean | undefined
  /**
   * When the door accepted this presentation, in seconds. What it started may last longer than a presentation lives,
   * so the proof is then checked as of that time and not spent again, and the token as of now.
   */
  readonly acceptedAt?: number | undefined
}

/** Who calls. An `agent` is one in this workspace's store, on the word of the operator or of the program that holds it. */
export type Caller = { readonly agent: string } | { readonly host: HostCaller } | ProofCaller

export interface Call extends Action {
  readonly caller: Caller
  /** The caller's variables. A decision never reads those of the process that makes it. */
  readonly env: Environment
  /** By default the workspace. */
  readonly cwd?: string | undefined
  /** Stated by the checking side. For a host's agent it comes from the record. */
  readonly context?: Context | undefined
  /** `resource.*` and `environment.*` attributes that the checking side states, in place of the policy's. */
  readonly facts?: Attributes | undefined
  /** The checking side's name. */
  readonly audience?: string | undefined
  /** Only asks: nothing is spent, and neither a pause nor observe mode changes the answer. */
  readonly dryRun?: boolean | undefined
  /** The door can put a doubtful call to the person. */
  readonly canAsk?: boolean | undefined
  /** The caller's word on its W3C trace. It decides nothing, and one that is not valid is left out. */
  readonly traceparent?: string | undefined
  /** Runs in the decision's transaction if the call is allowed or put to the person. */
  readonly onProceed?: ((agent: string | undefined) => void) | undefined
}

/** A call whose caller may not be known yet, as for a list that several agents will share. */
export type AnyCall = Omit<Call, 'caller'> & { readonly caller?: Caller | undefined }

/** A guard's answer to one call. */
export interface GuardDecision extends Decision {
  /** Not authorized, but the person may let it run. Only set if the call had `canAsk`. */
  readonly ask?: boolean | undefined
  /** Authorized only because enforcement is off. `reason` says what would have refused it. */
  readonly waived?: 'observe' | 'pause' | undefined
  /** Granted, and the policy lets granted calls skip the host's own prompt. */
  readonly skip_prompt?: boolean | undefined
}
