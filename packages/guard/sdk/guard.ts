import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import type { Clock } from '../../core/duration.js'
import { type Jwks, toJwks } from '../../core/trust.js'
import type { Call, GuardDecision } from '../call.js'
import { decide } from '../decide.js'
import { initWorkspace } from '../init.js'
import { type RevocationTarget, type Revoked, revoke } from '../revoke.js'
import { agentNamed } from '../sessions.js'
import { Workspace, type WorkspaceOptions } from '../workspace.js'
import { Agent, type AgentTerms, found } from './agent.js'

export interface TemporaryOptions {
  /** YAML text, or the same as an object. By default, the policy that `capchain init` writes. */
  readonly policy?: string | object | undefined
  readonly clock?: Clock | undefined
}

/** A workspace's policy, keys and store, with the operator's authority. Never hand one to an agent. */
export class Guard {
  /** For `decide` and the other functions beneath this class. */
  readonly workspace: Workspace
  #temporaryFolder: string | undefined

  /** Opens a project in which `capchain init` was run. */
  constructor(options: WorkspaceOptions = {}) {
    this.workspace = new Workspace(options)
  }

  /** A new project with keys of its own, in a folder that `close` deletes. */
  static temporary({ policy, clock }: TemporaryOptions = {}): Guard {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'capchain-'))
    const options = { workspace: path.join(folder, 'project'), stateHome: path.join(folder, 'state'), clock }
    const text = typeof policy === 'object' ? JSON.stringify({ version: 1, ...policy }, null, 2) : policy
    fs.mkdirSync(options.workspace)
    initWorkspace({ ...options, policy: text }).workspace.close()
    const guard = new Guard(options)
    guard.#temporaryFolder = folder
    return guard
  }

  /** The project's folder, from which relative `file:` rules start. */
  get folder(): string {
    return this.workspace.location.root
  }

  /** The public keys with which any `Verifier` can check this guard's tokens. */
  get trust(): Jwks {
    return toJwks(this.workspace.trust())
  }

  /** Starts a top-level agent, with a token from the root key. */
  async spawn(terms: AgentTerms): Promise<Agent> {
    return new Agent(this.workspace, await found(this.workspace, terms))
  }

  /** An agent that exists already, whichever process or command made it. */
  agent(id: string): Agent {
    return new Agent(this.workspace, agentNamed(this.workspace, id).id)
  }

  /** Decides and records any call, such as one that came with a credential or a presentation. It never throws. */
  check(call: Call): Promise<GuardDecision> {
    return decide(this.workspace, call)
  }

  /** Cuts off an agent, token, task or key, with everything below it. Nothing undoes this. */
  revoke(target: RevocationTarget, reason?: string): Revoked {
    return revoke(this.workspace, target, reason)
  }

  close(): void {
    this.workspace.close()
    if (this.#temporaryFolder) fs.rmSync(this.#temporaryFolder, { recursive: true, force: true })
  }

  [Symbol.dispose](): void {
    this.close()
  }
}
