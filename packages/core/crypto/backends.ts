import { nativeBackend } from '#platform'
import { invalidInput } from '../errors.js'
import type { BackendName } from '../platform/backend.js'
import { nobleBackend } from '../platform/noble.js'
import { currentBackend, setBackend } from './ed25519.js'

/**
 * Chooses the Ed25519 implementation for this process. All three give the same verdicts.
 *
 * @throws {CapchainError} `invalid_input` if that one is not available here.
 * @example
 * ```js
 * useBackend('noble')
 * assert.equal(backendInUse(), 'noble')
 * ```
 */
export function useBackend(name: BackendName): void {
  const backend = name === 'noble' ? nobleBackend : nativeBackend(name)
  if (!backend)
    throw invalidInput(`The "${name}" back end is not available here`, 'Use "noble", which runs everywhere.')
  setBackend(backend)
}

/**
 * The Ed25519 implementation in use: the fastest that is installed, unless `useBackend` chose another.
 *
 * @example
 * ```js
 * assert.ok(['sodium', 'node', 'noble'].includes(backendInUse()))
 * ```
 */
export const backendInUse = (): BackendName => currentBackend().name
