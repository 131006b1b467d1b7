// What every step of making one plan starts from.
import path from 'node:path'
import type { Folders } from '../../accesses/files/protected-files.js'
import { isInside, realPathOf } from '../../accesses/files/real-path.js'
import { copiesOf } from '../../accesses/files/worktrees.js'
import type { Environment } from '../../accesses/need.js'
import { escapeGlob, globToText, sampleOfGlob } from '../../core/glob.js'
import type { Rule } from '../../core/rules/rule.js'
import type { SandboxPolicy } from '../../policy/sandbox.js'
import type { FileIndex } from '../disk/file-index.js'
import { type Repository, repositoryOf } from '../disk/git.js'
import { Survey } from '../disk/survey.js'
import type { LineTraits } from './line.js'
import type { Rights, Rounding } from './plan.js'

export interface PlanRequest {
  readonly rights: Rights
  readonly policy: SandboxPolicy
  readonly folders: Folders
  readonly cwd: string
  readonly env: Environment
  readonly line: LineTraits
  /** The agent's own folder for temporary files and caches. */
  readonly scratch: string
  /** What the host needs readable, such as its snapshot of the user's shell. */
  readonly hostPaths: readonly string[]
  readonly index: FileIndex
}

/** Each costs a mount. */
export const MOST_SINGLE_FILES = 200

export const patternsOf = (rules: readonly Rule[], part: 'patterns' | 'except'): string[] =>
  rules.flatMap((rule) => (rule.kind === 'file' ? (rule[part] ?? []) : []))

export const isUnder =
  (folders: readonly string[]) =>
  (file: string): boolean =>
    folders.some((folder) => isInside(file, folder))

/** The project as it is on disk while one plan is made. */
export class Project {
  readonly request: PlanRequest
  /** The project, and its copy in each git worktree. */
  readonly trees: readonly string[]
  /** The one of those that the command runs in. */
  readonly tree: string
  readonly repository: Repository | undefined
  readonly survey: Survey
  /** Each step adds where it could not keep to the rules. */
  readonly rounding: Rounding[] = []

  constructor(request: PlanRequest) {
    const { root } = request.folders
    const cwd = realPathOf(request.cwd).real
    this.request = request
    this.trees = [root, ...copiesOf(root)]
    this.tree = this.trees.findLast((tree) => isInside(cwd, tree)) ?? root
    this.repository = repositoryOf(this.tree)
    this.survey = new Survey(this.trees, request.index)
  }

  /** A rule about the project also speaks of the same path in a worktree. */
  inEachTree(patterns: readonly string[]): string[] {
    const root = escapeGlob(this.request.folders.root)
    const copies = (pattern: string): string[] =>
      isInside(pattern, root) ? this.trees.map((tree) => escapeGlob(tree) + pattern.slice(root.length)) : [pattern]
    return [...new Set(patterns)].flatMap(copies)
  }

  /** The policy's patterns are as typed. */
  anchored(patterns: readonly string[]): string[] {
    const [home, tree] = [this.request.folders.home, this.tree].map(escapeGlob) as [string, string]
    return patterns.map((pattern) =>
      /^~(?:\/|$)/.test(pattern) ? home + pattern.slice(1) : path.resolve(tree, pattern),
    )
  }

  grantsIn(scope: 'read' | 'write', patterns: readonly string[]): boolean {
    return patterns.some((pattern) => this.request.rights.grants(scope, `file:${sampleOfGlob(pattern)}`))
  }

  round(direction: Rounding['direction'], pattern: string, effect: string): void {
    this.rounding.push({ direction, resource: `file:${globToText(pattern)}`, effect })
  }
}

export const hasNoLinks = (file: string): boolean => realPathOf(file).real === file
