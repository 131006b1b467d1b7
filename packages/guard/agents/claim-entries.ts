import type { RevocationEntry } from '../../core/format/revocation-entry.js'
import { effectOfRevoking } from '../../core/rules/revoked-claim.js'
import { formatResource, formatRule } from '../../core/rules/rule-text.js'
import type { Grant, IssuedLink } from '../../store/grants.js'
import type { Workspace } from '../workspace/workspace.js'
import { resolveRulePaths } from './rule-paths.js'

type Link = Pick<IssuedLink, 'id' | 'expires'>

/** Takes a claim from the grant's future links. Returns the entries that would take it from those that it has had. */
export function takeClaim(workspace: Workspace, { id }: Grant, claim: string, spellings = [claim]): RevocationEntry[] {
  const { store } = workspace
  store.grants.addRevokedClaim(id, claim)
  return store.grants.linksOf(id).flatMap((link) => entriesAt(link, spellings))
}

export function listClaim(workspace: Workspace, link: Link, typed: string): void {
  for (const entry of entriesAt(link, spellingsOf(workspace, typed))) workspace.store.revocations.add(entry)
}

/** A grant keeps a claim as it was typed. The list spells its paths out, for verifiers that know no workspace. */
export function spellingsOf(workspace: Workspace, typed: string): string[] {
  const [rule] = resolveRulePaths(workspace, effectOfRevoking(typed).deny, 'deny')
  if (rule?.kind !== 'file') return [typed]
  if (!typed.startsWith('resource:')) return formatRule(rule)
  return rule.patterns.map((pattern) => `resource:${formatResource('file', pattern)}`)
}

const entriesAt = ({ id, expires }: Link, claims: readonly string[]): RevocationEntry[] =>
  claims.map((claim) => ({ kind: 'claim', target: id, claim, expires }))
