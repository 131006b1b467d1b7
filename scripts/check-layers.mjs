// Holds the shape that docs/architecture.md describes: the order of imports, the guard's boundary, the authorizer's
// purity, and the absence of run-time cycles between folders.
import { readdirSync, readFileSync } from 'node:fs'
import path from 'node:path/posix'
import { parseSync, Visitor } from 'rolldown/utils'

/** Lowest first. Each may import only from those before it. */
const PACKAGES = [
  ['core'],
  ['policy', 'store', 'list-client', 'listener'],
  ['accesses'],
  ['sandbox'],
  ['guard'],
  ['hosts', 'server', 'console'],
  ['cli'],
]
const GUARD_FOLDERS =
  'authorize workspace audit agents revocation keys requests decide people lifecycle sandbox report sdk'
    .split(' ')
    .map((name) => [name])

/** What the files at the guard's top must not pass on: doors leave it to `decide`, `recheck` and `filter`. */
const BENEATH_THE_DOORS = /^guard\/(?:authorize\/|decide\/(?:evaluate|explain|load-principal|resolve|tree)\.)/
/** The rules and the effective rights of a chain. The authorizer may name core's other types, but run none of its code. */
const PURE = /^guard\/authorize\/|^core\/rules\//
const IMPURE_GLOBALS = ['process', 'Date', 'performance', 'fetch', 'crypto', 'globalThis']

function parse(file) {
  const imports = []
  const names = new Set()
  const note = ({ source, importKind, exportKind }) => {
    if (source?.value) imports.push({ specifier: source.value, isType: (importKind ?? exportKind) === 'type' })
  }
  new Visitor({
    ImportDeclaration: note,
    ImportExpression: note,
    ExportNamedDeclaration: note,
    ExportAllDeclaration: note,
    Identifier: ({ name }) => names.add(name),
  }).visit(parseSync(file, readFileSync(`packages/${file}`, 'utf8')).program)
  return { imports, names }
}

function isBelow(order, own, other) {
  const rank = (name) => order.findIndex((layer) => layer.includes(name))
  return own === other || (rank(other) >= 0 && rank(other) < rank(own))
}

function faultOf(file, target, isType) {
  const [[own, ownFolder, ...inFolder], [other, otherFolder]] = [file.split('/'), target.split('/')]
  if (file.startsWith('guard/authorize/') && !(PURE.test(target) || (isType && other === 'core'))) {
    return 'the authorizer imports only rules'
  }
  if (target.startsWith('node:') && own === 'core' && ownFolder !== 'platform') return 'core runs in browsers too'
  if (!/\.js$/.test(target) || !sources.has(target.replace(/\.js$/, ''))) return undefined
  if (!isBelow(PACKAGES, own, other)) return `${own} may not import ${other}`
  if (other !== 'guard') return undefined
  if (own !== 'guard') return target.split('/').length > 2 ? "use the files at the guard's top" : undefined
  if (inFolder.length === 0) return BENEATH_THE_DOORS.test(target) ? 'that is beneath the doors' : undefined
  return isBelow(GUARD_FOLDERS, ownFolder, otherFolder) ? undefined : `guard/${ownFolder} may not import ${target}`
}

/** Each path of imports that leads from a folder back to it. */
function* cyclesIn(edges, trail = [], done = new Set()) {
  for (const folder of trail.length > 0 ? (edges.get(trail.at(-1))?.keys() ?? []) : edges.keys()) {
    if (trail.includes(folder)) yield [...trail.slice(trail.indexOf(folder)), folder]
    else if (!done.has(folder)) yield* cyclesIn(edges, [...trail, folder], done)
  }
  done.add(trail.at(-1))
}

const files = readdirSync('packages', { recursive: true })
  .map((file) => file.replaceAll('\\', '/'))
  .filter((file) => /(?<!\.test)\.tsx?$/.test(file))
const sources = new Set(files.map((file) => file.replace(/\.tsx?$/, '')))
/** A package's own files serve its folders, and its entry points gather them, so each counts apart. */
const unitOf = (file) => (file.split('/').length === 2 ? file.replace(/\.[jt]sx?$/, '') : path.dirname(file))
const edges = new Map()
const faults = []

for (const file of files) {
  const { imports, names } = parse(file)
  const impure = file.startsWith('guard/authorize/') && IMPURE_GLOBALS.find((name) => names.has(name))
  if (impure) faults.push(`packages/${file}: the authorizer may not use ${impure}`)
  for (const { specifier, isType } of imports) {
    const isLocal = specifier.startsWith('.')
    const target = isLocal ? path.join(path.dirname(file), specifier) : specifier
    const fault = faultOf(file, target, isType)
    if (fault) faults.push(`packages/${file}: '${specifier}': ${fault}`)
    const [from, to] = [unitOf(file), unitOf(target)]
    if (isLocal && !isType && from !== to) edges.set(from, (edges.get(from) ?? new Map()).set(to, file))
  }
}
for (const cycle of cyclesIn(edges)) {
  const through = cycle.slice(1).map((to, index) => edges.get(cycle[index]).get(to))
  faults.push(`A run-time cycle: ${cycle.join(' -> ')}, through ${through.join(', ')}`)
}
for (const fault of faults) console.error(fault)
if (faults.length > 0) process.exitCode = 1
