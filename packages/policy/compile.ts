import { CapchainError, invalidInput } from '../core/errors.js'
import { assemble, type Loaded, type Parts } from './assemble.js'
import { readDocuments } from './includes.js'
import { likelyWord } from './likely.js'
import type { Policy, PolicyFile } from './policy.js'
import { grant, type RoleData, roleFile } from './schema.js'
import { isMapping } from './shapes.js'
import { formatProblem, type Problem, Site } from './source.js'

/** The first file is policy.yaml. Throws `invalid_policy` with the file, the line and the likely intent. */
export const compilePolicy = (files: readonly PolicyFile[]): Policy => loadOrThrow(files).policy

/** As `compilePolicy`, with where each part was written. */
export function loadOrThrow(files: readonly PolicyFile[]): Loaded {
  const problems: Problem[] = []
  const loaded = loadPolicy(files, problems)
  if (loaded) return loaded
  const [first, ...more] = problems.filter(isFatal) as [Problem, ...Problem[]]
  const message = formatProblem(first) + (more.length > 0 ? ` (and ${more.length} more)` : '')
  const mend = [first.suggestion, 'Mend the file, then run this in a terminal: capchain policy check']
  throw new CapchainError('invalid_policy', message, mend.filter(Boolean).join(' '))
}

const isFatal = (problem: Problem): boolean => problem.severity === 'fatal'

/** Adds every mistake to `problems`. There is no policy if one of them is fatal. */
export function loadPolicy(files: readonly PolicyFile[], problems: Problem[]): Loaded | undefined {
  const [first, ...further] = files
  if (!first) throw invalidInput('A policy needs at least one file')
  const documents = readDocuments(first, problems)
  const parts = readParts(further, problems)
  // With a file unread, its roles would be reported as missing everywhere else.
  if (problems.some(isFatal)) return undefined
  const loaded = assemble(files, documents, parts)
  return problems.some(isFatal) ? undefined : loaded
}

function readParts(files: readonly PolicyFile[], problems: Problem[]): Parts {
  const parts: Parts = { roles: new Map(), grants: [] }
  for (const file of files) {
    const { site, data } = Site.openAs([roleFile, grant], file, problems)
    if (data === undefined || data === null) continue
    const keys = isMapping(data) ? Object.keys(data) : []
    if (!keys.some((key) => likelyWord(key, ['conditions']))) addRole(parts, site.check(roleFile, data), site)
    else if (keys.includes('role')) {
      site.at('role').error('A file holds a role or conditions, not both', 'Add a condition on agent.role instead.')
    } else {
      const checked = site.check(grant, data)
      if (checked) parts.grants.push({ data: checked, site })
    }
  }
  return parts
}

function addRole({ roles }: Parts, data: (RoleData & { role: string }) | undefined, site: Site): void {
  if (!data) return
  const earlier = roles.get(data.role)?.site.location.file
  if (earlier) site.at('role').error(`The role "${data.role}" is also in ${earlier}`, 'Keep one file for each role.')
  else roles.set(data.role, { data, site })
}
