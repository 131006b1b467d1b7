import { attempt } from '../../core/errors.js'
import { hashPolicyFiles, pathsOf, readPolicyFiles } from '../../policy/files.js'
import type { Policy } from '../../policy/policy.js'
import type { Settings } from '../../store/settings.js'
import { BUILD_ID } from './build-id.js'
import { fingerprintOf } from './fingerprint.js'

interface Compiled {
  readonly build: string
  readonly policy: Policy
}

interface Loaded {
  readonly policy: Policy
  readonly paths: readonly string[]
  /** Set once it is known that the paths with this stamp give this policy. */
  readonly stamp: string | undefined
}

/** Keeps a project's compiled policy in step with its files. YAML is parsed only after an edit. */
export class CurrentPolicy {
  readonly #root: string
  readonly #settings: Settings
  #loaded: Loaded | undefined

  constructor(root: string, settings: Settings) {
    this.#root = root
    this.#settings = settings
  }

  async get(): Promise<Policy> {
    const last = this.#loaded
    // What cannot be stamped cannot be read either, and reading says why.
    const stamp = last && attempt(() => fingerprintOf(last.paths))
    if (last && stamp && stamp.text === last.stamp) return last.policy
    const policy = this.#ifCurrent(last?.policy) ?? this.#ifCurrent(this.stored()) ?? (await this.#compile())
    const isConfirmed = stamp?.isSettled && policy === last?.policy
    this.#loaded = { policy, paths: pathsOf(this.#root, policy.source), stamp: isConfirmed ? stamp.text : undefined }
    return policy
  }

  #ifCurrent(policy: Policy | undefined): Policy | undefined {
    // A file that cannot be read may no longer be included. If it still is, compiling says so.
    const files = policy && attempt(() => readPolicyFiles(this.#root, policy.source.included))
    return files && hashPolicyFiles(files) === policy.source.hash ? policy : undefined
  }

  async #compile(): Promise<Policy> {
    const files = readPolicyFiles(this.#root)
    const policy = (await import('../../policy/compile.js')).compilePolicy(files)
    this.#settings.set('policy', { build: BUILD_ID, policy } satisfies Compiled)
    return policy
  }

  /** The latest that this process loaded, whatever the files say now. */
  latest(): Policy | undefined {
    return this.#loaded?.policy ?? this.stored()
  }

  /** The latest that any process compiled. */
  stored(): Policy | undefined {
    const compiled = this.#settings.get<Compiled>('policy')
    return compiled?.build === BUILD_ID ? compiled.policy : undefined
  }
}
