// The full level on Linux. Each agent has process and network namespaces that last, and mounts for each of its plans.

import fs from 'node:fs'
import path from 'node:path'
import { isInside } from '../../accesses/files/real-path.js'
import { sha256Hex } from '../../core/bytes.js'
import { CapchainError } from '../../core/errors.js'
import { writeAtomically } from '../../store/files.js'
import { type Plan, permissionAt, type Region } from '../plan/plan.js'
import { bridgeFor } from '../proxy/bridge.js'
import { CHOOSE_LESS, type Confinement, type Namespaces, perl, type Site, systemProgram } from './backend.js'
import { type Pin, pinsOf } from './pins.js'

/** bubblewrap takes 9,000 arguments. */
const MOST_MOUNTS = 1700

/** `setns` and `prctl`, by `process.arch`. */
const SYSCALLS: Readonly<Record<string, readonly number[]>> = {
  x64: [308, 157],
  ia32: [346, 172],
  arm: [375, 172],
  arm64: [268, 167],
  riscv64: [268, 167],
  loong64: [268, 167],
  ppc64: [350, 171],
  s390x: [339, 172],
}

export function bubblewrap(given: Plan, site: Site): Confinement {
  const plan = { ...given, regions: withTopFolders(given.regions) }
  const bwrap = systemProgram('bwrap', 'bubblewrap')
  const syscalls = SYSCALLS[process.arch]
  if (!syscalls) throw new CapchainError('no_sandbox', `There is no full sandbox for ${process.arch}`, CHOOSE_LESS)
  const { network } = plan
  const pins = pinsOf(plan.regions)
  // A user namespace of their own keeps these commands out of the agent's others, which may have other mounts.
  const wrapper = [
    bwrap,
    '--unshare-user',
    '--cap-drop',
    'ALL',
    ...mountsOf(plan, pins, site.cwd),
    ...excludeMount(plan, site),
  ]
  const init = [
    // bubblewrap closes the descriptor on which it names the process, so that cannot be the output itself.
    ...['/bin/sh', '-c', 'exec "$@" 3>&1', 'sh'],
    ...[bwrap, '--unshare-user', '--unshare-pid', '--unshare-ipc', ...(network.isShared ? [] : ['--unshare-net'])],
    ...['--dev-bind', '/', '/', '--proc', '/proc', '--new-session', '--as-pid-1', '--info-fd', '3'],
    ...['--chdir', site.runFolder, '--', perl(), path.join(site.built, 'perl/init.pl'), site.runFolder],
  ]
  return {
    wrapper,
    namespaces: {
      init,
      name: sha256Hex(wrapper.join('\0')),
      mounts: plannedMounts(plan, pins),
      syscalls,
      through: [systemProgram('nice', 'coreutils'), '-n', '0', '--'],
      cwd: site.cwd,
    },
    expect: plan.regions.slice(1).map((region) => region.path),
    ...(network.isShared || network.origins.length === 0
      ? {}
      : bridgeFor(network.origins, site, systemProgram('nsenter', 'util-linux'))),
  }
}

/** A covered copy of `/` is left behind with the old root, and its pins with it. So they go on the top folders. */
function withTopFolders(regions: readonly Region[]): Region[] {
  const tops = pinsOf(regions).filter((pin) => pin.region === '/' && path.dirname(pin.path) === '/')
  const added = tops.map(({ path }): Region => ({ path, isFolder: true, permission: 'write' }))
  return [...regions, ...added].sort((a, b) => (a.path < b.path ? -1 : 1))
}

function plannedMounts({ regions, gitExclude }: Plan, pins: readonly Pin[]): Namespaces['mounts'] {
  return [
    ...regions.map(({ path, permission }) => [permission === 'none' ? 'cover' : permission, path] as const),
    ...[...new Set(pins.map(({ region }) => region))].map((path) => ['write', path] as const),
    ...[...pins, ...(gitExclude ? [gitExclude] : [])].map(({ path }) => ['cover', path] as const),
  ]
}

function excludeMount({ gitExclude }: Plan, { runFolder }: Site): string[] {
  if (!gitExclude) return []
  const copy = path.join(path.dirname(runFolder), `exclude-${sha256Hex(gitExclude.text).slice(0, 16)}`)
  if (!fs.existsSync(copy)) {
    fs.mkdirSync(path.dirname(copy), { recursive: true, mode: 0o700 })
    writeAtomically(copy, gitExclude.text)
  }
  return ['--ro-bind', copy, gitExclude.path]
}

function mountsOf({ regions, links }: Plan, pins: readonly Pin[], cwd: string): string[] {
  if (regions.length + pins.length > MOST_MOUNTS) {
    const reason = `The rules single out ${regions.length} files and folders, more than a sandbox can hold`
    throw new CapchainError(
      'no_sandbox',
      reason,
      'In the policy or the task, name folders in place of patterns of files.',
    )
  }
  const hidden = regions.filter(({ isFolder, permission }) => isFolder && permission === 'none')
  const hasVisible = (folder: string): boolean =>
    isInside(cwd, folder) || [...regions, ...links].some((each) => each.path !== folder && isInside(each.path, folder))
  // Closed, and not just empty, so that git does not take its files for deleted. A later `--chmod` would follow a
  // symlink that had been swapped in, to any file outside.
  const modeOf = (region: Region): string[] =>
    hidden.includes(region) && region.path !== '/' ? ['--perms', hasVisible(region.path) ? '0111' : '0000'] : []
  return [
    ...regions.flatMap((region) => [...pinMounts(region, pins), ...modeOf(region), ...mountOf(region)]),
    ...['--dev', '/dev', '--proc', '/proc'],
    ...links.flatMap(({ path, target }) => ['--symlink', target, path]),
    ...(permissionAt(regions, cwd) === 'none' ? ['--dir', cwd] : []),
    ...hidden.toReversed().flatMap(({ path }) => ['--remount-ro', path]),
  ]
}

function mountOf({ path, isFolder, permission }: Region): string[] {
  if (permission !== 'none') return [permission === 'write' ? '--bind' : '--ro-bind', path, path]
  // Devices do not work in this mount, so the file can be neither read nor taken for an empty one.
  return isFolder ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path]
}

/**
 * A folder cannot be renamed while it is a mount point anywhere in the namespace, even in a mount that is covered.
 * So the pins go on a copy that the region's own mount then covers, and files can still be moved across them.
 */
function pinMounts({ path }: Region, pins: readonly Pin[]): string[] {
  const own = pins.filter(({ region }) => region === path)
  return own.length > 0 ? ['--bind', path, path, ...own.flatMap((pin) => ['--tmpfs', pin.path])] : []
}
