import { createHash } from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'
import { attempt, CapchainError, invalidInput, messageOf } from '../core/errors.js'
import { quote } from '../core/quote.js'
import { decodeUtf8 } from '../core/utf8.js'
import type { PolicyFile, PolicySource } from './policy.js'

export const POLICY_FILE = '.capchain/policy.yaml'
export const PROJECT_FOLDER = '.capchain'
/** Where Claude Code's sub-agents are defined. */
export const AGENTS_FOLDER = '.claude/agents'

const MOST_FILES = 1000
const MOST_BYTES = 1024 * 1024

/** policy.yaml, then the files of policies/ by name, then those in `included`. Another layer has an absolute `folder`. */
export function readPolicyFiles(
  workspaceRoot: string,
  included: readonly string[] = [],
  folder = PROJECT_FOLDER,
): PolicyFile[] {
  try {
    return readWithinLimits(workspaceRoot, folder, [
      `${folder}/policy.yaml`,
      ...furtherFiles(workspaceRoot, `${folder}/policies`),
      ...included,
    ])
  } catch (error) {
    throw explained(error as NodeJS.ErrnoException, workspaceRoot, folder)
  }
}

/** A file that `include` names. It counts towards the limits with those that were read `before` it. */
export function readIncluded(name: string, before: readonly PolicyFile[]): PolicyFile {
  const [{ root, name: top }] = before as [PolicyFile]
  try {
    if (root === undefined) throw new Error('this policy is not in a folder')
    if (before.length > MOST_FILES) throw new Error(`the policy has more than ${MOST_FILES} files`)
    const bytes = before.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0)
    return readWithinLimits(root, path.dirname(top), [name], bytes)[0] as PolicyFile
  } catch (error) {
    if (error instanceof CapchainError) throw error
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT')
      throw invalidInput(`Cannot include ${name}: ${messageOf(error)}`)
    throw invalidInput(`There is no file ${name} to include`, 'A path here is relative to the file that names it.')
  }
}

function explained(error: NodeJS.ErrnoException, root: string, folder: string): CapchainError {
  const { code, message } = error
  if (error instanceof CapchainError) return new CapchainError('invalid_policy', message, error.suggestion)
  if (code !== 'EACCES' && !fs.existsSync(path.resolve(root, folder, 'policy.yaml'))) {
    const mend = 'Restore it, or write a new one by running this in a terminal there: capchain init'
    return new CapchainError(
      'invalid_policy',
      `There is no ${folder}/policy.yaml${folder === PROJECT_FOLDER ? ` in ${root}` : ''}`,
      mend,
    )
  }
  const mend =
    code === 'EACCES'
      ? `In a terminal, as its owner, run: chmod -R u+rwX ${quote(path.resolve(root, folder))}`
      : 'Mend it, then run this in a terminal: capchain policy check'
  return new CapchainError('invalid_policy', `Cannot read the policy: ${message}`, mend)
}

/** All that a policy was read from: to add or change a file is to change one of these. */
export const pathsOf = (root: string, { files }: PolicySource): string[] =>
  [path.join(files[0] as string, '../policies'), ...files].map((name) => path.resolve(root, name))

function furtherFiles(root: string, folderName: string): string[] {
  const folder = path.resolve(root, folderName)
  // A symlink that leads nowhere is a fault: to skip it would be to drop its denies.
  const isThere = fs.lstatSync(folder, { throwIfNoEntry: false }) !== undefined
  // Editors leave lock files whose names start with a dot.
  const names = isThere ? fs.readdirSync(folder).filter((name) => /^[^.].*\.ya?ml$/is.test(name)) : []
  if (names.length > MOST_FILES) throw new Error(`${folderName} holds more than ${MOST_FILES} files`)
  return names.sort().map((name) => `${folderName}/${name}`)
}

function readWithinLimits(root: string, folder: string, names: readonly string[], bytesBefore = 0): PolicyFile[] {
  let bytes = bytesBefore
  return names.map((name) => {
    const file = path.resolve(root, name)
    const stats = fs.statSync(file)
    if (!stats.isFile()) throw new Error(`${name} is not a file`)
    bytes += stats.size
    if (bytes > MOST_BYTES) throw new Error(`with ${name} it is over the limit of 1 MiB`)
    const text = decodeUtf8(fs.readFileSync(file), name)
    return { name, root, text, isOutside: leadsOut(file, path.resolve(root, folder)) }
  })
}

export const leadsOut = (file: string, folder: string): boolean =>
  attempt(() => !fs.realpathSync.native(file).startsWith(folder + path.sep)) ?? false

export function hashPolicyFiles(files: readonly PolicyFile[]): string {
  const hash = createHash('sha256')
  for (const { name, text } of files) hash.update(`\0${name}\0${text.length}\0`).update(text)
  return hash.digest('hex')
}
