// The full level on macOS. sandbox-runtime supplies the system services that programs need, and the plan all else.
// In a Seatbelt profile the last rule that matches decides. This has been tested as text, and never run on a Mac.
import path from 'node:path'
import { parse } from 'unbash'
import { attempt, CapchainError } from '../../core/errors.js'
import { mayConnect } from '../plan/network.js'
import type { Network, Plan, Region } from '../plan/plan.js'
import { LOOPBACK_NAMES } from '../proxy/bridge.js'
import type { Confinement, Site } from './backend.js'
import { pinsOf } from './pins.js'

const PACKAGE = '@anthropic-ai/sandbox-runtime'
const TESTED_VERSION = '0.0.78'

interface Generator {
  wrapCommandWithSandboxMacOS?(options: object): string
}

export function seatbelt(plan: Plan, { built }: Site): Confinement {
  const profile = [baseProfile(built), ...fileRules(plan), ...networkRules(plan)].join('\n')
  return { wrapper: ['/usr/bin/sandbox-exec', '-p', profile] }
}

/** It denies by default, and allows every file and no network. The package gives it only inside a shell line. */
function baseProfile(built: string): string {
  const load = process.getBuiltinModule('node:module').createRequire(path.join(built, 'capchain.cjs'))
  const generator: Generator | undefined = attempt(() => load(`${PACKAGE}/dist/sandbox/macos-sandbox-utils.js`))
  const options = { command: 'true', binShell: '/bin/sh', needsNetworkRestriction: true, allowPty: true }
  const [statement] = parse(generator?.wrapCommandWithSandboxMacOS?.(options) ?? '').commands
  const words = statement?.command.type === 'Command' ? statement.command.suffix : []
  const profile = words
    .map((word) => ('value' in word ? String(word.value) : ''))
    .find((word) => word.startsWith('(version 1)'))
  if (profile) return profile
  const mend = `Install it beside capchain: npm install ${PACKAGE}@${TESTED_VERSION}. Or choose the parser alone: capchain init --host claude-code --sandbox none`
  throw new CapchainError('no_sandbox', `On macOS the sandbox needs ${PACKAGE} ${TESTED_VERSION}`, mend)
}

const text = (value: string): string => `"${value.replace(/["\\]/g, '\\$&')}"`
const filterOf = ({ path, isFolder }: Region): string => `(${isFolder ? 'subpath' : 'literal'} ${text(path)})`

function fileRules({ regions, watched, links }: Plan): string[] {
  const ruleFor = (region: Region): string[] => [
    `(${region.permission === 'none' ? 'deny' : 'allow'} file-read* ${filterOf(region)})`,
    `(${region.permission === 'write' ? 'allow' : 'deny'} file-write* ${filterOf(region)})`,
  ]
  const fixed = [...pinsOf(regions), ...regions.filter(({ isFolder }) => isFolder)]
  return [
    ...regions.flatMap(ruleFor),
    ...watched.map(({ path }) => `(deny file-write* (subpath ${text(path)}))`),
    ...fixed.map(({ path }) => `(deny file-write* (literal ${text(path)}))`),
    // Programs look at each folder on the way to a file.
    `(allow file-read-metadata (vnode-type DIRECTORY) ${links.map(({ path }) => `(literal ${text(path)})`).join(' ')})`,
    '(allow file-read* (literal "/") (subpath "/dev"))',
    '(allow file-write* (regex #"^/dev/(null|zero|ptmx|tty|ttys[0-9]+|dtracehelper|fd/[0-9]+)$"))',
  ]
}

/** With no namespace there is no proxy, so of a token's named hosts only those on loopback are reached. */
function loopbackPorts(network: Network): string[] {
  const origins = network.isShared ? [] : network.origins
  const isGranted = (port: number): boolean => LOOPBACK_NAMES.some((host) => mayConnect(origins, host, port))
  const named = origins.flatMap(({ pattern }) => /:(\d+)$/.exec(pattern)?.[1] ?? [])
  const grantsAll = isGranted(1) && isGranted(2) && origins.every(({ except }) => except.length === 0)
  return grantsAll ? ['*'] : ['80', '443', ...named].filter((port) => isGranted(Number(port)))
}

function networkRules({ network, regions }: Plan): string[] {
  const sockets = regions.map(
    (region) =>
      `(${region.permission === 'write' ? 'allow' : 'deny'} network-outbound network-bind (local unix-socket ${filterOf(region)}) (remote unix-socket ${filterOf(region)}))`,
  )
  const hosts = network.isShared
    ? ['(allow network*)']
    : [
        '(allow network-bind network-inbound (local ip "localhost:*"))',
        ...loopbackPorts(network).map((port) => `(allow network-outbound (remote ip "localhost:${port}"))`),
      ]
  const names = '(allow network-outbound (remote unix-socket (literal "/private/var/run/mDNSResponder")))'
  return ['(allow system-socket (socket-domain AF_UNIX))', ...hosts, ...sockets, ...(network.isShared ? [names] : [])]
}
