// Fails when a package imports from its own layer or one above it, or when core reaches for I/O.
import { readdirSync, readFileSync } from 'node:fs'
import path from 'node:path'

const LAYERS = [
  ['core'],
  ['policy', 'store', 'list-client', 'listener'],
  ['accesses'],
  ['sandbox'],
  ['guard'],
  ['hosts', 'server', 'console'],
  ['cli'],
]
const layerOf = (name) => LAYERS.findIndex((layer) => layer.includes(name))
const packageOf = (file) => file.split(path.sep)[0]

function faultOf(file, specifier) {
  const own = packageOf(file)
  if (specifier.startsWith('node:')) {
    return own === 'core' && !file.includes('platform') ? 'core runs in browsers too' : undefined
  }
  if (!specifier.startsWith('.')) return undefined
  const other = packageOf(path.join(path.dirname(file), specifier))
  const allowed = other === own || (layerOf(other) >= 0 && layerOf(other) < layerOf(own))
  return allowed ? undefined : `${own} may not import ${other}`
}

const sources = readdirSync('packages', { recursive: true }).filter((file) => /(?<!\.test)\.tsx?$/.test(file))
for (const file of sources) {
  const text = readFileSync(path.join('packages', file), 'utf8')
  for (const [, specifier] of text.matchAll(/(?:from|import)\s*\(?'([^']+)'/g)) {
    const fault = faultOf(file, specifier)
    if (!fault) continue
    console.error(`packages/${file}: '${specifier}': ${fault}`)
    process.exitCode = 1
  }
}
