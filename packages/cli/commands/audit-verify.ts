import fs from 'node:fs'
import { type Jwks, trustedKeysOf } from '../../core/crypto/trust.js'
import { CapchainError, invalidInput } from '../../core/errors.js'
import { findWorkspace, locate, type Workspace } from '../../guard/doors.js'
import {
  type AuditReport,
  AuditTrust,
  acceptedJwks,
  mlDsaKeysIn,
  ownJwks,
  readKeptCheckpoints,
  verifyExportedAudit,
  verifySharedAudit,
  verifyStoredAudit,
  withKeys,
} from '../../guard/operator.js'
import { explain } from '../../hosts/common/reply.js'
import { readJson } from '../../store/files.js'
import { textOrFile } from '../arguments.js'
import { type GlobalOptions, openWorkspace } from '../command.js'
import { counted, print } from '../output.js'
import { progress } from './audit-describe.js'
import { type SharedOptions, withSharedLog } from './audit-shared.js'

interface VerifyOptions extends GlobalOptions, SharedOptions {
  readonly trust?: string
  readonly checkpoint?: string
  readonly after?: number
}

const MIB = 1024 * 1024
/** Above the largest entry that can be written. */
const LINE_CHARACTERS = 32 * MIB

export async function runVerify(options: VerifyOptions, file: string | undefined): Promise<void> {
  const jwks = options.trust === undefined ? undefined : readJson(options.trust, 'invalid_trust', 'Give a trust.json.')
  const kept = options.checkpoint === undefined ? [] : readKeptCheckpoints(textOrFile(options.checkpoint, 64 * MIB))
  if (file !== undefined && options.database) throw invalidInput('Name an export or --database, and not both')
  const isOwn = file === undefined && !options.database
  const workspace = isOwn ? openWorkspace(options) : jwks ? undefined : workspaceIfSetUp(options)
  const meter = progress('Verified', isOwn ? workspace?.store.audit.head().sequence : undefined)
  try {
    const settings = { after: options.after, kept, onProgress: meter.step }
    const given = jwks === undefined ? undefined : AuditTrust.of(jwks as Jwks, workspace)
    const trust = async (): Promise<AuditTrust> => given ?? trustHere(options, workspace)
    const report = await withSharedLog(options, async (log) => {
      if (log) return verifySharedAudit(log, await trust(), settings)
      if (file === undefined) return verifyStoredAudit(workspace as Workspace, settings, given)
      return verifyExportedAudit(linesOf(file), await trust(), settings)
    })
    meter.end()
    printReport(options, report)
  } finally {
    workspace?.close()
  }
}

/** An auditor's clone has the public keys, and needs no `init`. */
function workspaceIfSetUp(options: GlobalOptions): Workspace | undefined {
  try {
    return openWorkspace(options)
  } catch (error) {
    if (error instanceof CapchainError && error.code === 'no_workspace') return undefined
    throw error
  }
}

async function trustHere(options: GlobalOptions, workspace: Workspace | undefined): Promise<AuditTrust> {
  if (workspace) {
    const own = await ownJwks(workspace, await workspace.policyOrLastGood())
    return AuditTrust.of(withKeys(acceptedJwks(workspace.location), trustedKeysOf(own), mlDsaKeysIn(own)), workspace)
  }
  const root = findWorkspace(options.workspace ?? process.cwd())
  if (root === undefined) throw invalidInput('There are no public keys here to check with', 'Add --trust trust.json')
  return AuditTrust.of(acceptedJwks(locate({ workspace: root })))
}

/** Not readline, which would hold a file with no line break whole, and splits lines at U+2028 too. */
async function* linesOf(file: string): AsyncGenerator<string> {
  if (file !== '-' && fs.statSync(file, { throwIfNoEntry: false })?.isDirectory() !== false) {
    throw invalidInput(`${file} is not a file`, 'Make an export with: capchain audit export --output FILE')
  }
  let rest = ''
  let isFirst = true
  for await (const piece of (file === '-' ? process.stdin : fs.createReadStream(file)).setEncoding('utf8')) {
    if (isFirst && /^\s*key,/.test(piece)) throw invalidInput('CSV cannot be verified', 'Export JSON Lines.')
    isFirst = false
    const lines: string[] = piece.split('\n')
    lines[0] = rest + lines[0]
    rest = lines.pop() as string
    if (rest.length > LINE_CHARACTERS) throw invalidInput(`${file} has a line of over ${LINE_CHARACTERS} characters`)
    yield* lines
  }
  yield rest
}

function printReport(options: GlobalOptions, report: AuditReport): void {
  const { fault, entries, last, checkpoints, signedUntil, postQuantumUntil } = report
  const lines = [
    `The log is intact: ${entries} ${entries === 1 ? 'entry' : 'entries'}, ${counted(checkpoints, 'signed checkpoint')}.`,
    ...(entries > 0 && signedUntil < last ? [`Entries after ${signedUntil} are chained, and not signed yet.`] : []),
    ...(postQuantumUntil > 0 ? [`ML-DSA-65 signs up to entry ${postQuantumUntil}.`] : []),
  ]
  print(options, report, () => (fault ? [] : lines))
  if (!fault) return
  const { reason, suggestion = 'Keep a copy as it is, and compare it with a backup or an earlier export.' } = fault
  console.error(explain({ authorized: false, code: 'audit_broken', reason, suggestion }))
  process.exitCode = 2
}
