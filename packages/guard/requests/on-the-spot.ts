import { escapeGlob } from '../../core/glob.js'
import { kindOf } from '../../core/kinds/index.js'
import { type Rule, SCOPE_BITS } from '../../core/rule.js'
import { splitResource } from '../../core/rule-text.js'
import type { Case, Hearing } from '../hearing.js'
import type { Refusal } from '../refusal.js'
import type { Workspace } from '../workspace.js'
import { consider } from './answer.js'
import { MOST_RULES } from './message.js'
import { isBase, readyFor, rulesOf } from './petition.js'

/** A token that was revoked is not among these: giving it back unasked would make revoking it pointless. */
const ASKABLE = ['not_granted', 'expired', 'budget_spent']
const TELLING = ['approval_pending', 'request_denied', 'too_many_requests', 'exclusive', 'internal_error']

/** Asks, in the agent's name, for what a call lacks. Gives a refusal only if that says more than the call's own. */
export async function askOnTheSpot(
  workspace: Workspace,
  { call, policy, standings }: Case,
  { refusals, settler }: Hearing,
): Promise<'granted' | Refusal | undefined> {
  const base = standings.find(isBase)
  const definite = refusals.filter(({ askable }) => !(askable && call.canAsk))
  const isLack = ({ code, access }: Refusal): boolean => access !== undefined && ASKABLE.includes(code)
  if (!base || definite.length === 0 || definite.length > MOST_RULES || !definite.every(isLack)) return undefined
  const wanted = readyFor(
    workspace,
    base.agent,
    definite.flatMap((refusal) => lackOf(refusal, settler.needed)),
  )
  const petition = { base, wanted, task: base.grant.task, tool: call.tool, onTheSpot: true }
  const { authorized, code, reason, suggestion } = await consider({ workspace, policy, petition })
  if (authorized) return 'granted'
  return TELLING.includes(code) ? { ...definite[0], code, reason, suggestion } : undefined
}

/** The narrowest rules that would meet the need. A `*` in a file's name is no wildcard. */
function lackOf({ access, missing }: Refusal, needed: ReadonlySet<string>): Rule[] {
  const { scope, resource } = access as NonNullable<Refusal['access']>
  if (scope === 'hold') return rulesOf({ claims: missing?.length ? missing : [resource] })
  const [kind, name] = splitResource(resource)
  const rule = (pattern: string): Rule[] => [{ scopes: SCOPE_BITS[scope], kind, patterns: [pattern] }]
  if (kind !== 'file') return rule(kindOf(kind).patternOf(name))
  const tree = name === '.' ? '**' : `${name}/**`
  return rule(escapeGlob(name) + (needed.has(`${scope} file:${tree}`) ? '/**' : ''))
}
