// Gathers the places that an agent's rules speak of, and has `regionsOf` decide each.
import path from 'node:path'
import { escapeGlob, pathMatcher } from '../../core/glob.js'
import { excludingAlso, gitControls, repositoryOf } from '../disk/git.js'
import { neighboursOf } from '../disk/neighbours.js'
import { deniedEnvFiles, ENV_FILE_NAMES } from '../disk/secret-values.js'
import { linksOn, shapeOf } from '../disk/survey.js'
import { gitFolders, outputFolders, targetsOf, trackedTest } from './allowance.js'
import { systemPaths } from './fixed-places.js'
import { foldersToMake, openFolders, roundedOutward } from './folders.js'
import { planNetwork } from './network.js'
import { type Link, type Plan, permissionAt, type Region } from './plan.js'
import { isUnder, type PlanRequest, Project, patternsOf } from './project.js'
import { hiddenPlaces, hostMemories, namesInWorkFolders, protectedPatterns, watchedNames } from './protected-places.js'
import { type Adjustments, type Place, regionsOf } from './regions.js'
import { noteRounding } from './rounding.js'

const matchesAny = (patterns: readonly string[]): ((file: string) => boolean) => {
  const matchers = patterns.map((pattern) => pathMatcher(pattern.endsWith('/**') ? pattern : `${pattern}/**`))
  return (file) => matchers.some((matches) => matches(file))
}

export function planSandbox(request: PlanRequest): Plan {
  const project = new Project(request)
  const { rights, policy, folders, env, scratch, hostPaths, cwd } = request
  const granting = project.inEachTree([...patternsOf(rights.allow, 'patterns'), ...patternsOf(rights.deny, 'except')])
  const denying = project.inEachTree([...patternsOf(rights.deny, 'patterns'), ...patternsOf(rights.allow, 'except')])
  const { protecting, excepted } = protectedPatterns(project)
  const controls = project.trees.flatMap((tree) => repositoryOf(tree) ?? []).flatMap(gitControls)
  const { credentials } = request.line
  const exempt = project.anchored([...policy.load, ...credentials])
  const extraRead = project.anchored(policy.read)
  const envNames = ENV_FILE_NAMES.map((name) => `/**/${name}`)
  const matches = project.survey.expand([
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
  const hidden = hiddenPlaces(project, system)
  const systemTargets = targetsOf(project, system)
  const otherRead = [
    ...targetsOf(project, [...hidden.except, ...matchesOf(extraRead)]),
    ...gitFolders(project, 'read', granting),
  ]
  const read = [...systemTargets, ...otherRead]
  const write = [
    ...outputFolders(project, granting),
    ...gitFolders(project, 'write', granting),
    ...roundedOutward(project, granting, matches),
  ]
  const open = new Set<string>()
  const isTracked = trackedTest(project)
  const exemptFiles = targetsOf(project, matchesOf(exempt))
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
  for (const folder of openFolders(project, adjust)) open.add(folder)

  const named = [
    ...[...matches].flatMap(([pattern, files]) => [shapeOf(pattern).head, ...files]),
    ...project.survey.matchesIn(neighboursOf(folders.root, folders.home), denying),
    ...[...project.trees, cwd, ...otherRead, ...write, ...hidden.paths, ...hidden.except],
    ...[...open].flatMap((folder) => [folder, ...project.survey.entriesOf(folder)]),
  ]
  const existing = project.survey.placesAt(named)
  const systemPlaces = project.survey.placesAt([...system, ...systemTargets])
  const closed = [...project.survey.closed].map((folder) => ({ path: folder, isFolder: true, isClosed: true }))
  const present = regionsOf([...existing, ...closed, { path: scratch, isFolder: true }], rights, adjust, systemPlaces)
  const newFolders = foldersToMake(project, granting, write, present, adjust)
  const added = newFolders.map((folder): Region => ({ path: folder, isFolder: true, permission: 'write' }))
  const regions = [...present, ...added].sort((a, b) => (a.path < b.path ? -1 : 1))
  const { network, rounding } = planNetwork(rights)
  noteRounding(project, granting, denying, regions)
  return {
    regions,
    newFolders,
    links: linksFor([...existing, ...systemPlaces], regions),
    watched: watchedNames(
      project,
      [...matchesOf(protecting), ...matchesOf(controls), ...namesInWorkFolders(project, regions, write)],
      regions,
    ),
    gitExclude: gitExclude(project, regions),
    network: credentials.length > 0 ? { isShared: true } : network,
    allowance: { read: [...new Set([...read, ...exemptFiles])], write: [scratch, ...write] },
    rounding: [...project.rounding, ...rounding],
    deniedEnvFiles: deniedEnvFiles(matchesOf(envNames), rights),
    showsCredentials: credentials.length > 0,
  }
}

function gitExclude(project: Project, regions: readonly Region[]): Plan['gitExclude'] {
  const repository = project.repository
  if (!repository || !project.request.line.runsGit) return undefined
  if (permissionAt(regions, path.join(repository.common, 'info/exclude')) === 'none') return undefined
  return excludingAlso(
    repository,
    regions.filter(({ permission }) => permission === 'none').map((region) => region.path),
  )
}

function linksFor(places: readonly Place[], regions: readonly Region[]): Link[] {
  const links = [...new Set(places)]
    .filter(({ path, alias }) => alias !== undefined && permissionAt(regions, path) !== 'none')
    .flatMap(({ alias }) => linksOn(alias as string))
    .filter((link) => permissionAt(regions, link.path) === 'none')
  return [...new Map(links.map((link) => [link.path, link])).values()]
}
