// Gathers the places that an agent's rules speak of, and has `regionsOf` decide each.

import fs from 'node:fs'
import path from 'node:path'
import { type Folders, PROTECTED_NAMES, protectedPaths, userPath } from '../../accesses/files/protected-files.js'
import { existingRealPath, isInside, realPathOf, statOf } from '../../accesses/files/real-path.js'
import { copiesOf } from '../../accesses/files/worktrees.js'
import type { Environment } from '../../accesses/need.js'
import { ignoreFiles } from '../../accesses/search/ignore-files.js'
import { escapeGlob, globToText, pathMatcher, sampleOfGlob } from '../../core/glob.js'
import { cmd } from '../../core/rules/kinds/cmd.js'
import { type Rule, SCOPE_BITS } from '../../core/rules/rule.js'
import type { SandboxPolicy } from '../../policy/sandbox.js'
import { type FileIndex, SKIPPED_FOLDERS } from '../disk/file-index.js'
import { contentIsTracked, excludingAlso, gitControls, isGenuine, type Repository, repositoryOf } from '../disk/git.js'
import { ENV_FILE_NAMES } from '../disk/secret-values.js'
import { isFixed, linksOn, Survey, shapeOf } from '../disk/survey.js'
import { outOfReach, systemPaths } from './fixed-places.js'
import { type Line, runsGit, writesToGit } from './line.js'
import { planNetwork } from './network.js'
import { type Link, type Plan, permissionAt, type Region, type Rights, type Rounding } from './plan.js'
import { type Adjustments, type Place, permissionOf, regionsOf } from './regions.js'

export interface PlanRequest {
  readonly rights: Rights
  readonly policy: SandboxPolicy
  readonly folders: Folders
  readonly cwd: string
  readonly env: Environment
  readonly line: Line
  /** The agent's own folder for temporary files and caches. */
  readonly scratch: string
  /** What the host needs readable, such as its snapshot of the user's shell. */
  readonly hostPaths: readonly string[]
  readonly index: FileIndex
}

/** Each costs a mount. */
const MOST_SINGLE_FILES = 200

export const planSandbox = (request: PlanRequest): Plan => new Planner(request).plan()

const patternsOf = (rules: readonly Rule[], part: 'patterns' | 'except'): string[] =>
  rules.flatMap((rule) => (rule.kind === 'file' ? (rule[part] ?? []) : []))

const isUnder =
  (folders: readonly string[]) =>
  (file: string): boolean =>
    folders.some((folder) => isInside(file, folder))

const matchesAny = (patterns: readonly string[]): ((file: string) => boolean) => {
  const matchers = patterns.map((pattern) => pathMatcher(pattern.endsWith('/**') ? pattern : `${pattern}/**`))
  return (file) => matchers.some((matches) => matches(file))
}

const realPathsOf = (files: readonly string[]): string[] => files.flatMap((file) => existingRealPath(file) ?? [])

class Planner {
  readonly #request: PlanRequest
  /** The project, and its copy in each git worktree. */
  readonly #trees: readonly string[]
  /** The one of those that the command runs in. */
  readonly #tree: string
  readonly #repository: Repository | undefined
  readonly #survey: Survey
  readonly #rounding: Rounding[] = []

  constructor(request: PlanRequest) {
    const { root } = request.folders
    const cwd = realPathOf(request.cwd).real
    this.#request = request
    this.#trees = [root, ...copiesOf(root)]
    this.#tree = this.#trees.findLast((tree) => isInside(cwd, tree)) ?? root
    this.#repository = repositoryOf(this.#tree)
    this.#survey = new Survey(this.#trees, request.index)
  }

  plan(): Plan {
    const { rights, policy, folders, env, scratch, hostPaths, cwd } = this.#request
    const granting = this.#inEachTree([...patternsOf(rights.allow, 'patterns'), ...patternsOf(rights.deny, 'except')])
    const denying = this.#inEachTree([...patternsOf(rights.deny, 'patterns'), ...patternsOf(rights.allow, 'except')])
    const { protecting, excepted } = this.#protectedPatterns()
    const controls = this.#trees.flatMap((tree) => repositoryOf(tree) ?? []).flatMap(gitControls)
    const credentials = this.#credentials()
    const exempt = this.#anchored([...policy.load, ...credentials])
    const extraRead = this.#anchored(policy.read)
    const envNames = ENV_FILE_NAMES.map((name) => `/**/${name}`)
    const matches = this.#survey.expand([
      ...envNames,
      ...granting,
      ...denying,
      ...protecting,
      ...excepted,
      ...controls,
      ...exempt,
      ...extraRead,
    ])
    const matchesOf = (patterns: readonly string[]): string[] => patterns.flatMap((each) => matches.get(each) ?? [])

    const system = [...systemPaths(folders.home, folders.root, env), ...hostPaths]
    const hidden = this.#hidden(system)
    const read = [
      ...this.#targetsOf([...system, ...hidden.except, ...matchesOf(extraRead)]),
      ...this.#gitFolders('read', granting),
    ]
    const write = [
      ...this.#outputs(granting),
      ...this.#gitFolders('write', granting),
      ...this.#roundedOutward(granting, matches),
    ]
    const open = new Set<string>()
    const isTracked = this.#trackedTest()
    const exemptFiles = this.#targetsOf(matchesOf(exempt))
    const isExempt = matchesAny([...exempt, ...exemptFiles.map(escapeGlob)])
    const adjust: Adjustments = {
      addsRead: isUnder(read),
      addsWrite: isUnder(write),
      isOpen: (folder) => open.has(folder),
      isExempt: (file) => isExempt(file) || isTracked(file),
      isHidden: hidden.test,
      isReadOnly: matchesAny([...controls, ...hostMemories(folders.home, env)]),
      isScratch: isUnder([scratch]),
    }
    for (const folder of this.#openFolders(adjust)) open.add(folder)

    const named = [
      ...[...matches].flatMap(([pattern, files]) => [shapeOf(pattern).head, ...files]),
      ...[...this.#trees, cwd, ...system, ...read, ...write, ...hidden.paths, ...hidden.except],
      ...[...open].flatMap((folder) => [folder, ...this.#survey.entriesOf(folder)]),
    ]
    const existing = [...new Set(named)].flatMap((file) => this.#survey.placeAt(file) ?? [])
    const closed = [...this.#survey.closed].map((folder) => ({ path: folder, isFolder: true, isClosed: true }))
    const present = regionsOf([...existing, ...closed, { path: scratch, isFolder: true }], rights, adjust)
    const newFolders = this.#newFolders(granting, write, present, adjust)
    const added = newFolders.map((folder): Region => ({ path: folder, isFolder: true, permission: 'write' }))
    const regions = [...present, ...added].sort((a, b) => (a.path < b.path ? -1 : 1))
    const { network, rounding } = planNetwork(rights)
    this.#noteRounding(granting, denying, regions)
    return {
      regions,
      newFolders,
      links: linksFor(existing, regions),
      watched: this.#watched([...matchesOf(protecting), ...matchesOf(controls)], regions),
      gitExclude: this.#gitExclude(regions),
      network: credentials.length > 0 ? { isShared: true } : network,
      allowance: { read: [...new Set([...read, ...exemptFiles])], write: [scratch, ...write] },
      rounding: [...this.#rounding, ...rounding],
      envFiles: [...new Set(matchesOf(envNames))],
      showsCredentials: credentials.length > 0,
    }
  }

  /** A rule about the project also speaks of the same path in a worktree. */
  #inEachTree(patterns: readonly string[]): string[] {
    const root = escapeGlob(this.#request.folders.root)
    const copies = (pattern: string): string[] =>
      isInside(pattern, root) ? this.#trees.map((tree) => escapeGlob(tree) + pattern.slice(root.length)) : [pattern]
    return [...new Set(patterns)].flatMap(copies)
  }

  /** Where the paths of an allowance lead. A symlink in the project may be an agent's work, so it leads nowhere. */
  #targetsOf(files: readonly string[]): string[] {
    const isInProject = isUnder(this.#trees)
    return files.flatMap((file) => {
      const real = existingRealPath(file)
      return real === undefined || (real !== file && linksOn(file).some((link) => isInProject(link.path))) ? [] : real
    })
  }

  /** The policy's patterns are as typed. */
  #anchored(patterns: readonly string[]): string[] {
    const [home, tree] = [this.#request.folders.home, this.#tree].map(escapeGlob) as [string, string]
    return patterns.map((pattern) =>
      /^~(?:\/|$)/.test(pattern) ? home + pattern.slice(1) : path.resolve(tree, pattern),
    )
  }

  /** `excepted` are the folders within those that agents work in. */
  #protectedPatterns(): { protecting: string[]; excepted: string[] } {
    const { folders, env } = this.#request
    const entries = [
      ...PROTECTED_NAMES.map((entry) => ({ ...entry, path: `/**/${entry.path}` })),
      // A name that is absent is found by no walk.
      ...this.#trees
        .slice(1)
        .flatMap((tree) => PROTECTED_NAMES.map((entry) => ({ ...entry, path: `${escapeGlob(tree)}/${entry.path}` }))),
      // The host's folders for each project are many, and the agent reaches its own with the file tools.
      ...protectedPaths(folders, env)
        .filter((entry) => path.isAbsolute(entry.path))
        .map((entry) => ({
          path: escapeGlob(entry.path),
          except: entry.except?.filter((name) => !name.includes('*')),
        })),
    ]
    return {
      protecting: entries.map((entry) => entry.path),
      excepted: entries.flatMap((entry) => entry.except?.map((name) => `${entry.path}/${name}`) ?? []),
    }
  }

  /** The files that are tied to all of this line's commands. */
  #credentials(): string[] {
    const { policy, line } = this.#request
    if (!line.isPlain || line.commands.length === 0) return []
    const isAmong = (patterns: readonly string[]) => (command: string) =>
      patterns.some((pattern) => cmd.matcher(pattern, 'narrow')(command.slice('cmd:'.length)))
    return policy.credentials.flatMap(({ files, commands }) => (line.commands.every(isAmong(commands)) ? files : []))
  }

  #hidden(system: readonly string[]): { paths: string[]; except: string[]; test: (file: string) => boolean } {
    const { folders, env } = this.#request
    const listed = outOfReach(folders.home, env)
    const named = listed.names.flatMap(({ folder, name }) => this.#survey.entriesOf(folder, name))
    const kept = [...this.#trees, folders.home]
    // A folder that holds the project, such as /tmp/vscode-demo, is not the socket that its name suggests.
    const paths = realPathsOf([...listed.paths, ...named]).filter(
      (file) => !kept.some((tree) => isInside(tree, file)) || file === '/run',
    )
    const except = [...listed.except, ...[...kept, ...system].filter((file) => isInside(file, '/run'))]
    const isShown = (file: string, top: string): boolean =>
      except.some((each) => each !== top && isInside(each, top) && isInside(file, each))
    return {
      paths: [folders.stateHome, ...paths],
      except: except.filter((file) => !kept.includes(file)),
      test: (file) =>
        isInside(file, folders.stateHome) || paths.some((top) => isInside(file, top) && !isShown(file, top)),
    }
  }

  #grantsIn(scope: 'read' | 'write', patterns: readonly string[]): boolean {
    return patterns.some((pattern) => this.#request.rights.grants(scope, `file:${sampleOfGlob(pattern)}`))
  }

  #writesInProject(granting: readonly string[]): boolean {
    const tree = escapeGlob(this.#tree)
    return this.#grantsIn('write', [`${tree}/*`, ...granting.filter((pattern) => isInside(pattern, tree))])
  }

  /** Build output is for agents that write something, if only temporary files. A symlink in its place gives nothing. */
  #outputs(granting: readonly string[]): string[] {
    const { policy } = this.#request
    const inTree = (patterns: readonly string[]): string[] => this.#anchored(patterns).map((each) => shapeOf(each).head)
    const stated = inTree(policy.write)
    if (this.#grantsIn('write', [`${escapeGlob(this.#tree)}/*/*`])) return stated.filter(hasNoLinks)
    if (!this.#writesInProject(granting) && !this.#grantsIn('write', ['/tmp/*'])) return []
    // Not `.git/info/exclude`, which any agent that may commit can write.
    const askIgnoreFiles = ignoreFiles(this.#tree, ['.gitignore'])
    const isIgnored = (folder: string): boolean =>
      folder !== this.#tree &&
      isInside(folder, this.#tree) &&
      (askIgnoreFiles({ path: path.relative(this.#tree, folder), name: path.basename(folder), type: 'folder' }) ??
        isIgnored(path.dirname(folder)))
    const outputs = inTree(policy.outputs).filter((folder) => fs.existsSync(path.dirname(folder)) && isIgnored(folder))
    return [...outputs, ...stated].filter(hasNoLinks)
  }

  /** The repository of a worktree, or of a project in a subfolder, lies outside what the token names. */
  #gitFolders(scope: 'read' | 'write', granting: readonly string[]): string[] {
    const { line } = this.#request
    const isNeeded =
      scope === 'write'
        ? writesToGit(line) && this.#writesInProject(granting)
        : runsGit(line) && this.#grantsIn('read', [`${escapeGlob(this.#tree)}/*/*`])
    return isNeeded && this.#repository && isGenuine(this.#repository) ? [this.#repository.common] : []
  }

  #gitExclude(regions: readonly Region[]): Plan['gitExclude'] {
    const repository = this.#repository
    if (!repository || !runsGit(this.#request.line)) return undefined
    if (permissionAt(regions, path.join(repository.common, 'info/exclude')) === 'none') return undefined
    return excludingAlso(
      repository,
      regions.filter(({ permission }) => permission === 'none').map((region) => region.path),
    )
  }

  /** Git takes a masked file for a changed one, and could print a tracked one anyway. */
  #trackedTest(): (file: string) => boolean {
    const { line, rights } = this.#request
    const repository = this.#repository
    if (
      !repository ||
      !runsGit(line) ||
      !rights.grants('read', `file:${sampleOfGlob(`${escapeGlob(this.#tree)}/.git/objects/*`)}`)
    )
      return () => false
    this.#round(
      'wider',
      `${escapeGlob(this.#tree)}/**`,
      'on a line that runs git, a denied file whose content git tracks is readable',
    )
    const isTracked = contentIsTracked(repository)
    return (file) => isInside(file, this.#tree) && isTracked(file)
  }

  /** The leading folders of granting patterns that match too many files to grant one by one. */
  #roundedOutward(granting: readonly string[], matches: Map<string, string[]>): string[] {
    return granting.flatMap((pattern) => {
      const { head } = shapeOf(pattern)
      const files = matches.get(pattern) ?? []
      if (files.length <= MOST_SINGLE_FILES || !isUnder(this.#trees)(head) || !this.#grantsIn('write', [pattern]))
        return []
      matches.set(pattern, [])
      this.#round(
        'wider',
        `${escapeGlob(head)}/**`,
        `writable, as over ${MOST_SINGLE_FILES} files match ${globToText(pattern)}`,
      )
      return head
    })
  }

  /** Making, replacing or removing a single granted file changes its folder, which the token may not grant. */
  #openFolders(adjust: Adjustments): string[] {
    const { policy, line, rights } = this.#request
    const isWritable = (folder: string): boolean =>
      permissionOf({ path: folder, isFolder: true }, rights, adjust) === 'write'
    const existingAbove = (file: string): string =>
      existingRealPath(path.dirname(file)) ?? existingAbove(path.dirname(file))
    const named = line.writes
      .map((file) => realPathOf(file, false).real)
      .filter((file) => rights.grants('write', `file:${file}`) && !isWritable(file))
      .map(existingAbove)
    const stated =
      policy.createIn.length > 0 && this.#grantsAnyWrite() ? this.#anchored(policy.createIn).map(globToText) : []
    const folders = [...new Set([...named, ...stated])].filter(
      (folder) =>
        isUnder(this.#trees)(folder) &&
        existingRealPath(folder) === folder &&
        !isWritable(folder) &&
        this.#survey.entriesOf(folder).length <= MOST_SINGLE_FILES,
    )
    for (const folder of folders)
      this.#round('wider', `${escapeGlob(folder)}/*/**`, 'new entries can be made, and symlinks replaced')
    return folders
  }

  #grantsAnyWrite(): boolean {
    const { allow, deny } = this.#request.rights
    return this.#grantsIn('write', [...patternsOf(allow, 'patterns'), ...patternsOf(deny, 'except')])
  }

  /** A mount needs a folder that exists. Outside the project, one is made only for a line that writes in it. */
  #newFolders(
    granting: readonly string[],
    allowance: readonly string[],
    regions: readonly Region[],
    adjust: Adjustments,
  ): string[] {
    const { line, rights } = this.#request
    const whole = granting
      .filter((pattern) => pattern.endsWith('/**'))
      .map(shapeOf)
      .filter(isFixed)
    const isWanted = (folder: string): boolean =>
      isInside(folder, this.#tree) || line.writes.some((file) => isInside(file, folder))
    // A name with an extension is taken for a file, which `create_in` lets a program make.
    const candidates = [
      ...whole.map(({ head }) => head).filter(isWanted),
      ...allowance.filter((file) => path.extname(file) === ''),
    ]
    return [...new Set(candidates)].filter(
      (folder) =>
        !statOf(folder) &&
        hasNoLinks(folder) &&
        permissionAt(regions, folder) !== 'write' &&
        permissionOf({ path: folder, isFolder: true }, rights, adjust) === 'write',
    )
  }

  #watched(files: readonly string[], regions: readonly Region[]): Link[] {
    const isNear = isUnder([
      ...this.#trees,
      this.#request.folders.home,
      ...(this.#repository ? [this.#repository.common] : []),
    ])
    const isExposed = (file: string): boolean => isNear(file) && permissionAt(regions, path.dirname(file)) === 'write'
    const realFolders = new Map<string, string>()
    return [...new Set(files)].filter(isExposed).flatMap((given) => {
      const folder = path.dirname(given)
      realFolders.set(folder, realFolders.get(folder) ?? realPathOf(folder).real)
      const file = path.join(realFolders.get(folder) ?? folder, path.basename(given))
      const stats = statOf(file)
      if (!isExposed(file) || (stats && !stats.isSymbolicLink())) return []
      return { path: file, target: stats ? fs.readlinkSync(file) : '' }
    })
  }

  #noteRounding(granting: readonly string[], denying: readonly string[], regions: readonly Region[]): void {
    const skipped = SKIPPED_FOLDERS.join(', ')
    for (const pattern of new Set(granting)) {
      if (!isFixed(shapeOf(pattern))) this.#round('narrower', pattern, 'programs get the matches that exist now')
    }
    const writeOnly = (rules: readonly Rule[], scopes: number): string[] =>
      patternsOf(
        rules.filter((rule) => (rule.scopes & (SCOPE_BITS.read | SCOPE_BITS.write)) === scopes),
        'patterns',
      )
    const { allow, deny } = this.#request.rights
    for (const pattern of new Set(writeOnly(deny, SCOPE_BITS.read)))
      this.#round('narrower', pattern, 'what a deny says it may not read, it cannot write either')
    for (const pattern of new Set(
      patternsOf(
        allow.filter(({ scopes }) => scopes & SCOPE_BITS.write),
        'patterns',
      ),
    ))
      if (!this.#grantsIn('read', [pattern]) || patternsOf(allow, 'except').length > 0)
        this.#round('wider', pattern, 'what it may write but not read is readable, unless a deny says otherwise')
    for (const pattern of new Set(denying)) {
      const shape = shapeOf(pattern)
      if (isInside(shape.head, '/proc')) continue
      if (shape.anywhere) this.#round('wider', pattern, `held for the project's present files, but not in ${skipped}`)
      else if (!isFixed(shape)) this.#round('wider', pattern, 'held for the matches that exist now')
      else if (permissionAt(regions, shape.head) === 'write' && !statOf(shape.head))
        this.#round('wider', pattern, 'it does not exist, and can be made')
    }
  }

  #round(direction: Rounding['direction'], pattern: string, effect: string): void {
    this.#rounding.push({ direction, resource: `file:${globToText(pattern)}`, effect })
  }
}

/** The host puts what is in these before the model, and follows a symlink there to any file. The file tools make none. */
const hostMemories = (home: string, env: Environment): string[] => [
  `${escapeGlob(realPathOf(userPath('.claude/projects', home, env)).real)}/*/memory`,
  '/**/.claude/agent-memory*',
]

const hasNoLinks = (file: string): boolean => realPathOf(file).real === file

function linksFor(places: readonly Place[], regions: readonly Region[]): Link[] {
  const links = places
    .filter(({ path, alias }) => alias !== undefined && permissionAt(regions, path) !== 'none')
    .flatMap(({ alias }) => linksOn(alias as string))
    .filter((link) => permissionAt(regions, link.path) === 'none')
  return [...new Map(links.map((link) => [link.path, link])).values()]
}
