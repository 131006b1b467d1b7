import type { Need, Place } from '../accesses/need.js'
import { absolutePath } from '../accesses/place.js'
import { invalidInput } from '../core/errors.js'
import { isScope, SCOPES } from '../core/rule.js'
import { parseResource, splitResource } from '../core/rule-text.js'

/** The needs of one action on a resource as a person types it: `write` on `file:src/a.ts`. */
export async function resourceNeeds(scope: string, resource: string, place: Place): Promise<Need[]> {
  if (!isScope(scope)) throw invalidInput(`"${scope}" is not an action; the actions are ${SCOPES.join(', ')}`)
  const [kind, name] = splitResource(resource)
  if (kind === 'file' && name !== '') return [{ need: 'path', scope, path: absolutePath(name, place) }]
  if (kind === 'url') return (await import('../accesses/url.js')).urlNeeds(name, scope)
  const { pattern } = parseResource(resource)
  return [{ need: 'resource', scope, resource: kind === 'cmd' ? `cmd:${pattern}` : resource }]
}
