import path from 'node:path'
import type { Scope } from '../../core/rules/rule.js'
import type { Environment } from '../need.js'
import { existingRealPath, fileName, isInside } from './real-path.js'

/** The workspace, the user's home, and the folder of capchain's keys and stores. */
interface Folders {
  readonly root: string
  readonly home: string
  readonly stateHome: string
}

/** Why a file is out of every agent's reach, whatever the policy says. */
interface Protected {
  readonly what: string
  /** The main agent may write it if the person agrees. */
  readonly promptable: boolean
}

const KEYS: Protected = { what: "capchain's keys and store", promptable: false }
const CODE: Protected = { what: "capchain's own code", promptable: false }
const OWN_FILES: Protected = { what: "capchain's own files", promptable: false }
const SIDE_FILES: Protected = { what: "the host's record of who spawned whom", promptable: false }
const POLICY: Protected = { what: 'the policy', promptable: true }
const SETTINGS: Protected = { what: "the host's settings", promptable: true }
const DEFINITIONS: Protected = { what: "the host's agent definitions", promptable: true }

const CLAUDE_FILES = ['settings.json', 'settings.local.json', 'plugins', '.claude.json']
const OTHER_HOSTS = [
  ...['.codex/hooks.json', '.codex/config.toml', '.gemini/settings.json', '.cursor/hooks.json', '.cursor/mcp.json'],
  ...['.github/hooks', '.copilot/hooks', '.copilot/config.json', '.github/copilot/settings.json'],
  ...['.github/copilot/settings.local.json', '.mcp.json', '.claude.json'],
]
const MANAGED = ['claude-code', 'codex', 'gemini-cli', 'cursor', 'github-copilot'].map((host) => `etc/${host}`)

/** Protected in any folder, in lower case. The first match decides. */
const ANYWHERE: readonly (readonly [string, Protected])[] = [
  ['.capchain/policy.yaml', POLICY],
  ['.capchain/policies', POLICY],
  ['.capchain', OWN_FILES],
  ['.claude/agents', DEFINITIONS],
  ...[...CLAUDE_FILES.map((name) => `.claude/${name}`), ...OTHER_HOSTS].map((name) => [name, SETTINGS] as const),
]

/** The packages that the built command loads from outside its own folder. */
const RUNTIME_PACKAGES = [
  '@photostructure',
  'sodium-native',
  'node-gyp-build',
  'libpg-query',
  '@guanmingchiu',
  '.bin/capchain',
]

/** Tells which files are protected. Names are compared in lower case, as some disks do. */
export class Protection {
  readonly #folders: Folders
  readonly #sideFolder: string | undefined
  readonly #env: Environment
  readonly #keys: string
  #places: (readonly [string, Protected])[] | undefined

  /** `sideFolder` is where the host keeps this session's side files. */
  constructor(folders: Folders, env: Environment, sideFolder: string | undefined) {
    this.#folders = folders
    this.#env = env
    this.#sideFolder = sideFolder
    this.#keys = fileName(folders.stateHome).toLowerCase()
  }

  /** Reads no disk after the first call, so a walk can ask about every file. */
  of(scope: Scope, name: string): Protected | undefined {
    const lower = name.toLowerCase()
    if (isInside(lower, this.#keys)) return KEYS
    if (scope === 'read' || scope === 'execute') return undefined
    this.#places ??= this.#findPlaces()
    const place = this.#places.find(([folder]) => isInside(lower, folder))
    if (place || !lower.includes('/.')) return place?.[1]
    if (/\/\.claude\/projects\/[^/]+\/[^/]+\/subagents(?:\/|$)/.test(lower)) return SIDE_FILES
    return ANYWHERE.find(([part]) => `${lower}/`.includes(`/${part}/`))?.[1]
  }

  /** Fixed places, by their real paths too: settings are often symlinks into a dotfiles folder. */
  #findPlaces(): (readonly [string, Protected])[] {
    const { root, home } = this.#folders
    const config = path.resolve(this.#env.CLAUDE_CONFIG_DIR || `${home}/.claude`)
    const hostFolders = [`${root}/.claude`, config].map((folder) => existingRealPath(folder) ?? folder)
    const places: [string[], Protected][] = [
      [[`${root}/.capchain/policy.yaml`, `${root}/.capchain/policies`], POLICY],
      [[`${root}/.capchain`], OWN_FILES],
      [this.#sideFolder === undefined ? [] : [this.#sideFolder], SIDE_FILES],
      [hostFolders.flatMap((folder) => CLAUDE_FILES.map((name) => `${folder}/${name}`)), SETTINGS],
      [hostFolders.map((folder) => `${folder}/agents`), DEFINITIONS],
      [ownCode(), CODE],
    ]
    const managed = [...MANAGED, 'library/application support/claudecode', 'c:/program files/claudecode']
    return [
      ...places.flatMap(([files, why]) => files.flatMap(namesOf).map((name) => [name, why] as const)),
      ...managed.flatMap((name) => [[`/${name}`, SETTINGS] as const, [`/private/${name}`, SETTINGS] as const]),
    ]
  }
}

const namesOf = (file: string): string[] =>
  [file, existingRealPath(file) ?? file].map((name) => fileName(name).toLowerCase())

/** In a checkout, only what runs is protected, so that agents can work on capchain's sources. */
function ownCode(): string[] {
  const here = import.meta.filename
  const home = /^(.*)[\\/](?:dist|packages)[\\/]/s.exec(here)?.[1] ?? path.dirname(here)
  const modules = /^(.*?[\\/]node_modules)[\\/]/s.exec(home)?.[1]
  const inCheckout = ['dist', 'package.json', 'node_modules'].map((name) => `${home}/${name}`)
  return [process.execPath, ...(modules ? [home, ...RUNTIME_PACKAGES.map((name) => `${modules}/${name}`)] : inCheckout)]
}
