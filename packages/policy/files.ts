import { createHash } from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'
import { CapchainError } from '../core/errors.js'
import { quote } from '../core/quote.js'
import type { PolicyFile } from './policy.js'

export const POLICY_FILE = '.capchain/policy.yaml'
const POLICIES_FOLDER = '.capchain/policies'

const MOST_FILES = 1000
const MOST_BYTES = 1024 * 1024

/** policy.yaml, then the files of policies/ by name. */
export function readPolicyFiles(workspaceRoot: string): PolicyFile[] {
  try {
    return readWithinLimits(workspaceRoot, [POLICY_FILE, ...furtherFiles(workspaceRoot)])
  } catch (error) {
    throw explained(error as NodeJS.ErrnoException, workspaceRoot)
  }
}

function explained({ code, message }: NodeJS.ErrnoException, root: string): CapchainError {
  if (code !== 'EACCES' && !fs.existsSync(path.join(root, POLICY_FILE))) {
    const mend = 'Restore it, or write a new one by running this in a terminal there: capchain init'
    return new CapchainError('invalid_policy', `There is no ${POLICY_FILE} in ${root}`, mend)
  }
  const mend =
    code === 'EACCES'
      ? `In a terminal, as its owner, run: chmod -R u+rwX ${quote(path.join(root, '.capchain'))}`
      : 'Mend it, then run this in a terminal: capchain policy check'
  return new CapchainError('invalid_policy', `Cannot read the policy: ${message}`, mend)
}

/** All that these files were read from: to add or change one is to change one of these. */
export const pathsOf = (root: string, files: readonly PolicyFile[]): string[] =>
  [POLICIES_FOLDER, ...files.map(({ name }) => name)].map((name) => path.join(root, name))

function furtherFiles(root: string): string[] {
  const folder = path.join(root, POLICIES_FOLDER)
  // A symlink that leads nowhere is a fault: to skip it would be to drop its denies.
  const isThere = fs.lstatSync(folder, { throwIfNoEntry: false }) !== undefined
  // Editors leave lock files whose names start with a dot.
  const names = isThere ? fs.readdirSync(folder).filter((name) => /^[^.].*\.ya?ml$/is.test(name)) : []
  if (names.length > MOST_FILES) throw new Error(`${POLICIES_FOLDER} holds more than ${MOST_FILES} files`)
  return names.sort().map((name) => `${POLICIES_FOLDER}/${name}`)
}

function readWithinLimits(root: string, names: readonly string[]): PolicyFile[] {
  let bytes = 0
  return names.map((name) => {
    const file = path.join(root, name)
    const stats = fs.statSync(file)
    if (!stats.isFile()) throw new Error(`${name} is not a file`)
    bytes += stats.size
    if (bytes > MOST_BYTES) throw new Error(`with ${name} it is over the limit of 1 MiB`)
    return { name, text: fs.readFileSync(file, 'utf8') }
  })
}

export function hashPolicyFiles(files: readonly PolicyFile[]): string {
  const hash = createHash('sha256')
  for (const { name, text } of files) hash.update(`\0${name}\0${text.length}\0`).update(text)
  return hash.digest('hex')
}
