import path from 'node:path'
import { parseArgs } from 'node:util'
import { invalidInput, messageOf } from '../../core/errors.js'
import { SCOPES } from '../common/host.js'
import type { HookOptions } from './answer.js'

const OPTIONS = {
  workspace: { type: 'string' },
  host: { type: 'string' },
  scope: { type: 'string', default: 'project' },
  'auto-deny': { type: 'boolean' },
  json: { type: 'boolean' },
  /** From the client, with the name of a call that a resident got and did not answer. */
  retry: { type: 'string' },
} as const

/** `args` are the words after `capchain hook`, and `cwd` is where the host ran it. */
export function parseHookOptions(args: readonly string[], cwd: string): Omit<HookOptions, 'env'> {
  try {
    const { workspace, host, retry, ...flags } = parseArgs({ args: [...args], options: OPTIONS }).values
    if (workspace === '' || host === '') throw new Error('An option has an empty value')
    const scope = SCOPES.find((known) => known === flags.scope)
    if (!scope) throw new Error(`The scopes are ${SCOPES.join(', ')}`)
    return {
      scope,
      workspace: workspace && path.resolve(cwd, workspace),
      host,
      autoDeny: flags['auto-deny'],
      ...(retry && { attempt: { call: retry, isRetry: true } }),
    }
  } catch (error) {
    const [cause] = messageOf(error).split(/\.\s/)
    throw invalidInput(`The hook's line is wrong. ${cause}`, 'In a terminal in the project, run: capchain hook install')
  }
}
