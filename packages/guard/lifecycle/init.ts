import { defaultPolicyFiles } from '../../policy/default-policy.js'
import { POLICY_FILE } from '../../policy/files.js'
import { type Initialised, type SetUpOptions, setUpProject } from './set-up.js'

interface InitOptions extends SetUpOptions {
  /** The text to write if there is no policy yet, in place of the default one. */
  readonly policy?: string | undefined
}

/**
 * Makes what is missing and replaces nothing, so it can be run again, also after being killed half-way.
 *
 * @example
 * ```js
 * const { workspace } = initWorkspace({ workspace: '/srv/shop' })
 * workspace.close()
 * ```
 */
export function initWorkspace(options: InitOptions): Initialised {
  const { policy: text } = options
  return setUpProject(options, text === undefined ? defaultPolicyFiles : () => [{ name: POLICY_FILE, text }])
}
