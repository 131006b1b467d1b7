import path from 'node:path'
import { attempt } from '../../core/errors.js'
import { hashPolicyFiles, POLICY_FILE, pathsOf, readPolicyFiles } from '../../policy/files.js'
import type { Layers } from '../../policy/layers.js'
import type { Policy } from '../../policy/policy.js'
import type { Settings } from '../../store/settings.js'
import { acceptanceFileOf, isAccepted } from './acceptance.js'
import { BUILD_ID } from './build-id.js'
import { fingerprintOf } from './fingerprint.js'
import { type Location, organisationPolicyOf, userPolicyOf } from './location.js'
import { type Layer, policyFoldersOf } from './policy-layers.js'

interface Compiled {
  readonly build: string
  readonly policy: Policy
}

interface Loaded {
  readonly policy: Policy
  readonly paths: readonly string[]
  /** Set once it is known that the paths with this fingerprint give this policy. */
  readonly fingerprint: string | undefined
}

/** Keeps the policy in force in step with its files. YAML is parsed only after an edit. */
export class CurrentPolicy {
  readonly #location: Location
  readonly #settings: Settings
  readonly #compiled: Partial<Record<Layer, Policy>> = {}
  #loaded: Loaded | undefined

  constructor(location: Location, settings: Settings) {
    this.#location = location
    this.#settings = settings
  }

  async get(): Promise<Policy> {
    const last = this.#loaded
    // A file that `stat` fails on cannot be read either, and reading it names the cause.
    const fingerprint = last && attempt(() => fingerprintOf(last.paths))
    if (last && fingerprint && fingerprint.text === last.fingerprint) return last.policy
    const layers = await this.layers()
    const fresh = await this.#combine(layers)
    const policy = last?.policy.hash === fresh.hash ? last.policy : fresh
    const paths = this.#pathsOf(layers)
    const isConfirmed = fingerprint?.isSettled && policy === last?.policy && paths.join() === last.paths.join()
    this.#loaded = { policy, paths, fingerprint: isConfirmed ? fingerprint.text : undefined }
    return policy
  }

  /** Each policy that counts. The user's is not read for a project whose own they have accepted. */
  async layers(): Promise<Layers> {
    const folders = policyFoldersOf(this.#location)
    const project = await this.#load('project', folders.project)
    const accepted = isAccepted(this.#location, project)
    const user = accepted ? undefined : await this.#load('user', folders.user)
    return { organisation: await this.#load('organisation', folders.organisation), user, project, accepted }
  }

  async #load(layer: Layer, folder: string | undefined): Promise<Policy | undefined> {
    if (folder === undefined) return undefined
    const { root } = this.#location
    const ifCurrent = (policy: Policy | undefined): Policy | undefined => {
      // A file that cannot be read may no longer be included. If it still is, compiling says so.
      const files = policy && attempt(() => readPolicyFiles(root, policy.source.included, folder))
      return files && hashPolicyFiles(files) === policy.source.hash ? policy : undefined
    }
    const compile = async (): Promise<Policy> => {
      const files = readPolicyFiles(root, [], folder)
      const { PREBUILT_DEFAULT } = await import('../../policy/prebuilt-default.js')
      const prebuilt: Policy | undefined = PREBUILT_DEFAULT && JSON.parse(PREBUILT_DEFAULT)
      if (prebuilt?.source.hash === hashPolicyFiles(files)) return this.#keep(layer, prebuilt)
      return this.#keep(layer, (await import('../../policy/compile.js')).compilePolicy(files))
    }
    this.#compiled[layer] = ifCurrent(this.#compiled[layer]) ?? ifCurrent(this.#kept(layer)) ?? (await compile())
    return this.#compiled[layer]
  }

  async #combine(layers: Layers): Promise<Policy> {
    const [only, another] = [layers.project, layers.user, layers.organisation].filter(Boolean)
    const policy = only && !another ? only : (await import('../../policy/layers.js')).combine(layers)
    // For the last good policy. Most projects have just their own, which is kept already.
    const inForce = policy === layers.project ? '' : policy.hash
    if ((this.#settings.get('combined hash') ?? '') !== inForce) {
      if (inForce) this.#keep('combined', policy)
      this.#settings.set('combined hash', inForce)
    }
    return policy
  }

  /** To add or change a policy, or to accept one, is to change one of these. */
  #pathsOf({ organisation, user, project }: Layers): string[] {
    const location = this.#location
    const sources = [project, user, organisation].flatMap((policy) =>
      policy ? pathsOf(location.root, policy.source) : [],
    )
    const tops = [path.join(location.root, POLICY_FILE), userPolicyOf(location), organisationPolicyOf(location)]
    const acceptance = policyFoldersOf(location).user === undefined ? [] : [acceptanceFileOf(location)]
    return [...new Set([...sources, ...tops, ...acceptance])]
  }

  #keep(name: Layer | 'combined', policy: Policy): Policy {
    this.#settings.set(`${name} policy`, { build: BUILD_ID, policy } satisfies Compiled)
    return policy
  }

  #kept(name: Layer | 'combined'): Policy | undefined {
    const compiled = this.#settings.get<Compiled>(`${name} policy`)
    return compiled?.build === BUILD_ID ? compiled.policy : undefined
  }

  /** The latest that this process loaded, whatever the files say now. */
  latest(): Policy | undefined {
    return this.#loaded?.policy ?? this.stored()
  }

  /** The latest that any process had in force. */
  stored(): Policy | undefined {
    return this.#kept(this.#settings.get('combined hash') ? 'combined' : 'project')
  }
}
