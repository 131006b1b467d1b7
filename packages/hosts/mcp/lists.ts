import type { Action } from '../../accesses/tools/call-needs.js'
import { type AnyCall, filter, type Workspace } from '../../guard/doors.js'
import { type Fields, fieldsOf, type Message, withResult } from './message.js'
import { mcpResourceNeeds, promptNeeds, templateNeeds, toolSubject } from './subjects.js'

interface List {
  /** Where the result has its items, and where each has its name. */
  readonly field: string
  readonly nameField: string
  actionOf(server: string | undefined, name: string): Action
}

const needing =
  (needsOf: typeof mcpResourceNeeds): List['actionOf'] =>
  (server, name) => ({ needs: needsOf(server, name) })

export const LISTS = new Map<string, List>([
  ['tools/list', { field: 'tools', nameField: 'name', actionOf: (server, name) => toolSubject(server, name, {}) }],
  ['prompts/list', { field: 'prompts', nameField: 'name', actionOf: needing(promptNeeds) }],
  ['resources/list', { field: 'resources', nameField: 'uri', actionOf: needing(mcpResourceNeeds) }],
  [
    'resources/templates/list',
    { field: 'resourceTemplates', nameField: 'uriTemplate', actionOf: needing(templateNeeds) },
  ],
])

/** One page of a list, with only what the viewer may use. With no viewer it is empty. */
export function filterList(
  workspace: Workspace,
  { field, nameField, actionOf }: List,
  response: Message,
  viewer: AnyCall | undefined,
): Promise<Message> {
  return keepItems(response, field, async (items) => {
    if (!viewer) return []
    const named = items.filter((item) => typeof item[nameField] === 'string')
    return (await filter(workspace, viewer, named, (item) => actionOf(viewer.server, item[nameField] as string))).usable
  })
}

/** The result with only those items of `field` that `choose` returns. */
export async function keepItems(
  response: Message,
  field: string,
  choose: (items: Fields[]) => Promise<Fields[]>,
): Promise<Message> {
  const itemsOf = (result: Fields | undefined): unknown[] => (Array.isArray(result?.[field]) ? result[field] : [])
  const items = itemsOf(response.result).map(fieldsOf)
  const kept = new Set(await choose(items))
  return withResult(response, (result) => ({
    [field]: itemsOf(result).filter((_, index) => kept.has(items[index] as Fields)),
  }))
}

/** A cached copy could be shown to another caller, or outlive a revocation. */
export function uncached(response: Message): Message {
  const { cacheScope = 'private', ttlMs = 0 } = response.result ?? {}
  return cacheScope === 'private' && ttlMs === 0
    ? response
    : withResult(response, () => ({ cacheScope: 'private', ttlMs: 0 }))
}
