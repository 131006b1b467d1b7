import type { Matcher } from '../../core/glob.js'
import type { Entry, Selection } from '../need.js'
import { expandBraces } from './braces.js'
import { ignoreFiles } from './ignore-files.js'
import { depthOf, isHidden } from './selection.js'
import { pathWildcard } from './wildcard.js'

/** The extensions of common `--type`s. Any other type is taken to match every file. */
const TYPES: Record<string, string> = {
  c: 'c h H in cats',
  cpp: 'C H h cc hh cpp hpp cxx hxx inl in',
  'cs csharp': 'cs',
  css: 'css scss',
  go: 'go',
  html: 'htm html ejs',
  java: 'java jsp jspx properties',
  js: 'js jsx vue cjs mjs',
  json: 'json lock sarif',
  kotlin: 'kt kts',
  'md markdown': 'markdown md mdown mdwn mkd mkdn mdx',
  php: 'php php3 php4 php5 php7 php8 pht phtml',
  'py python': 'py pyi',
  ruby: 'rb rbw rake gemspec ru irbrc Gemfile Rakefile',
  rust: 'rs',
  sql: 'sql psql',
  swift: 'swift',
  toml: 'toml lock',
  'ts typescript': 'ts tsx cts mts',
  yaml: 'yaml yml',
}

export interface Search {
  /** Absolute. */
  readonly root: string
  /** The root as the globs see it, with a last slash, or empty for the working folder. */
  readonly prefix: string
  /** The last that matches decides; `!` leaves out. */
  readonly globs: readonly { readonly glob: string; readonly ignoreCase?: boolean }[]
  readonly types: readonly string[]
  readonly hidden: boolean
  /** Whether links count. Ripgrep passes over them unless it follows them. */
  readonly links?: boolean
  /** The names of the ignore files that count. */
  readonly ignoreFiles: readonly string[]
  readonly maxDepth?: number | undefined
}

interface Override {
  readonly includes: boolean
  readonly foldersOnly: boolean
  readonly matches: Matcher
}

function overrideOf({ glob, ignoreCase }: Search['globs'][number]): Override {
  const includes = !glob.startsWith('!')
  const body = glob.replace(/^!|\/$/g, '')
  const forms = expandBraces(body.includes('/') ? body.replace(/^\//, '') : `**/${body}`, true)
  const matchers = forms?.map((form) => pathWildcard(form, ignoreCase))
  return {
    includes,
    foldersOnly: glob.endsWith('/'),
    matches: (path) => matchers?.some((test) => test(path)) ?? includes,
  }
}

function typeTest(types: readonly string[]): Matcher {
  const lists = types.map((type) => Object.entries(TYPES).find(([names]) => names.split(' ').includes(type))?.[1])
  const extensions = new Set(lists.flatMap((list) => list?.split(' ')))
  return (name) => extensions.has(undefined) || extensions.has(name.slice(name.lastIndexOf('.') + 1))
}

/** What ripgrep reaches. Its order: globs, then ignore files, then types, and only then whether a name is hidden. */
export function ripgrepSelection(search: Search): Selection {
  const overrides = search.globs.map(overrideOf)
  const picksFiles = overrides.some(({ includes }) => includes)
  const isIgnored = search.ignoreFiles.length > 0 ? ignoreFiles(search.root, search.ignoreFiles) : undefined
  const hasType = typeTest(search.types)
  const { prefix, maxDepth = Number.POSITIVE_INFINITY } = search

  function reaches(entry: Entry): boolean {
    const isFolder = entry.type === 'folder'
    const override = overrides.findLast(
      ({ includes, foldersOnly, matches }) =>
        (isFolder || !foldersOnly) && (matches(prefix + entry.path) || (includes && matches(entry.path))),
    )
    if (override) return override.includes
    if (picksFiles && !isFolder) return false
    const ignored = isIgnored?.(entry)
    if (ignored) return false
    if (search.types.length > 0 && !isFolder) return hasType(entry.name)
    return ignored === false || search.hidden || !isHidden(entry)
  }

  return {
    enters: (folder) => depthOf(folder) < maxDepth && reaches(folder),
    includes: (entry) => (entry.type === 'file' || (entry.type === 'link' && search.links === true)) && reaches(entry),
  }
}

/** How ripgrep's globs see a root that was given as this text. */
export function prefixOf(given: string, cwd: string): string {
  const relative = `${given.replace(/\/$/, '')}/`.replace(/^\.\//, '')
  return relative.startsWith(`${cwd}/`) ? relative.slice(cwd.length + 1) : relative
}
