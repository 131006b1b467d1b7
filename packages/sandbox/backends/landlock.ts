// The partial level. A right flows down a tree and cannot be taken back, so a folder that holds something with fewer
// rights is granted entry by entry.
import fs from 'node:fs'
import path from 'node:path'
import { isInside } from '../../accesses/files/real-path.js'
import { attempt, CapchainError } from '../../core/errors.js'
import { isLess, least, type Permission, type Plan, type Region } from '../plan/plan.js'
import type { Confinement, Site } from './backend.js'

const PACKAGE = `@deepseek-ai/node-addon-landlock-run-${process.platform}-${process.arch}`

const DEVICES = ['null', 'zero', 'full', 'random', 'urandom', 'tty', 'ptmx', 'shm'].map((name) => `/dev/${name}`)

const VIRTUAL: readonly Region[] = [
  { path: '/proc', isFolder: true, permission: 'read' },
  { path: '/dev', isFolder: true, permission: 'none' },
  ...DEVICES.map((path): Region => ({ path, isFolder: false, permission: 'write' })),
]

export function landlock({ regions }: Plan, { built }: Site): Confinement {
  const grants = grantsOf([...regions, ...VIRTUAL], (folder) => attempt(() => fs.readdirSync(folder)) ?? [])
  return {
    wrapper: [launcherFor(built)],
    grants: grants.map(([path, permission]) => [permission === 'write' ? '--rw' : '--ro', path]),
    expect: regions.slice(1).map((region) => region.path),
  }
}

function launcherFor(built: string): string {
  const { resolve } = process.getBuiltinModule('node:module').createRequire(path.join(built, 'capchain.cjs'))
  const manifest = attempt(() => resolve(`${PACKAGE}/package.json`))
  if (manifest) return path.join(path.dirname(manifest), 'bin/landlock-run')
  const mend = 'It is an optional dependency, for Linux on x64 and arm64. Install capchain again, with those.'
  throw new CapchainError('no_sandbox', `${PACKAGE} is not installed`, mend)
}

type Grant = readonly [path: string, permission: Permission]

export function grantsOf(regions: readonly Region[], namesIn: (folder: string) => readonly string[]): Grant[] {
  function visit(file: string, inherited: Permission, granted: Permission, candidates: readonly Region[]): Grant[] {
    const own = candidates.find((region) => region.path === file)?.permission ?? inherited
    const below = candidates.filter((region) => region.path !== file && isInside(region.path, file))
    const everywhere = below.map(({ permission }) => permission).reduce(least, own)
    const onTheWay = below.map((region) => path.relative(file, region.path).split('/')[0] as string)
    const names = new Set([...onTheWay, ...(everywhere === own ? [] : namesIn(file))])
    return [
      ...(isLess(granted, everywhere) ? [[file, everywhere] as const] : []),
      ...[...names].flatMap((name) => visit(path.join(file, name), own, everywhere, below)),
    ]
  }
  return visit('/', 'none', 'none', regions)
}
