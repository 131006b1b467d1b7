import { type Rule, scopesIn } from '../core/rules/rule.js'
import { type Constraint, formatResource, type RuleInput } from '../core/rules/rule-text.js'

const CONSTRAINT_KEYS: Readonly<Record<string, string>> = { in: 'oneOf', '>=': 'min', '<=': 'max' }

/** A parsed rule, as it is written. */
export function inputsOf({ scopes, kind, patterns, except, where }: Rule): RuleInput[] {
  const constraints = new Map<string, Constraint>()
  for (const [name, operator, value] of where ?? []) {
    const bound = CONSTRAINT_KEYS[operator]
    constraints.set(name, (bound ? { ...(constraints.get(name) as object), [bound]: value } : value) as Constraint)
  }
  return patterns.map((pattern) => {
    const rule = `${scopesIn(scopes).join(',')} ${formatResource(kind, pattern)}`
    if (!except && !where) return rule
    return {
      rule,
      except: except?.map((each) => formatResource(kind, each)),
      where: where && Object.fromEntries(constraints),
    }
  })
}
