import { nameMatcher } from '../core/glob.js'
import { joinContexts } from '../core/rules/claim.js'
import { type Attributes, type Condition, isFactName, testCondition } from '../core/rules/condition.js'
import { joinRules, mapPatterns, type Rule } from '../core/rules/rule.js'
import { capsOf, common, subjectAbove, underCeiling } from './ceiling.js'
import { compactAllows } from './compact.js'
import { withExceptions } from './exceptions.js'
import type { ConditionalGrant, Policy, Rights, Role, Subject, Values } from './policy.js'
import {
  allowSourcesOf,
  delegatesOf,
  descendantsOf,
  lineageOf,
  roleNamed,
  roleNameOf,
  roleOfType,
  spawnRules,
} from './roles.js'
import type { Narrowed } from './rule-sets/algebra.js'

export const DEFAULT_TTL_SECONDS = 3600

/** One mint asks several times. A role is part of one compiled policy, which never changes. */
const plainRights = new WeakMap<Role, Rights>()

/** What the policy gives an agent: its role by name or else by type, and the conditional grants that it meets. */
export const rightsOf = (policy: Policy, subject: Subject): Rights =>
  underCeilings(policy, subject, ownRightsOf(policy, subject))

const underCeilings = (policy: Policy, subject: Subject, rights: Rights): Rights =>
  (policy.ceilings ?? []).reduce((left, ceiling) => underCeiling(left, policy, subject, ceiling, rightsOf), rights)

/** Rules that come from the policy by another way than the agent's role, cut to the same ceilings. */
export function withinCeilings(
  policy: Policy,
  subject: Subject,
  rules: readonly Rule[],
): Pick<Rights, 'allow' | 'deny'> {
  const { allow, deny } = underCeilings(policy, subject, { ...ownRightsOf(policy, subject), allow: rules })
  return { allow, deny }
}

function ownRightsOf(policy: Policy, subject: Subject): Rights {
  const role = roleOf(policy, subject)
  const conditional = conditionalRules(policy, subject)
  if (!role || conditional.length > 0) return workOutRights(policy, role, conditional)
  const rights = plainRights.get(role) ?? workOutRights(policy, role, [])
  plainRights.set(role, rights)
  return rights
}

function workOutRights(policy: Policy, role: Role | undefined, conditional: readonly Rule[]): Rights {
  const lineage = role ? lineageOf(policy, role) : []
  const allow = compactAllows([...(role ? allowsOf(policy, role) : []), ...conditional])
  return {
    role: role?.name,
    allow,
    deny: joinRules(
      withExceptions(
        lineage.flatMap((each) => each.deny),
        role?.exceptions ?? [],
      ),
    ),
    context: joinContexts(...lineage.map((each) => each.context)),
    ttl: role?.ttl ?? DEFAULT_TTL_SECONDS,
    delegates: role ? delegatesOf(policy, role) : [],
    handsOn: role ? compactAllows(handedOn(policy, descendantsOf(policy, role)), allow) : [],
  }
}

function roleOf(policy: Policy, subject: Subject): Role | undefined {
  const name = roleNameOf(policy, subject)
  return name === undefined ? undefined : roleNamed(policy, name)
}

/** The rules of the conditional grants that the agent meets. */
export function conditionalRules(policy: Policy, subject: Subject): Rule[] {
  const attributes = attributesOf(policy, subject, roleOf(policy, subject))
  return policy.grants
    .filter(({ conditions }) =>
      conditions.every((condition) => isFactName(condition[0]) || testCondition(condition, attributes)),
    )
    .flatMap((grant) => grantedBy(policy, grant))
}

/** What the capabilities among these rules bring in one layer, each rule marked with its capability. */
function ownCapabilityRules({ capabilities }: Policy, rules: readonly Rule[]): Rule[] {
  const names = rules.filter((rule) => rule.kind === 'capability').flatMap((rule) => rule.patterns)
  return capabilities.filter((rule) => names.includes(rule.capability as string))
}

/** The same for rules that are granted beside a role, and so pass no role's ceiling: what they bring in every layer. */
export function capabilityRules(policy: Policy, rules: readonly Rule[]): Narrowed {
  return capsOf(policy).reduce<Narrowed>(
    (left, ceiling) => {
      const { allow, boundaries } = common(left.allow, ownCapabilityRules(ceiling.policy, rules))
      return { allow, boundaries: [...left.boundaries, ...boundaries] }
    },
    { allow: ownCapabilityRules(policy, rules), boundaries: [] },
  )
}

export const withCapabilities = (policy: Policy, rules: readonly Rule[]): Rule[] => [
  ...rules,
  ...capabilityRules(policy, rules).allow,
]

function allowsOf(policy: Policy, role: Role): Rule[] {
  const listed = allowSourcesOf(policy, role).flatMap((each) => each.allow)
  return [...listed, ...ownCapabilityRules(policy, listed), ...spawnRules(policy, delegatesOf(policy, role))]
}

/** Conditions on the resource and the environment cannot be settled yet, so they go into the rules. */
function grantedBy(policy: Policy, grant: ConditionalGrant): Rule[] {
  const later = grant.conditions.filter(([name]) => isFactName(name))
  const rules = [...grant.allow, ...ownCapabilityRules(policy, grant.allow)]
  return later.length === 0 ? rules : rules.map((rule) => ({ ...rule, where: [...(rule.where ?? []), ...later] }))
}

/** Later sources win, and no stated attribute can stand in for the agent's id, type, role or task. */
function attributesOf(policy: Policy, { id, type, task, attributes }: Subject, role: Role | undefined): Attributes {
  const ofType = policy.attributes.types.filter(({ pattern }) => type !== undefined && nameMatcher(pattern)(type))
  return Object.assign({}, role?.attributes, ...ofType.map((entry) => entry.values), inFull(attributes), {
    'agent.id': id,
    'agent.type': type,
    'agent.role': role?.name,
    'task.id': task,
  })
}

/** What the conditions of requests see. A layer below the one that has the rules could claim anything for the agent. */
export function requestersAttributes(policy: Policy, subject: Subject): Attributes {
  const [role, cap] = [roleOf(policy, subject), capsOf(policy).at(-1)]
  if (!cap) return attributesOf(policy, subject, role)
  return requestersAttributes(cap.policy, subjectAbove(policy, subject, role?.name, cap))
}

/** `verified` is short for `agent.verified`. */
export function inFull(values: Values, prefixes: readonly string[] = ['agent.', 'task.']): Values {
  const fullName = (name: string): string =>
    prefixes.some((prefix) => name.startsWith(prefix)) ? name : `${prefixes[0]}${name}`
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [fullName(name), value]))
}

function handedOn(policy: Policy, roles: readonly Role[]): Rule[] {
  const possible = policy.grants.filter((grant) =>
    roles.some((role) => grant.conditions.every((condition) => mayHold(policy, condition, role))),
  )
  const rules = [...roles.flatMap((role) => allowsOf(policy, role)), ...possible.flatMap((g) => grantedBy(policy, g))]
  // A delegate's id and task are not known yet.
  const widen = (own: string) => (pattern: string) => [pattern === own ? '*' : pattern]
  return mapPatterns(mapPatterns([...new Set(rules)], 'memory', widen('own')), 'tasks', widen('assigned'))
}

/** Whether some agent of this role could meet the condition. */
function mayHold(policy: Policy, condition: Condition, role: Role): boolean {
  const [name, operator, value] = condition
  if (name === 'agent.role') return testCondition(condition, { [name]: role.name }) === true
  if (name !== 'agent.type' || (operator !== '==' && operator !== 'in')) return true
  return [value].flat().some((type) => roleOfType(policy, String(type)) === role.name)
}
