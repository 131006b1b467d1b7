import type { Rule } from '../core/rules/rule.js'

/** The deny, with these accesses left out. A deny of more scopes than the exception names is split in two. */
export function withException(deny: Rule, { scopes, kind, patterns }: Rule): Rule[] {
  if (deny.kind !== kind || (deny.scopes & scopes) === 0) return [deny]
  const excepted = { ...deny, scopes: deny.scopes & scopes, except: [...(deny.except ?? []), ...patterns] }
  return excepted.scopes === deny.scopes ? [excepted] : [excepted, { ...deny, scopes: deny.scopes & ~scopes }]
}
