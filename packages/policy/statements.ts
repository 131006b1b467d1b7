// A policy as a flat list of what it says, to print it and to compare two.

import { globToText } from '../core/glob.js'
import { formatCondition } from '../core/rules/condition.js'
import type { Rule } from '../core/rules/rule.js'
import { formatRule } from '../core/rules/rule-text.js'
import type { Loaded } from './assemble.js'
import type { Data } from './edit.js'
import type { Role } from './policy.js'
import type { Location, Site } from './source.js'

export interface Statement {
  /** Such as `role coder`. */
  readonly section: string
  /** Such as `allow read file:**`. */
  readonly text: string
  /** Absent for a default. */
  readonly from?: Location | undefined
}

/** Printed as they are written. */
const FURTHER_KEYS = ['sandbox', 'requests', 'exclusive', 'people', 'attributes', 'audit'] as const

export function statementsOf({ policy, origins, documents }: Loaded): Statement[] {
  const at = (section: string, text: string, site: Site | undefined): Statement => ({
    section,
    text,
    from: site?.location,
  })
  const rules = (section: string, verb: string, list: readonly Rule[]): Statement[] =>
    list.flatMap((rule) => formatRule(rule).map((text) => at(section, `${verb} ${text}`, origins.get(rule))))
  const setting = (key: 'main' | 'mode' | 'skip_prompts', value: unknown): Statement =>
    at('settings', `${key}: ${value}`, documents.findLast(({ data }) => data[key] !== undefined)?.site.at(key))
  const written = (key: string) =>
    documents.flatMap(({ written, site }) => {
      const value = (written as Data)[key]
      return value == null ? [] : { value, site: site.at(key) }
    })
  const tools = new Map(written('tools').flatMap(({ value }) => Object.entries(value as Data)))
  return [
    ...[setting('main', policy.main), setting('mode', policy.mode), setting('skip_prompts', policy.skipPrompts)],
    ...FURTHER_KEYS.flatMap((key) =>
      written(key).map(({ value, site }) => at('settings', `${key}: ${JSON.stringify(value)}`, site)),
    ),
    ...rules('every agent', 'deny', policy.deny),
    ...policy.roles.flatMap((role) => [
      ...termsOf(role).map((text) => at(`role ${role.name}`, text, origins.get(role))),
      ...rules(`role ${role.name}`, 'allow', role.allow),
      ...rules(`role ${role.name}`, 'deny', role.deny),
      ...rules(`role ${role.name}`, 'exception', role.exceptions ?? []),
    ]),
    ...policy.capabilities.flatMap((rule) => rules(`capability ${rule.capability}`, 'allow', [rule])),
    ...policy.grants.flatMap(({ conditions, allow }) =>
      rules(`where ${conditions.map(formatCondition).join(' and ')}`, 'allow', allow),
    ),
    ...policy.tools.map((tool) =>
      at('tools', `${tool.name}: ${JSON.stringify(tools.get(tool.name))}`, origins.get(tool)),
    ),
  ]
}

function termsOf(role: Role): string[] {
  const lists = {
    types: role.match.map(globToText),
    extends: role.extends,
    allow_like: role.allowLike ?? [],
    delegates: role.delegates,
    context: Object.entries(role.context).map((pair) => pair.join(':')),
    attributes: Object.entries(role.attributes).map((pair) => pair.join('=')),
    ttl: [`${role.ttl}s`],
  }
  return Object.entries(lists).flatMap(([key, items]) =>
    items[0] ? `${key}: ${[...new Set(items)].sort().join(', ')}` : [],
  )
}

/** What only `one` says. */
export function statementsOnlyIn(one: readonly Statement[], other: readonly Statement[]): Statement[] {
  const keyOf = ({ section, text }: Statement): string => `${section}\n${text}`
  const known = new Set(other.map(keyOf))
  return [...new Map(one.map((each) => [keyOf(each), each]))].flatMap(([key, each]) => (known.has(key) ? [] : each))
}
