import { z } from 'zod'
import { toJwks } from '../core/crypto/trust.js'
import { invalidInput, messageOf } from '../core/errors.js'
import { hierarchy, liveOnly } from '../guard/agents/hierarchy.js'
import { holdersOf } from '../guard/agents/tokens.js'
import type { Call } from '../guard/decide/call.js'
import { decide } from '../guard/decide/decide.js'
import { pausedUntil } from '../guard/decide/pause.js'
import { approveRequest, denyRequest, listRequests } from '../guard/requests/approvals.js'
import { deliver } from '../guard/revocation/outbox.js'
import { previewRevoke, revoke } from '../guard/revocation/revoke.js'
import type { Workspace } from '../guard/workspace/workspace.js'
import { AUDIT_DECISIONS, AUDIT_EVENTS } from '../store/audit-entry.js'
import { auditRecord, searchAudit } from '../store/audit-search.js'
import { viewOfToken } from './chain-view.js'
import type { IntegrityWatch } from './integrity.js'

/** Turns "would this be allowed?" into a call. The hosts know how, and this package may not import them. */
export type CallOfQuestion = (workspace: Workspace, question: unknown) => Promise<Call>
export type Operations = ReturnType<typeof operationsOn>

/** One search reads at most this many entries and says where to go on, so none holds up a revocation. */
const SEARCH_SPAN = 10_000
const SEARCH_LIMIT = 250

const text = z.string().max(2048)
const sequence = z.int().nonnegative()
const Nothing = z.strictObject({})
const Agent = z.strictObject({ agent: text })
const Search = z.strictObject({
  pattern: text.optional(),
  agent: text.optional(),
  event: z.enum(AUDIT_EVENTS).optional(),
  decision: z.enum(AUDIT_DECISIONS).optional(),
  after: sequence.default(0),
  before: sequence,
})

function taking<Schema extends z.ZodType, Result>(schema: Schema, run: (input: z.output<Schema>) => Result) {
  return (input: z.input<Schema>): Result => {
    const { data, error } = schema.safeParse(input)
    if (error) throw invalidInput(z.prettifyError(error))
    return run(data)
  }
}

/** All that the page can ask for. No result holds a private key, a credential or even a token's text. */
export function operationsOn(workspace: Workspace, integrity: IntegrityWatch, callOfQuestion: CallOfQuestion) {
  const { db } = workspace.store
  return {
    pulse: taking(Nothing, () => pulseOf(workspace)),
    trust: taking(Nothing, () => toJwks(workspace.trust())),

    hierarchy: taking(z.strictObject({ ended: z.boolean() }), async ({ ended }) => {
      const all = await hierarchy(workspace)
      return ended ? all : liveOnly(all, workspace.now())
    }),
    tokens: taking(Agent, async ({ agent }) =>
      (await holdersOf(workspace, agent)).map(({ token }) =>
        viewOfToken(workspace.authenticator().verifyChain(token, workspace.now())),
      ),
    ),
    previewRevoke: taking(Agent, (target) => previewRevoke(workspace, target)),
    revoke: taking(Agent.extend({ reason: text.optional() }), async ({ agent, reason }) => {
      const { cutOff, narrowed, named } = revoke(workspace, { agent }, reason)
      return { cutOff, narrowed, delivery: await deliver(workspace, named) }
    }),

    search: taking(Search, (filter) => search(workspace, filter)),
    entry: taking(z.strictObject({ key: text }), ({ key }) => auditRecord(db, key) ?? null),
    integrity: taking(z.strictObject({ again: z.boolean().optional() }), ({ again }) => integrity.look(again)),
    ask: taking(z.record(text, z.unknown()), async (question) =>
      decide(workspace, { ...(await callOfQuestion(workspace, question)), dryRun: true }),
    ),

    requests: taking(Nothing, async () => {
      const settled = (await listRequests(workspace, { all: true })).filter(({ state }) => state !== 'pending')
      return [...(await listRequests(workspace)), ...settled.reverse()]
    }),
    approve: taking(z.strictObject({ id: text }), ({ id }) => approveRequest(workspace, id)),
    deny: taking(z.strictObject({ id: text, note: text.optional() }), ({ id, note }) =>
      denyRequest(workspace, id, note),
    ),
  }
}

/** Asked every second. The page loads more only when `version` has changed. */
async function pulseOf(workspace: Workspace) {
  const { db, audit } = workspace.store
  const head = audit.head().sequence
  // This counts other processes' commits. Each change that this one makes is in the log.
  const commits = db.dataVersion()
  const policy = await workspace.policy().then(
    ({ hash, mode }) => ({ hash, mode, fault: undefined }),
    (error) => ({ hash: undefined, mode: undefined, fault: messageOf(error) }),
  )
  const now = workspace.now()
  return {
    version: `${head} ${commits} ${policy.hash}`,
    head,
    now,
    root: workspace.location.root,
    pausedUntil: pausedUntil(workspace, now),
    observing: policy.mode === 'observe',
    policyFault: policy.fault,
  }
}

function search({ store }: Workspace, filter: z.output<typeof Search>) {
  const after = Math.max(filter.after, filter.before - 1 - SEARCH_SPAN)
  const found = searchAudit(store.db, { ...filter, after }, SEARCH_LIMIT)
  const reached = found[SEARCH_LIMIT - 1]?.sequence ?? after + 1
  return {
    rows: found.map(({ chain, accesses, lineage, previous, hash, checkpoint, policy, link, ...row }) => row),
    /** The `before` with which to go on. Absent at the end. */
    next: reached > filter.after + 1 ? reached : undefined,
  }
}
