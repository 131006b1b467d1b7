import { effectOfRevoking } from '../core/revocations.js'
import { formatResource, formatRule } from '../core/rule-text.js'
import type { Grant, IssuedLink } from '../store/grants.js'
import { anchorRules } from './anchor.js'
import type { Workspace } from './workspace.js'

/** From the grant, for its future links, and from every link that it has had. */
export function takeClaim(workspace: Workspace, grant: Grant, claim: string): void {
  workspace.store.grants.addRevokedClaim(grant.id, claim)
  for (const link of workspace.store.grants.linksOf(grant.id)) listClaim(workspace, link, claim)
}

/** A grant keeps a claim as it was typed. The list spells its paths out, for verifiers that know no workspace. */
export function listClaim(
  workspace: Workspace,
  { id, expires }: Pick<IssuedLink, 'id' | 'expires'>,
  typed: string,
): void {
  const [rule] = anchorRules(workspace, effectOfRevoking(typed).deny, 'deny')
  const asResources = rule?.patterns.map((pattern) => `resource:${formatResource('file', pattern)}`) ?? []
  const claims = rule?.kind !== 'file' ? [typed] : typed.startsWith('resource:') ? asResources : formatRule(rule)
  for (const claim of claims) workspace.store.revocations.add({ kind: 'claim', target: id, claim, expires })
}
