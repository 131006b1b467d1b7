// The files that git's operands stand for.

import { readFileSync } from 'node:fs'
import path from 'node:path'
import { exists, realPath, textIn } from '../../files/disk.js'
import { statOf } from '../../files/real-path.js'
import type { Selection } from '../../need.js'
import { GIT_IGNORE_FILES, ignoreFiles } from '../../search/ignore-files.js'
import { adding, quoted, withContents } from '../../search/selection.js'
import { escapeWildcards, hasWildcard, wildcard } from '../../search/wildcard.js'
import type { Call } from '../model/call.js'
import { mentionFiles, reach, useFile } from '../model/files.js'
import { hasHole } from '../model/holes.js'
import { pathOf } from '../model/paths.js'
import { changedFiles } from './git-index.js'
import { ignoringSelection, search } from './searching.js'

const leavesFolder = (spec: string): boolean => /^:[/(](?!exclude)|^:?\/|(?:^|[/:])\.\.(?:\/|$)/.test(spec)
const rootOf = (call: Call, spec: string): string => (leavesFolder(spec) ? (topLevel(call) ?? '.') : '.')

/** Git expands these itself. */
export const isPattern = (spec: string): boolean => hasWildcard(spec) || spec.startsWith(':')

/** Operands may be revisions, paths, or `revision:path`. */
export function mention(call: Call, operands: readonly string[]): void {
  mentionFiles(
    call,
    operands.flatMap((word) => [word, word.replace(/^[^:]*:(?:\d:|\(.*?\))?/, '')]),
    'mention',
  )
  for (const pattern of operands.filter(
    (word) => hasWildcard(word) && !/\s/.test(word) && !hasHole(word) && !word.startsWith(':'),
  )) {
    const root = rootOf(call, pattern)
    reach(call, { need: 'tree', scope: 'read', denyOnly: true, selection: pathspecs(call, [pattern], {}, root) }, root)
  }
}

/** The files that git knows, taken to be those that it does not ignore. */
export function pathspecs(
  call: Call,
  specs: readonly string[],
  settings: { ignoreFiles?: readonly string[] },
  root = '.',
): Selection {
  const isExclusion = (spec: string) => /^:(?:[!^]|\(exclude\))/.test(spec)
  const tests = (list: readonly string[]) =>
    list
      .map((spec) => spec.replace(/^:(?:[!^]|\(exclude\))|^\.\/|\/$/g, ''))
      .flatMap((spec) => [wildcard(spec), wildcard(`${spec}/*`)])
  const wanted = specs.filter((spec) => !isExclusion(spec))
  const picks = wanted.some((spec) => /^[:/]|^\.\.?\/?$|\.\.\//.test(spec) || hasHole(spec)) ? [] : tests(wanted)
  const drops = tests(specs.filter(isExclusion))
  const files = ignoringSelection(call, root, {
    hidden: true,
    links: true,
    globs: [{ glob: '!.git' }],
    ignoreFiles: GIT_IGNORE_FILES,
    ...settings,
  })
  return {
    enters: files.enters,
    includes: (entry) =>
      (picks.length === 0 || picks.some((test) => test(entry.path))) &&
      !drops.some((test) => test(entry.path)) &&
      files.includes(entry),
    advice: adding((entry) => quoted(`:!${escapeWildcards(entry.path)}`), ' after --'),
  }
}

export function searchFiles(call: Call, specs: readonly string[], heedsIgnores: boolean): string {
  const settings = heedsIgnores ? {} : { ignoreFiles: [] }
  const isPath = (spec: string) => !isPattern(spec) && (hasHole(spec) || exists(pathOf(call, spec)))
  if (specs.length > 0 && specs.every(isPath)) return search(call, specs, (root) => pathspecs(call, [], settings, root))
  mention(call, specs.filter(isPath))
  // A word that is no path may be a revision, which narrows nothing.
  const narrowing = specs.filter((spec) => isPattern(spec) || isPath(spec))
  const outside = specs.some(leavesFolder)
  return search(call, [outside ? (topLevel(call) ?? '.') : '.'], (root) =>
    pathspecs(call, outside ? [] : narrowing, settings, root),
  )
}

/** In a worktree, `.git` is a file that says where git's own files are. */
const gitFolder = (top: string): string =>
  path.resolve(top, /^gitdir: (.*)/.exec(textIn(`${top}/.git`) ?? '')?.[1] ?? '.git')

/** The text of one of the repository's own files. */
export function gitFile(call: Call, name: string): string {
  const top = topLevel(call)
  if (!top) return ''
  const folder = gitFolder(top)
  const common = path.resolve(folder, textIn(`${folder}/commondir`)?.trim() ?? '.')
  return textIn(`${folder}/${name}`) ?? textIn(`${common}/${name}`) ?? ''
}

/** It takes back the changes to tracked files, so a deny on one that has changed holds. */
export function discardChanges(call: Call, folder = topLevel(call)): void {
  const top = topLevel(call)
  const files = top && folder ? changedFiles(top, `${gitFolder(top)}/index`).map((name) => `${top}/${name}`) : []
  call.analysis.spend(files.length / 10)
  for (const file of files.filter((each) => each.startsWith(`${folder}/`)))
    call.analysis.found.add({ need: 'path', scope: 'write', path: file, denyOnly: true, noFollow: true })
}

export function topLevel(call: Call): string | undefined {
  for (
    let folder = realPath(call.state.cwd);
    folder;
    folder = folder === path.dirname(folder) ? undefined : path.dirname(folder)
  ) {
    if (exists(`${folder}/.git`)) return folder
  }
  return undefined
}

/** Which files differ is not known. All that a path holds counts, except for `.`, where that would refuse every use. */
export function changeTracked(call: Call, specs: readonly string[]): void {
  for (const spec of specs) {
    const root = rootOf(call, spec)
    if (isPattern(spec)) useFile(call, 'write-tree', root, pathspecs(call, [spec], {}, root))
    else if (/^\.\/?$/.test(spec)) useFile(call, 'write', spec)
    else useFile(call, 'write-tree', spec, pathspecs(call, [], {}, spec))
  }
}

/** Which files differ is not known, so this needs the top folder. The line's later commands take the files to be as now. */
export function rewriteAll(call: Call): void {
  const top = hasHole(call.state.cwd) ? undefined : (topLevel(call) ?? call.state.cwd)
  if (top) call.analysis.found.add({ need: 'path', scope: 'write', path: top })
  else useFile(call, 'write', '.')
}

/** Which files are untracked is not known, but ignored ones nearly always are. */
export function removeIgnored(call: Call, folder: string): void {
  const isIgnored = ignoreFiles(pathOf(call, folder), GIT_IGNORE_FILES)
  const ignored: Selection = { enters: ({ name }) => name !== '.git', includes: (entry) => isIgnored(entry) === true }
  useFile(call, 'remove-tree', folder, withContents(ignored))
}

const GUARD_FILES = ['.capchain/policy.yaml', '.codex/hooks.json', '.gemini/settings.json', '.cursor/hooks.json']

/** A guard's own files are untracked until their first commit. Git's index holds each tracked path as plain text. */
export function removeUntracked(call: Call, folder: string): void {
  const top = topLevel(call)
  const index = top && path.join(top, '.git', 'index')
  if (!index || !statOf(index)?.isFile()) return
  const present = GUARD_FILES.map((name) => path.join(pathOf(call, folder), name)).filter(exists)
  const tracked = present.length > 0 ? readFileSync(index) : Buffer.of()
  for (const file of present) if (!tracked.includes(path.relative(top, file))) useFile(call, 'remove-tree', file)
}
