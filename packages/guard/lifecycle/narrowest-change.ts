// Works out, from a refusal's audit entry, the least that would admit the call. It changes nothing.

import { fileName } from '../../accesses/files/real-path.js'
import { toSeconds } from '../../core/duration.js'
import { invalidInput } from '../../core/errors.js'
import { rightsOfClaims } from '../../core/rules/claim.js'
import { LinkRule } from '../../core/rules/link-rule.js'
import { bindVariables, type Rule } from '../../core/rules/rule.js'
import { parseRule } from '../../core/rules/rule-text.js'
import { samplesOf } from '../../core/rules/samples.js'
import {
  type Addition,
  grownBy,
  isFallbackRole,
  isPlainName,
  isSpellable,
  newRoleName,
  withTilde,
} from '../../policy/addition.js'
import { breadthOf } from '../../policy/breadth.js'
import type { Policy, Rights, Subject } from '../../policy/policy.js'
import { rightsOf, withinCeilings } from '../../policy/rights.js'
import { heirsOf } from '../../policy/roles.js'
import type { RoleText } from '../../policy/written-roles.js'
import type { AuditRecord } from '../../store/audit-entry.js'
import { auditRecord } from '../../store/audit-search.js'
import { subjectOf } from '../agents/records.js'
import { absoluteRules } from '../agents/rule-paths.js'
import { policyFoldersOf } from '../workspace/policy-layers.js'
import type { Workspace } from '../workspace/workspace.js'

/** The least that admits a refused call. A way that cannot admit it says `why` not. */
export interface NarrowestChange {
  readonly entry: AuditRecord
  /** What the call lacked, spelled as rules. */
  readonly accesses: readonly string[]
  /** A token for this agent, and exceptions to its own task's limits. */
  readonly forAgent:
    | { readonly allow: readonly string[]; readonly exceptions: readonly string[] }
    | { readonly why: string }
  /** Lines for the policy. */
  readonly forGood: Addition | { readonly why: string }
  /** Where the change admits much more than this call. */
  readonly warnings: readonly string[]
}

export const ruleOfAccess = (access: string): Rule =>
  isPlainName(access) ? (rightsOfClaims([access]).allow[0] as Rule) : parseRule(access)

export async function narrowestChange(workspace: Workspace, auditKey: string): Promise<NarrowestChange> {
  const entry = auditRecord(workspace.store.db, auditKey)
  if (entry?.event !== 'decision') {
    throw invalidInput(
      `No decision has the key ${auditKey}`,
      'List the refusals with: capchain audit search --decision deny',
    )
  }
  const refused = accessesOf(entry)
  const why = obstacleIn(entry, refused)
  if (why) return { entry, accesses: refused, forAgent: { why }, forGood: { why }, warnings: [] }
  const accesses = refused.map((access) => withTilde(access, fileName(workspace.location.home)))
  return new Analysis(workspace, await workspace.policy(), entry, accesses).change()
}

function accessesOf({ refused = [], accesses = [] }: AuditRecord): string[] {
  const trees = refused.filter((access) => access.endsWith('**')).map((access) => access.slice(0, -2))
  const isInTree = (access: string): boolean =>
    !access.endsWith('**') && trees.some((tree) => access.startsWith(tree) && !/^[/.]/.test(access.slice(tree.length)))
  // Names from different superiors do not add up, so all that a tool requires is given together.
  const names = refused.some(isPlainName) ? accesses.filter(isPlainName) : []
  return [...new Set([...refused.filter((access) => !isInTree(access)), ...names])]
}

function obstacleIn(
  { code = 'allowed', suggestion = '', agent }: AuditRecord,
  refused: readonly string[],
): string | undefined {
  if (code === 'allowed') return 'The call was allowed.'
  const isAboutRights = ['not_granted', 'denied_by_rule'].includes(code) && agent !== undefined
  if (!isAboutRights || refused.length === 0) return `No rule admits this call. ${suggestion}`.trim()
  const odd = refused.find((access) => !isSpellable(access))
  return odd && `No rule names just this: ${odd}`
}

/** The refused agent, or one above it. */
interface Member {
  readonly subject: Subject
  readonly rights: Rights
  readonly taskDenies: readonly Rule[]
}

class Analysis {
  readonly #workspace: Workspace
  readonly #policy: Policy
  readonly #entry: AuditRecord
  readonly #accesses: readonly string[]
  readonly #hasEnded: boolean
  /** From the refused agent upward. */
  readonly #members: readonly [Member, ...Member[]]

  constructor(workspace: Workspace, policy: Policy, entry: AuditRecord, accesses: readonly string[]) {
    this.#workspace = workspace
    this.#policy = policy
    this.#entry = entry
    this.#accesses = accesses
    const member = (subject: Subject, taskDenies: readonly Rule[] = []): Member => ({
      subject,
      taskDenies,
      rights: rightsOf(policy, subject),
    })
    const { agents } = workspace.store
    const named = agents.get(entry.agent as string)
    // Its id may have passed to another agent since.
    const record = named && named.created <= toSeconds(entry.time) ? named : undefined
    this.#hasEnded = !record || record.state === 'revoked'
    // The record of an agent is dropped in time, and its role can still be changed.
    const former = {
      id: entry.agent as string,
      type: entry.type,
      role: entry.type ? undefined : entry.role,
      attributes: {},
    }
    const above = (record ? agents.above(record) : []).map((each) => member(subjectOf(each, policy), each.deny))
    this.#members = [record ? member(subjectOf(record, policy), record.deny) : member(former), ...above]
  }

  change(): NarrowestChange {
    const [forAgent, forGood] = [this.#forAgent(), this.#forGood()]
    const lifted = 'why' in forGood ? [] : forGood.exceptions
    const warnings = [
      ...this.#accesses.flatMap((access) => breadthOf(access) ?? []),
      ...('why' in forGood || policyFoldersOf(this.#workspace.location).project ? [] : [EVERY_PROJECT]),
      ...lifted.map((access) => `${access} is denied to every agent, and would be open to each whose role allows it.`),
      ...('why' in forGood ? [] : [...forGood.roles].flatMap(([name, role]) => this.#othersReachedBy(name, role))),
    ]
    return { entry: this.#entry, accesses: this.#accesses, forAgent, forGood, warnings }
  }

  #forAgent(): NarrowestChange['forAgent'] {
    const [self, ...above] = this.#members
    if (this.#hasEnded) return { why: 'The agent has ended.' }
    if (this.#denied([...this.#policy.deny, ...this.#members.flatMap(({ rights }) => rights.deny)])[0]) {
      return { why: 'A deny of the policy binds every token, so the policy must change.' }
    }
    const limited = above.find(({ taskDenies }) => this.#denied(taskDenies)[0])
    if (limited) return { why: `The limit came with the task of ${limited.subject.id}, which is above this agent.` }
    const exceptions = this.#denied(self.taskDenies)
    const allow = this.#entry.code === 'not_granted' ? this.#needingGrant() : this.#lacking(self)
    return allow.length + exceptions.length > 0 ? { allow, exceptions } : { why: NOTHING_FOUND }
  }

  #forGood(): NarrowestChange['forGood'] {
    const policy = this.#policy
    if (this.#members.some(({ taskDenies }) => this.#denied(taskDenies)[0])) {
      return { why: 'The limit came with a task, not from the policy. The next task can be given a wider one.' }
    }
    const above = this.#limitAbove()
    if (above) return { why: above }
    const roles = new Map<string, RoleText>()
    const add = (name: string, more: RoleText): unknown => roles.set(name, grownBy(roles.get(name), more))
    let lacks = this.#lacking(this.#members[0])
    for (const [index, member] of this.#members.entries()) {
      const { subject, rights } = member
      const parent = this.#members[index + 1]
      const isDelegated = rights.role !== undefined && parent?.rights.delegates.includes(rights.role)
      const lists = Object.entries({
        claims: lacks.filter(isPlainName),
        allow: lacks.filter((access) => !isPlainName(access)),
        exceptions: this.#denied(rights.deny),
      }).filter(([, items]) => items.length > 0)
      // An agent that its parent does not delegate to gets no more than the parent may use.
      lacks = parent && !isDelegated ? this.#lacking(parent) : []
      if (lists.length === 0) continue
      const isNew = isFallbackRole(policy, rights.role) && subject.type !== undefined
      const name = isNew ? newRoleName(policy, subject.type as string) : rights.role
      if (name === undefined) return { why: 'The agent has no role, and no type that a role could match.' }
      const start = isNew && {
        ...(name !== subject.type && { match: [subject.type] }),
        ...(rights.role && { extends: rights.role }),
      }
      add(name, { ...start, ...Object.fromEntries(lists) })
      const needsDelegate = isNew && isDelegated && parent?.rights.role !== undefined
      if (needsDelegate) add(parent.rights.role as string, { delegates: [name] })
    }
    const exceptions = this.#denied(policy.deny)
    return roles.size + exceptions.length > 0 ? { roles, exceptions } : { why: NOTHING_FOUND }
  }

  /** A layer above the one that would be edited may be what refuses the call. */
  #limitAbove(): string | undefined {
    const [{ subject }] = this.#members
    const everything = this.#needingGrant().map(ruleOfAccess)
    for (const ceiling of this.#policy.ceilings ?? []) {
      const most = withinCeilings({ ...this.#policy, ceilings: [ceiling] }, subject, everything)
      const own = rightsOf({ ...this.#policy, ceilings: [] }, subject).deny
      const denies = [...ceiling.policy.deny, ...most.deny.filter((rule) => !own.includes(rule))]
      if (
        !this.#denied(denies)[0] &&
        !this.#needingGrant().some((access) => !this.#matches(most.allow, access, 'allows'))
      )
        continue
      const file = ceiling.policy.source.files[0]
      return ceiling.layer === 'organisation'
        ? `Your organisation's policy does not allow it: ${file}`
        : `Your own policy does not allow it, and binds a project that you have not accepted. Change ${file}, or run: capchain accept`
    }
    return undefined
  }

  #othersReachedBy(name: string, { allow, claims }: RoleText): string[] {
    const others = heirsOf(this.#policy, name).map((role) => role.name)
    return others.length > 0 && (allow || claims)
      ? [`These roles extend ${name}, and gain it too: ${others.join(', ')}.`]
      : []
  }

  /** A word that an unknown program is given needs no grant. It is refused only if a deny matches. */
  #needingGrant(): string[] {
    const home = fileName(this.#workspace.location.home)
    const asked = (this.#entry.accesses ?? []).map((access) => withTilde(access, home))
    return this.#accesses.filter((access) => asked.some((each) => `${access} `.startsWith(`${each} `)))
  }

  #lacking({ rights }: Member): string[] {
    return this.#needingGrant().filter((access) => !this.#matches(rights.allow, access, 'allows'))
  }

  #denied(denies: readonly Rule[]): string[] {
    return this.#accesses.filter((access) => !access.endsWith('**') && this.#matches(denies, access, 'denies'))
  }

  #matches(rules: readonly Rule[], access: string, as: 'allows' | 'denies'): boolean {
    const { id, task } = this.#members[0].subject
    const { location } = this.#workspace
    const target = samplesOf(absoluteRules([ruleOfAccess(access)], location)[0] as Rule)[0]?.target
    return (
      target !== undefined &&
      absoluteRules(bindVariables(rules, id, task), location).some((rule) => new LinkRule(rule)[as](target) >= 0)
    )
  }
}

const EVERY_PROJECT = 'This project has no policy, so --for-good changes your own, which holds in each such project.'
const NOTHING_FOUND =
  'There is nothing to add. Either the rules have changed since, or the call met a deny by another name or by words that the log does not keep.'
