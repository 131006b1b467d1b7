import { z } from 'zod'
import { toJwks } from '../core/crypto/trust.js'
import { invalidInput, messageOf } from '../core/errors.js'
import type { Call, Workspace } from '../guard/doors.js'
import {
  approveRequest,
  denyRequest,
  hierarchy,
  labelOf,
  labelsOf,
  listRequests,
  liveOnly,
  pausedUntil,
  report,
  tryCall,
} from '../guard/operator.js'
import { AUDIT_DECISIONS, AUDIT_EVENTS } from '../store/audit-entry.js'
import { previewRevocation, revokeAgent, viewAgent } from './agent.js'
import { viewEntry } from './entry.js'
import type { IntegrityWatch } from './integrity.js'
import { applyRemedy, REACHES } from './remedies.js'
import { inFull, search } from './search.js'

/** Turns "would this be allowed?" into a call. The hosts know how, and this package may not import them. */
export type CallOfQuestion = (workspace: Workspace, question: unknown) => Promise<Call>

export type Operations = ReturnType<typeof operationsOn>

const MOST_CHARACTERS = 2048
const MOST_RUNS = 100

const text = z.string('must be text').max(MOST_CHARACTERS, `is over ${MOST_CHARACTERS} characters`)
/** A space that cannot be seen must not turn a tool into another. */
const name = text.trim().min(1, 'is empty')
const object = z.record(z.string(), z.unknown(), 'must be a JSON object')
const sequence = z.int().nonnegative()
const Nothing = z.strictObject({})
const Agent = z.strictObject({ agent: text })
const Entry = z.strictObject({ key: text })
const Search = z.strictObject({
  pattern: text.optional(),
  agent: text.optional(),
  event: z.enum(AUDIT_EVENTS).optional(),
  decision: z.enum(AUDIT_DECISIONS).optional(),
  waived: z.boolean().optional(),
  after: sequence.default(0),
  before: sequence,
})
const Question = z.strictObject({
  agent: name,
  ...{ tool: name.optional(), input: object.optional() },
  ...{ action: name.optional(), resource: name.optional(), context: object.optional() },
})

function taking<Schema extends z.ZodType, Result>(schema: Schema, run: (input: z.output<Schema>) => Result) {
  return (input: z.input<Schema>): Result => {
    const { data, error } = schema.safeParse(input, { error: () => 'is not of the right form' })
    if (!error) return run(data)
    const [{ path, message }] = error.issues as [z.core.$ZodIssue]
    throw invalidInput(`The ${String(path[0] ?? 'request')} ${message}`)
  }
}

/** All that the page can ask for. No result holds a private key, a credential or even a token's text. */
export function operationsOn(workspace: Workspace, integrity: IntegrityWatch, callOfQuestion: CallOfQuestion) {
  const { agents } = workspace.store
  return {
    pulse: taking(Nothing, () => pulseOf(workspace)),
    trust: taking(Nothing, () => toJwks(workspace.trust())),
    hierarchy: taking(z.strictObject({ ended: z.boolean() }), async ({ ended }) => {
      const all = await hierarchy(workspace)
      return ended ? all : liveOnly(all, workspace.now())
    }),
    agent: taking(Agent, ({ agent }) => viewAgent(workspace, agent)),
    previewRevoke: taking(Agent, ({ agent }) => previewRevocation(workspace, agent)),
    revoke: taking(Agent.extend({ reason: text.optional() }), ({ agent, reason }) =>
      revokeAgent(workspace, agent, reason),
    ),
    search: taking(Search, (filter) => search(workspace, filter)),
    entry: taking(Entry, ({ key }) => viewEntry(workspace, key)),
    allow: taking(Entry.extend({ reach: z.enum(REACHES), changes: z.array(z.string()) }), ({ key, ...remedy }) =>
      applyRemedy(workspace, key, remedy),
    ),
    integrity: taking(z.strictObject({ again: z.boolean().optional() }), ({ again }) => integrity.look(again)),
    ask: taking(Question, async (question) => {
      const resource = question.resource && inFull(workspace, question.resource)
      const answer = await tryCall(workspace, await callOfQuestion(workspace, { ...question, resource }))
      return { ...answer, agent: answer.agent && labelsOf(agents, [answer.agent])[answer.agent] }
    }),
    requests: taking(Nothing, async () =>
      (await listRequests(workspace, { all: true })).map((request) => ({
        ...request,
        labels: labelsOf(agents, [request.terms.agent, ...request.terms.through]),
      })),
    ),
    approve: taking(z.strictObject({ id: text }), ({ id }) => approveRequest(workspace, id)),
    deny: taking(z.strictObject({ id: text, note: text.optional() }), ({ id, note }) =>
      denyRequest(workspace, id, note),
    ),
    report: taking(Agent.partial(), (subject) => report(workspace, subject)),
    runs: taking(Nothing, () =>
      agents
        .all()
        .filter(({ parent }) => parent === undefined)
        .slice(-MOST_RUNS)
        .reverse()
        .map((top) => ({ id: top.id, label: labelOf(top), created: top.created })),
    ),
  }
}

/** Asked twice a second. The page loads more only when `version` has changed. */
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
