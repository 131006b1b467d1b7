import { publicKeyBytes } from '../core/crypto/keys.js'
import { parseDuration } from '../core/duration.js'
import type { RightsCompiler } from './compile-rights.js'
import type { PolicyDocument } from './includes.js'
import { plainNameOf, ruleOf } from './parse.js'
import { DEFAULT_REQUEST_TTL_SECONDS, type Exclusion, type RequestPolicy, type RequestRule } from './request-policy.js'
import type { RequestRuleData, RequestsData } from './request-schema.js'
import type { Site } from './source.js'

/** Each part is absent unless the policy uses it, so that the guard loads no code for it. */
export function compileRequests(
  documents: readonly PolicyDocument[],
  compiler: RightsCompiler,
): { requests?: RequestPolicy | undefined; exclusive?: readonly Exclusion[] | undefined } {
  const exclusions = documents.flatMap(({ data, site }) =>
    site.each('exclusive', data.exclusive, (texts, at) =>
      texts.flatMap((text, index) => at.at(index).attempt(() => ruleOf(text)) ?? []),
    ),
  )
  // Its rules are tried in order, and its approvers are counted, so two lists have no plain sum.
  const [first, second] = documents.filter(({ data }) => data.requests)
  second?.site.at('requests').error(`"requests" is also in ${first?.file.name}`, 'Keep it in one file.')
  return {
    requests: first?.data.requests
      ? requestPolicyOf(first.data.requests, first.site.at('requests'), compiler)
      : undefined,
    exclusive: exclusions.length > 0 ? exclusions : undefined,
  }
}

function requestPolicyOf(
  data: NonNullable<RequestsData['requests']>,
  site: Site,
  compiler: RightsCompiler,
): RequestPolicy {
  const { approvals = 1, approval_from: approvalFrom } = data
  const approvers = [...new Set(site.each('approvers', data.approvers, (key) => publicKeyBytes(key) && key))]
  const rules = (data.rules ?? []).map((rule, index) => {
    const numbered = { name: `rule ${index + 1}`, ...rule }
    return requestRuleOf(numbered, approvals, site.at('rules', index), compiler)
  })
  const most = Math.max(approvals, ...rules.map((rule) => rule.approvals))
  if (approvers.length > 0 && most > approvers.length) {
    site.at('approvers').error(`${most} approvals are needed, from ${approvers.length} keys`, 'List more approvers.')
  }
  return { rules, approvalFrom, approvals, approvers }
}

function requestRuleOf(
  data: RequestRuleData & { name: string },
  usualApprovals: number,
  site: Site,
  compiler: RightsCompiler,
): RequestRule {
  const { conditions, allow } = compiler.grant({ ...data, conditions: data.conditions ?? [] }, site)
  if (!data.allow?.length && !data.claims?.length)
    site.error('This rule offers nothing', 'Give it "allow" or "claims".')
  for (const [name] of conditions) {
    if (!name.startsWith('resource.') || name === 'resource.sensitivity') continue
    site.at('conditions').error(`A request has no ${name}`, 'Name resources under "allow".')
  }
  return {
    name: data.name,
    conditions,
    allow,
    superiorHolds: site.each('superior_holds', data.superior_holds, (text) =>
      plainNameOf(text, 'Write it like capability:provision_db.'),
    ),
    ttl: site.at('ttl').attempt(() => parseDuration(data.ttl ?? DEFAULT_REQUEST_TTL_SECONDS)) ?? 0,
    maxUses: data.max_uses,
    approvals: data.approval === true ? usualApprovals : data.approval || 0,
  }
}
