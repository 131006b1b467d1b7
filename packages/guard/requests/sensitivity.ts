import { escapeGlob } from '../../core/glob.js'
import { EVERY_SCOPE, isNameKind, type Rule } from '../../core/rules/rule.js'
import type { Policy, Tool } from '../../policy/policy.js'
import { withCapabilities } from '../../policy/rights.js'
import { mayOverlap } from '../../policy/rule-sets/algebra.js'
import { resolveRulePaths } from '../agents/rule-paths.js'
import type { Workspace } from '../workspace/workspace.js'

const LOWEST = 1

/** The highest sensitivity of any tool or resource that the rules could reach, however they were spelled. */
export function sensitivityOf(workspace: Workspace, policy: Policy, allow: readonly Rule[]): number {
  const { tools, attributes } = policy
  const rules = resolveRulePaths(workspace, withCapabilities(policy, allow), 'allow')
  const reaches = (kind: string, ...patterns: string[]): boolean =>
    rules.some((rule) => mayOverlap(rule, { scopes: EVERY_SCOPE, kind, patterns }))
  const names = rules.filter(({ kind }) => isNameKind(kind)).flatMap((r) => r.patterns.map((p) => `${r.kind}:${p}`))
  const opens = ({ name, requires = [] }: Tool): boolean =>
    reaches('tool', escapeGlob(name), `mcp__*__${escapeGlob(name)}`) || requires.some((claim) => names.includes(claim))
  const levels = [
    ...tools.filter(opens).map(({ sensitivity }) => sensitivity),
    ...attributes.resources
      .filter(({ kind, pattern }) => reaches(kind, pattern))
      .map(({ values }) => values['resource.sensitivity']),
  ]
  return Math.max(LOWEST, ...levels.filter((level) => typeof level === 'number'))
}
