// The commands that make a new policy.yaml. It goes to standard output unless it is saved, and notes to standard error.
import fs from 'node:fs'
import path from 'node:path'
import { fileName } from '../../accesses/files/real-path.js'
import { parseDuration } from '../../core/duration.js'
import { invalidInput } from '../../core/errors.js'
import { printable } from '../../guard/display.js'
import type { Location, Workspace } from '../../guard/doors.js'
import { editablePolicy, savePolicy } from '../../guard/operator.js'
import { type ImportOptions, importFromClaude } from '../../policy/claude/import.js'
import { compilePolicy, loadOrThrow } from '../../policy/compile.js'
import { POLICY_FILE, readPolicyFiles } from '../../policy/files.js'
import { isPreset } from '../../policy/includes.js'
import type { PolicyFile } from '../../policy/policy.js'
import { statementsOf, statementsOnlyIn } from '../../policy/statements.js'
import { suggestPolicy } from '../../policy/suggest.js'
import { upgradedText } from '../../policy/upgrade.js'
import { Usage } from '../../policy/usage.js'
import { scanAudit } from '../../store/audit-search.js'
import { type GlobalOptions, locationOf } from '../command.js'
import { counted, print } from '../output.js'
import { problemLines, problemsIn } from './policy-check.js'
import { inSections } from './policy-show.js'

interface WriteFlags extends GlobalOptions {
  readonly write?: boolean
}
interface SuggestFlags extends WriteFlags {
  readonly since?: string
  readonly add?: boolean
  readonly exact?: boolean
}

const NARROWED =
  'The main role now holds only what the settings allow: a call that the host would have asked about is refused. ' +
  'To keep its rights and take only the denies, add --keep-main.'

export function importPolicy(options: WriteFlags & ImportOptions): void {
  const location = locationOf(options)
  const files = readPolicyFiles(location.root)
  const settings = options.settings?.map((file) => path.resolve(file))
  const { text, roles, omissions, narrowsMain } = importFromClaude(location.root, files, { ...options, settings })
  deliver(options, location, files, { policy: text, roles, omissions }, [
    ...(omissions.length > 0 ? [`Not carried over (${omissions.length}):`] : []),
    ...omissions.map(({ file, rule, reason }) => `  ${file}: ${rule}: ${reason}`),
    ...(narrowsMain ? [NARROWED] : []),
  ])
}

export async function suggest(workspace: Workspace, options: SuggestFlags): Promise<void> {
  const { location, store } = workspace
  const files = readPolicyFiles(location.root)
  const policy = await workspace.policy()
  const since = options.since === undefined ? undefined : workspace.clock() - parseDuration(options.since) * 1000
  const usage = new Usage(policy, options.add)
  for (const entry of scanAudit(store.db, { since })) usage.add(entry)
  const used = usage.roles()
  if (used.size === 0) {
    const how = `Set "mode: observe" in ${POLICY_FILE}, work as usual, and run this again.`
    throw invalidInput('The audit log has no calls by agents with a role or a type', how)
  }
  const { text, unspellable, varied } = suggestPolicy(policy, files[0] as PolicyFile, used, {
    ...options,
    home: fileName(location.home),
  })
  const inadmissible = Object.fromEntries(usage.inadmissible)
  deliver(options, location, files, { policy: text, roles: [...used.keys()], unspellable, varied, inadmissible }, [
    ...varied.map((kind) => `Too varied for a list to last, so it stays as it was (--exact lists it): ${kind}`),
    ...unspellable.map((access) => `No rule names just this, so it is left out: ${access}`),
    ...[...usage.inadmissible].map(([code, calls]) => `${counted(calls, 'call')} would still be refused as ${code}.`),
    ...(policy.mode === 'observe' ? ['It is still in observe mode: set "mode: enforce" once it is right.'] : []),
  ])
}

export function upgrade(options: WriteFlags): void {
  const location = locationOf(options)
  const [old, ...further] = editablePolicy(location)
  const before = statementsOf(loadOrThrow([old, ...further]))
  const text = upgradedText(old)
  const after = text === old.text ? before : statementsOf(loadOrThrow([{ ...old, text }, ...further]))
  const [added, removed] = [statementsOnlyIn(after, before), statementsOnlyIn(before, after)]
  const changes = [...removed.map((each) => ({ ...each, sign: '-' })), ...added.map((each) => ({ ...each, sign: '+' }))]
  const backup = options.write && text !== old.text ? saveWithBackup(location, old, text) : undefined
  const usesPresets = before.some(({ from }) => from && isPreset(from.file))
  const lines = text.trimEnd().split('\n').length
  print(options, { added, removed, policy: text, written: backup !== undefined, backup }, () => {
    if (text === old.text) return [usesPresets ? 'The policy has the latest presets.' : NOT_FROM_DEFAULTS]
    return [
      ...inSections(changes, ({ sign, text }) => `${sign} ${printable(text)}`),
      backup
        ? `Wrote ${old.name} in ${lines} lines; the old one is ${path.basename(backup)}.`
        : `Nothing was saved. To make these changes, in a policy of ${lines} lines, add --write.`,
    ]
  })
}

const NOT_FROM_DEFAULTS =
  'The policy did not start as the defaults, so nothing changes. To use presets, add a line such as: include: [secrets]'

function deliver(
  options: WriteFlags,
  location: Location,
  [old, ...further]: readonly PolicyFile[],
  result: { readonly policy: string; readonly roles: readonly string[]; readonly [detail: string]: unknown },
  notes: readonly string[],
): void {
  const files = [{ name: POLICY_FILE, root: location.root, text: result.policy }, ...further]
  const problems = problemsIn(files, location)
  // A policy that does not load would stop every agent, so it is never handed out: this throws why.
  if (problems.some(({ severity }) => severity === 'fatal')) compilePolicy(files)
  const written = options.write === true && result.policy !== old?.text
  const backup = written ? saveWithBackup(location, old as PolicyFile, result.policy) : undefined
  const saved = backup
    ? `Wrote ${POLICY_FILE}; the old one is ${path.basename(backup)}.`
    : 'There was nothing to change.'
  print(options, { ...result, problems, written, backup }, () => [options.write ? saved : result.policy.trimEnd()])
  if (options.json) return
  const overriding =
    further.length > 0 ? ['A role with a file in .capchain/policies/ still takes its rights from there.'] : []
  const last = options.write ? [] : ['Nothing was saved. To save it, add --write.']
  for (const line of [...problems.flatMap(problemLines), ...[...notes, ...overriding, ...last].map(printable)])
    console.error(line)
}

/** Returns where the old text is kept, which never replaces an earlier copy. */
function saveWithBackup(location: Location, old: PolicyFile, text: string): string {
  const file = path.resolve(location.root, old.name)
  let backup = `${file}.bak`
  for (let count = 2; fs.existsSync(backup); count++) backup = `${file}.bak${count}`
  fs.copyFileSync(file, backup)
  savePolicy(location, old, text)
  return backup
}
