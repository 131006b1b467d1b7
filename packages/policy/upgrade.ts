// Moves a policy onto the latest presets. What the user changed stays as they changed it.

import { isDeepStrictEqual } from 'node:util'
import { DEFAULT_INCLUDES, DEFAULT_TEXT } from './default-text.js'
import { type Data, dataOf, withData } from './edit.js'
import { isPreset, readDocuments } from './includes.js'
import type { PolicyFile } from './policy.js'
import { FULL_TEXT_DEFAULT } from './presets/full-text-default.js'
import { LATEST_PRESETS } from './presets/index.js'
import { itemsOf, LISTS, ownTextFor, type RoleText, without, writtenRoles } from './written-roles.js'

/** The parts of a policy that presets have. */
interface Content {
  readonly deny: unknown[]
  readonly grants: unknown[]
  readonly capabilities: ReadonlyMap<string, unknown[]>
  readonly tools: ReadonlyMap<string, unknown>
  readonly roles: ReadonlyMap<string, RoleText>
}

/** The new text of a policy that loads. One that did not start as the defaults comes back as it is. */
export function upgradedText(file: PolicyFile): string {
  const data = dataOf(file.text)
  const included = readDocuments(file, []).slice(0, -1)
  if (included.some((each) => isPreset(each.file.name))) {
    return (data.presets_version ?? 1) === LATEST_PRESETS
      ? file.text
      : withData(file.text, { ...data, presets_version: LATEST_PRESETS })
  }
  const own = contentOf({ ...file, text: JSON.stringify({ ...data, include: undefined }) })
  const wanted = merged(own, contentOf({ name: '', text: FULL_TEXT_DEFAULT }), presetsContent(DEFAULT_INCLUDES))
  // A preset that the user has mostly undone is better left out, and the shortest text tells which those are.
  const candidates = INCLUDE_LISTS.flatMap((include) => {
    const rest = beyond(wanted, presetsContent(include))
    return rest ? { include, rest, size: JSON.stringify(rest).length } : []
  })
  const { include, rest } = candidates.reduce((best, each) => (each.size < best.size ? each : best))
  if (include.length === 0 && isDeepStrictEqual(wanted, own)) return file.text
  const blank = dataOf(DEFAULT_TEXT)
  const upgraded = {
    ...{ ...blank, ...data, ...rest },
    main: data.main === 'main' ? undefined : data.main,
    presets_version: LATEST_PRESETS,
    include: [...include, ...((data.include as string[] | null) ?? [])],
  }
  return withComments(withData(DEFAULT_TEXT, upgraded), file.text)
}

const INCLUDE_LISTS = [[], ['secrets']].flatMap((secrets) =>
  [[], ['roles'], ['roles', 'no-publishing'], ['roles', 'no-publishing', 'swarm']].flatMap((roles) =>
    [[], ['mcp-filesystem']].map((tools) => [...secrets, ...roles, ...tools]),
  ),
)

const presetsContent = (include: readonly string[]): Content =>
  contentOf({ name: '', text: JSON.stringify({ version: 1, presets_version: LATEST_PRESETS, include }) })

function contentOf(file: PolicyFile): Content {
  const documents = readDocuments(file, [])
  const written = documents.map((document) => document.written as Data)
  const entries = <Value>(key: string) =>
    written.flatMap((data) => Object.entries((data[key] ?? {}) as Record<string, Value>))
  const roles = [...writtenRoles(file, documents).whole]
  return {
    deny: written.flatMap(({ deny }) => deny ?? []),
    grants: written.flatMap(({ grants }) => grants ?? []),
    capabilities: new Map(entries<unknown[] | null>('capabilities').map(([name, rules]) => [name, rules ?? []])),
    tools: new Map(entries('tools')),
    roles: new Map(roles.map(([name, role]) => [name, { ...role, match: [role.match ?? name].flat() }])),
  }
}

/** The user's policy, with what has changed from the former defaults to the latest. */
function merged(own: Content, former: Content, latest: Content): Content {
  const capabilities = [...own.capabilities].map(([name, rules]) => {
    return [name, mergedList(rules, former.capabilities.get(name), latest.capabilities.get(name), 'gives')] as const
  })
  const tools = [...own.tools].map(([name, tool]) => {
    return [name, isDeepStrictEqual(tool, former.tools.get(name)) ? (latest.tools.get(name) ?? tool) : tool] as const
  })
  const roles = [...own.roles].map(
    ([name, role]) => [name, mergedRole(role, former.roles.get(name), latest.roles.get(name))] as const,
  )
  return {
    deny: mergedList(own.deny, former.deny, latest.deny, 'takes'),
    grants: own.grants,
    capabilities: new Map(capabilities),
    tools: new Map(tools),
    roles: new Map(roles),
  }
}

function mergedRole(own: RoleText, former: RoleText | undefined, latest: RoleText | undefined): RoleText {
  if (!former || !latest) return own
  const lists = LISTS.map((key) => {
    const [mine, old, fresh] = [own, former, latest].map((role) => itemsOf(role, key))
    return [key, mergedList(mine as unknown[], old, fresh, key === 'deny' ? 'takes' : 'gives')] as const
  })
  return { ...own, ...Object.fromEntries(lists.filter(([key, items]) => !isDeepStrictEqual(items, itemsOf(own, key)))) }
}

/** A list that the user has cut gets no new rights, and one that shares nothing with the defaults is theirs alone. */
function mergedList(
  own: unknown[],
  former: unknown[] = [],
  latest: unknown[] = [],
  effect: 'gives' | 'takes',
): unknown[] {
  const removed = without(former, own)
  if (removed.length > 0 && (effect === 'gives' || removed.length === former.length)) return own
  if (former.length === 0) return own
  return [...without(own, without(former, latest)), ...without(latest, [...former, ...own])]
}

/** What a policy must say beside these presets to come to `wanted`, unless they have what cannot be taken back. */
function beyond(wanted: Content, presets: Content): Data | undefined {
  if (without(presets.deny, wanted.deny).length + without(presets.grants, wanted.grants).length > 0) return undefined
  const differing = <Value>(
    key: 'capabilities' | 'tools' | 'roles',
    spell: (own?: Value, preset?: Value) => unknown,
  ) => {
    const [own, preset] = [wanted[key], presets[key]] as [Map<string, Value>, Map<string, Value>]
    const entries = [...new Set([...own.keys(), ...preset.keys()])].map((name) => [
      name,
      spell(own.get(name), preset.get(name)),
    ])
    const stated = entries.filter(([, value]) => value !== undefined)
    return stated.length > 0 ? Object.fromEntries(stated) : undefined
  }
  const orNothing = (items: unknown[]): unknown[] | undefined => (items.length > 0 ? items : undefined)
  return {
    deny: orNothing(without(wanted.deny, presets.deny)) ?? null,
    grants: orNothing(without(wanted.grants, presets.grants)),
    capabilities: differing<unknown[]>('capabilities', (own = [], preset) =>
      preset && without(own, preset).length + without(preset, own).length === 0 ? undefined : own,
    ),
    tools: differing<unknown>('tools', (own = {}, preset) => (isDeepStrictEqual(own, preset) ? undefined : own)),
    roles:
      differing<RoleText>('roles', (own = { match: [] }, preset) => {
        const text = ownTextFor(own, preset)
        return Object.keys(text).length > 0 ? text : undefined
      }) ?? null,
  }
}

/** Keeps the user's own comments: above the line that each was on or over, or else at the end. */
function withComments(text: string, former: string): string {
  const lines = text.trimEnd().split('\n')
  const formerLines = former.split(/\r\n?|\n/)
  for (const [index, line] of formerLines.entries()) {
    const comment = /(?:^\uFEFF?|\s)(#.*)/.exec(line)?.[1]?.trimEnd()
    if (comment === undefined || FULL_TEXT_DEFAULT.includes(comment) || text.includes(comment)) continue
    const about = formerLines
      .slice(index)
      .map((each) => each.replace(/(?:^|\s)#.*/, '').replace(/^[\s-]*|\s*$/g, ''))
      .find(Boolean)
    const at = lines.findIndex((each) => about !== undefined && !/^\s*#/.test(each) && each.includes(about))
    if (at < 0) lines.push(comment)
    else lines.splice(at, 0, `${/^ */.exec(lines[at] as string)?.[0]}${comment}`)
  }
  return `${lines.join('\n')}\n`
}
