// What a model is told when its command fails on the sandbox, so that it asks and does not try to work around it.
import path from 'node:path'
import { isInside } from '../../accesses/files/real-path.js'
import { isEnvFile } from '../disk/secret-values.js'
import type { Plan } from '../plan/plan.js'
import type { Note } from './ticket.js'

const FILE_ERROR =
  '[Rr]ead-only file system|EROFS|[Pp]ermission denied|EACCES|EPERM|not permitted|EBUSY|resource busy|ENOENT.*mkdir'
const NETWORK_ERROR = String.raw`resolve host|name resolution|EAI_AGAIN|ENOTFOUND|ENETUNREACH|is unreachable|ECONNREFUSED|Connection refused|t connect|to connect|not_granted|[Tt]unnel|\b403\b`
const MOST_NAMED = 5

const listOf = (items: readonly string[]): string =>
  items.length > MOST_NAMED ? `${items.slice(0, MOST_NAMED).join(', ')} and more` : items.join(', ')

export interface Reader {
  readonly root: string
  /** The command by which the person approves one run outside. */
  readonly approval: string
  /** Landlock cannot make anything beside a protected file, or list a folder that holds a hidden one. */
  readonly isPartial: boolean
}

/** The first that matches is shown. */
export function notesFor({ regions, network, allowance }: Plan, { root, approval, isPartial }: Reader): Note[] {
  const short = (file: string): string => (isInside(file, root) ? path.relative(root, file) || 'the project' : file)
  const writable = regions.filter(({ permission, path }) => permission === 'write' && !allowance.write.includes(path))
  const inOrder = writable.toSorted((a, b) => Number(isInside(b.path, root)) - Number(isInside(a.path, root)))
  const writes = `write only in ${listOf([...inOrder.map((region) => short(region.path)), '$TMPDIR'])}, and not touch denied or protected files`
  const note = (when: string, limit: string, policyLine?: string): Note => ({
    when,
    text:
      `This command ran in a sandbox that lets it ${limit}; if that is why it failed, do not work around it, but report what you need, ` +
      `so that the person can ${policyLine ? `add the line \`${policyLine}\` to the policy, or ` : 'grant it, or '}approve one run outside with: ${approval}`,
  })
  const both = (first: string, second: string): string => String.raw`^(?=[\s\S]*(?:${first}))(?=[\s\S]*(?:${second}))`
  const envFiles = regions.filter(
    ({ path, permission }) => permission === 'none' && isEnvFile(path) && isInside(path, root),
  )
  const load = `sandbox: { load: [${envFiles
    .slice(0, MOST_NAMED)
    .map((region) => JSON.stringify(short(region.path)))
    .join(', ')}] }`
  const hosts = network.isShared ? undefined : listOf(network.origins.map(({ pattern }) => pattern))
  return [
    ...(envFiles.length > 0
      ? [
          note(
            isPartial ? FILE_ERROR : both(String.raw`\.env\b`, `${FILE_ERROR}|not found|regular files`),
            writes,
            load,
          ),
        ]
      : []),
    note(
      both('npm (?:error|ERR)', FILE_ERROR),
      writes,
      'sandbox: { write: [node_modules, package.json, package-lock.json], create_in: [.] }',
    ),
    note(both(String.raw`Cargo\.lock`, FILE_ERROR), writes, 'sandbox: { write: [Cargo.lock], create_in: [.] }'),
    note(
      both(String.raw`rmdir|cannot remove '(?:dist|build|coverage|target)|\.timestamp-`, FILE_ERROR),
      writes,
      'sandbox: { create_in: [.] }',
    ),
    note(FILE_ERROR, writes),
    ...(hosts === undefined ? [] : [note(NETWORK_ERROR, hosts ? `reach only ${hosts}` : 'reach no host')]),
  ]
}
