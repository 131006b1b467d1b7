import { invalidInput } from '../../core/errors.js'
import { isScope, SCOPES } from '../../core/rules/rule.js'
import { parseResource, splitResource } from '../../core/rules/rule-text.js'
import type { Need, Place } from '../need.js'
import { absolutePath } from '../place.js'
import { WITHOUT_INPUT } from './builtin-tools.js'

/** The needs of one action on a resource as a person types it: `write` on `file:src/a.ts`. */
export async function resourceNeeds(scope: string, resource: string, place: Place): Promise<Need[]> {
  if (!isScope(scope)) throw invalidInput(`"${scope}" is not an action; the actions are ${SCOPES.join(', ')}`)
  const [kind, name] = splitResource(resource)
  if (kind === 'file' && name !== '') return [{ need: 'path', scope, path: absolutePath(name, place) }]
  if (kind === 'url') return (await import('../url.js')).urlNeeds(name, scope)
  if (kind === 'cmd' && scope === 'execute' && name !== '') return commandNeeds(name, place)
  parseResource(resource)
  return [{ need: 'resource', scope, resource }]
}

/** What the line runs, without the files that it touches: ask about the tool Bash for those. */
async function commandNeeds(line: string, place: Place): Promise<Need[]> {
  if (line === '*') return WITHOUT_INPUT.get('Bash') as Need[]
  const isAboutCommands = (need: Need): boolean =>
    need.need === 'protected' ||
    (need.need === 'resource' && need.resource.startsWith('cmd:')) ||
    (need.need === 'unknown' && need.kind === 'cmd')
  return (await import('../shell/index.js')).shellNeeds(line, place).filter(isAboutCommands)
}
