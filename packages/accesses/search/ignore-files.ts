import path from 'node:path'
import ignore, { type Ignore } from 'ignore'
import { exists, realPath, textIn } from '../files/disk.js'
import type { Entry } from '../need.js'

/** Strongest first. */
export const DOT_IGNORE_FILES = ['.rgignore', '.ignore']
export const GIT_IGNORE_FILES = ['.gitignore', '.git/info/exclude']

interface RuleFile {
  readonly name: string
  readonly folder: string
  readonly rules: Ignore
}

interface InForce {
  /** Nearest first. */
  readonly files: readonly RuleFile[]
  readonly inRepository: boolean
}

/** Asks the ignore files in and above a tree about an entry: true if ignored, false if brought back by a `!` rule. */
export function ignoreFiles(root: string, names: readonly string[]): (entry: Entry) => boolean | undefined {
  const known = new Map<string, InForce>()
  const top = realPath(root) ?? root

  function inForceAt(folder: string): InForce {
    const cached = known.get(folder)
    if (cached) return cached
    const parent = path.dirname(folder)
    const above = parent === folder ? { files: [], inRepository: false } : inForceAt(parent)
    const startsRepository = exists(`${folder}/.git`)
    const inRepository = startsRepository || above.inRepository
    const inherited = above.files.filter(({ name }) => !startsRepository || !GIT_IGNORE_FILES.includes(name))
    const own = names.flatMap((name) => {
      const applies = name.startsWith('.git/') ? startsRepository : inRepository || !GIT_IGNORE_FILES.includes(name)
      // Some versions of ripgrep miss a rule that follows a byte order mark, and so search what it names.
      const text = applies ? textIn(`${folder}/${name}`)?.replace(/^\uFEFF(?!!).*/, '') : undefined
      return text ? [{ name, folder, rules: ignore({ ignorecase: false, allowRelativePaths: true }).add(text) }] : []
    })
    const files = [...own, ...inherited].sort((a, b) => names.indexOf(a.name) - names.indexOf(b.name))
    known.set(folder, { files, inRepository })
    return { files, inRepository }
  }

  return (entry) => {
    const full = path.join(top, entry.path)
    for (const { folder, rules } of inForceAt(path.dirname(full)).files) {
      const relative = full.slice(folder.length).replaceAll(path.sep, '/').replace(/^\//, '')
      const { ignored, unignored } = rules.test(entry.type === 'folder' ? `${relative}/` : relative)
      if (unignored) return false
      // The library blames an ignored folder above, but a search that got here was sent into that folder.
      if (ignored && !(relative.includes('/') && rules.ignores(`${path.posix.dirname(relative)}/`))) return true
    }
    return undefined
  }
}
