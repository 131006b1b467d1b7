import type { Need } from '../../accesses/need.js'
import { needsOf } from '../../accesses/tools/call-needs.js'
import type { Workspace } from '../../guard/workspace/workspace.js'
import type { Policy } from '../../policy/policy.js'
import { type Fields, fieldsOf, type Message, withResult } from './message.js'
import type { Rehearing } from './rehearing.js'
import { mcpResourceNeeds, promptNeeds, templateNeeds, toolSubject } from './subjects.js'

interface List {
  /** Where the result has its items, and where each has its name. */
  readonly field: string
  readonly nameField: string
  needsOf(name: string, server: string | undefined, policy: Policy, workspace: Workspace): Need[] | Promise<Need[]>
}

export const LISTS = new Map<string, List>([
  ['tools/list', { field: 'tools', nameField: 'name', needsOf: executionNeeds }],
  ['prompts/list', { field: 'prompts', nameField: 'name', needsOf: (name, server) => promptNeeds(server, name) }],
  ['resources/list', { field: 'resources', nameField: 'uri', needsOf: (uri, server) => mcpResourceNeeds(server, uri) }],
  [
    'resources/templates/list',
    { field: 'resourceTemplates', nameField: 'uriTemplate', needsOf: (uri, server) => templateNeeds(server, uri) },
  ],
])

/** What it takes to call a tool at all, whatever its arguments then reach. */
async function executionNeeds(
  name: string,
  server: string | undefined,
  policy: Policy,
  { location }: Workspace,
): Promise<Need[]> {
  const call = { caller: { agent: '' }, ...toolSubject(server, name, {}) }
  const needs = await needsOf(policy, call, { cwd: location.root, home: location.home, env: {} })
  return needs.filter(
    (need) => need.need === 'claims' || (need.need === 'resource' && need.resource.startsWith('tool:')),
  )
}

/** What one caller may use of one server. */
export type View = Pick<Rehearing, 'policy' | 'mayMeet'> & { readonly server: string | undefined }

/** One page of a list, with only what is in the view. With no view it is empty. */
export function filterList(
  workspace: Workspace,
  list: List,
  response: Message,
  view: View | undefined,
): Promise<Message> {
  return keepItems(response, list.field, async (item) => {
    const name = item[list.nameField]
    if (!view || typeof name !== 'string') return false
    return (await list.needsOf(name, view.server, view.policy, workspace)).every(view.mayMeet)
  })
}

export async function keepItems(
  response: Message,
  field: string,
  isKept: (item: Fields) => boolean | Promise<boolean>,
): Promise<Message> {
  const itemsOf = (result: Fields | undefined): unknown[] => (Array.isArray(result?.[field]) ? result[field] : [])
  const kept = await Promise.all(itemsOf(response.result).map((item) => isKept(fieldsOf(item))))
  return withResult(response, (result) => ({ [field]: itemsOf(result).filter((_, index) => kept[index]) }))
}

/** A cached copy could be shown to another caller, or outlive a revocation. */
export function uncached(response: Message): Message {
  const { cacheScope = 'private', ttlMs = 0 } = response.result ?? {}
  return cacheScope === 'private' && ttlMs === 0
    ? response
    : withResult(response, () => ({ cacheScope: 'private', ttlMs: 0 }))
}
