import fs from 'node:fs'
import path from 'node:path'
import { fileName, isInside, nativePath, realPathOf } from '../../accesses/files/real-path.js'
import { attempt } from '../../core/errors.js'
import { escapeGlob, globToText, literalsOf } from '../../core/glob.js'
import { mapPatterns, type Rule } from '../../core/rules/rule.js'
import { POLICY_FILE } from '../../policy/files.js'
import type { Pin } from '../../store/settings.js'
import type { Location } from '../workspace/location.js'
import type { Workspace } from '../workspace/workspace.js'

type Folders = Pick<Location, 'root' | 'home'>

/** Makes file patterns absolute. A `*` in the workspace's own path is no wildcard. */
export const absoluteRules = (rules: readonly Rule[], folders: Folders): Rule[] =>
  mapPatterns(rules, 'file', (pattern) => [absolutePattern(pattern, folders)])

function absolutePattern(pattern: string, { root, home }: Folders): string {
  if (pattern.startsWith('/')) return pattern
  const inHome = pattern === '~' || pattern.startsWith('~/')
  const base = escapeGlob(fileName(inHome ? path.resolve(home) : root))
  return path.posix.resolve(base, inHome ? `.${pattern.slice(1)}` : pattern)
}

/**
 * Absolute patterns that also name where their folder really is, as calls are judged by real path.
 * A pattern that gives access keeps the target that it first had, or an agent could widen it with a symlink.
 * One that takes access away follows the link wherever it leads at each issue.
 */
export function resolveRulePaths(workspace: Workspace, rules: readonly Rule[], effect: 'allow' | 'deny'): Rule[] {
  const pinned = (folder: string): string =>
    workspace.store.pins.pin({ folder, target: firstTarget(workspace, folder) })
  const giving = (pattern: string): string[] => withTarget(pattern, pinned, 'folder')
  const taking = (pattern: string): string[] =>
    withContents(pattern).flatMap((each) => withTarget(each, targetOf, 'file'))
  return absoluteRules(rules, workspace.location).map((rule) =>
    rule.kind === 'file'
      ? {
          ...rule,
          patterns: rule.patterns.flatMap(effect === 'allow' ? giving : taking),
          except: rule.except?.flatMap(effect === 'allow' ? taking : giving),
        }
      : rule,
  )
}

/** A project could bring a symlink that takes a higher policy's rule anywhere. One that leaves it waits for a person. */
function firstTarget(workspace: Workspace, folder: string): string {
  const [target, root] = [targetOf(folder), fileName(workspace.location.root)]
  if (!isInside(folder, root) || isInside(target, root)) return target
  const policy = workspace.latestPolicy()
  return policy?.ceilings || policy?.source.files[0] !== POLICY_FILE ? folder : target
}

/** A name such as `example.com` reads as a file's. Only the disk tells that it is a folder. */
function withContents(pattern: string): string[] {
  const isNamed = literalsOf(pattern).length === 1 && /[^/]\.\w+$/.test(pattern)
  const isFolder = isNamed && attempt(() => fs.statSync(nativePath(globToText(pattern))).isDirectory())
  return isFolder ? [pattern, `${pattern}/**`] : [pattern]
}

function withTarget(pattern: string, resolve: (name: string) => string, deepest: 'folder' | 'file'): string[] {
  const segments = pattern.split('/')
  const wild = segments.findIndex((segment) => literalsOf(segment).length > 1)
  const literal = wild >= 0 ? wild : segments.length - (deepest === 'folder' ? 1 : 0)
  const name = globToText(segments.slice(0, literal).join('/'))
  const target = name === '' ? name : resolve(name)
  return target === name ? [pattern] : [pattern, path.posix.join(escapeGlob(target), ...segments.slice(literal))]
}

function targetOf(name: string): string {
  // A loop of symlinks leads nowhere, and must not stop every other rule.
  return attempt(() => fileName(realPathOf(nativePath(name)).real)) ?? name
}

/** The rules' folders that now lead somewhere else, each with its new target. */
export function movedFolders(workspace: Workspace): (Pin & { readonly pinned: string })[] {
  return workspace.store.pins
    .all()
    .map(({ folder, target }) => ({ folder, pinned: target, target: targetOf(folder) }))
    .filter(({ folder, pinned, target }) => target !== pinned && target !== folder)
}

/** A person accepts where the folders lead now. */
export function confirmMovedFolders(workspace: Workspace): Pin[] {
  const { store } = workspace
  return store.db.transaction(() => {
    const moved = movedFolders(workspace)
    for (const pin of moved) {
      workspace.record({ event: 'operator', decision: 'grant', reason: `${pin.folder} may lead to ${pin.target}` })
      store.pins.move(pin)
    }
    store.settings.set('pins', (store.settings.get<number>('pins') ?? 0) + 1)
    return moved
  })
}
