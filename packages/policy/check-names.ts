// Any word is a valid kind, capability or attribute, so a slip in one loads without complaint and matches nothing.
import { type Condition, formatCondition, isFactName, testCondition } from '../core/rules/condition.js'
import { type Rule, SCOPE_BITS } from '../core/rules/rule.js'
import { BUILT_IN_ATTRIBUTES } from './compile-rights.js'
import { factsOf, WEEKDAYS } from './facts.js'
import { hintFor, likelyWord } from './likely.js'
import { likelyKind } from './parse.js'
import type { Policy } from './policy.js'
import type { Site } from './source.js'

type SiteOf = (compiled: object) => Site

export function checkNames(policy: Policy, siteOf: SiteOf): void {
  const requestRules = policy.requests?.rules ?? []
  const allows = [...policy.roles, ...policy.grants, ...requestRules].flatMap(({ allow }) => allow)
  const denies = [policy, ...policy.roles].flatMap(({ deny }) => deny)
  const required = [
    ...policy.tools.flatMap(({ requires }) => requires ?? []),
    ...requestRules.flatMap((rule) => rule.superiorHolds),
  ]
  const capabilities = [
    ...policy.capabilities.map((rule) => rule.capability as string),
    ...required.flatMap((claim) => /^capability:(.*)/s.exec(claim)?.[1] ?? []),
  ]
  for (const rule of [...allows, ...denies, ...policy.capabilities]) {
    const kind = likelyKind(rule.kind)
    if (kind) siteOf(rule).flag(`No call needs a "${rule.kind}:" resource`, `Did you mean "${kind}:"?`)
    const [name = ''] = rule.patterns
    const meant = rule.kind === 'capability' && !capabilities.includes(name) && likelyWord(name, capabilities)
    if (meant) siteOf(rule).warn(`Nothing uses capability:${name}`, `Did you mean "capability:${meant}"?`)
  }
  for (const deny of denies) {
    const doubt = doubtAbout(deny)
    if (doubt) siteOf(deny).warn(...doubt)
  }
  for (const tool of policy.tools) {
    if (tool.requires && tool.server === undefined && !tool.name.startsWith('mcp__')) {
      const hint = 'If it is an MCP tool, name its "server".'
      siteOf(tool).warn(`What "${tool.name}" requires holds on no MCP server`, hint)
    }
  }
}

/** A deny that does deny something, though perhaps less than was meant. */
function doubtAbout({ scopes, kind, patterns: [pattern = ''] }: Rule): [message: string, hint: string] | undefined {
  if (kind === 'env' && (scopes & SCOPE_BITS.write) === 0) {
    return ['Reading a variable is not judged, only setting one', 'Keep secrets out of the environment of agents.']
  }
  if (kind !== 'file') return undefined
  if (/^\*\.[^/]+$/.test(pattern))
    return [`This denies ${pattern} in the top folder only`, `For any folder, write file:**/${pattern}.`]
  if (pattern.endsWith('/*')) return ['This does not deny what is in subfolders', `For that, write file:${pattern}*.`]
  return undefined
}

export function checkConditions(policy: Policy, siteOf: SiteOf): void {
  const { types, resources, environment } = policy.attributes
  const stated = [environment, ...[...types, ...resources].map(({ values }) => values)]
  const known = [...BUILT_IN_ATTRIBUTES, 'resource.sensitivity', ...stated.flatMap(Object.keys)]
  const builtIn = { ...Object.fromEntries(BUILT_IN_ATTRIBUTES.map((name) => [name, ''])), ...factsOf(policy, 'a:b', 0) }
  for (const condition of policy.grants.flatMap(({ conditions }) => conditions)) {
    const [name] = condition
    const site = siteOf(condition)
    const never = `${formatCondition(condition)} can never hold`
    if (!known.includes(name)) {
      const likely = likelyWord(name, known)
      const hint = likely ? `Did you mean "${likely}"?` : 'State it under "attributes".'
      // A grantor may state any attribute of an agent or a task.
      if (isFactName(name)) site.flag(`${never}: nothing states ${name}`, hint)
      else if (likely) site.warn(`The policy does not state ${name}`, hint)
    } else if (name in builtIn && testCondition(condition, builtIn) === undefined) {
      site.flag(`${never}: the value is of another type`, 'Put quotes around text, and none around numbers.')
    } else checkChoice(condition, site, policy)
  }
}

function checkChoice([name, operator, value]: Condition, site: Site, { roles }: Policy): void {
  const choices = name === 'agent.role' ? roles.map((role) => role.name) : name === 'environment.weekday' && WEEKDAYS
  if (!choices || !['==', '!=', 'in'].includes(operator)) return
  for (const word of [value].flat().map(String)) {
    if (!choices.some((choice) => choice === word))
      site.flag(`${name} is never "${word}"`, hintFor(word, choices, 'values'))
  }
}
