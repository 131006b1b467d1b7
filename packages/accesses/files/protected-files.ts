// What is out of every agent's reach, whatever the policy says. The guard and the sandbox both work from these lists.

import path from 'node:path'
import { attempt } from '../../core/errors.js'
import type { Environment } from '../need.js'
import { entriesIn, isFolder, isLink } from './disk.js'
import { loadedByShell } from './loaded-code.js'
import { disk, ObservedCache } from './observed.js'
import { existingRealPath, isInside, realPathOf } from './real-path.js'

/** The workspace, the user's home, and the folder of capchain's keys and stores. */
export interface Folders {
  readonly root: string
  readonly home: string
  readonly stateHome: string
  /** All that the policy was read from, absolute or from the workspace. */
  readonly policyFiles?: readonly string[] | undefined
}

/** Why a file is protected. */
export interface Protected {
  readonly what: string
  /** It may not be read either. The others may only not be written. */
  readonly isSecret?: boolean
  /** Only files do harm there, so the main agent may make an empty folder unasked. */
  readonly onlyFiles?: boolean
  /** The main agent may write it unasked. */
  readonly mainMay?: boolean
  /** The main agent may write it if the person agrees. */
  readonly promptable: boolean
}

/** A file, or a folder with all that is under it. It need not exist. */
export interface ProtectedPath {
  /** Absolute in `protectedPaths`. In `PROTECTED_NAMES` it may be in any folder, and `*` is one whole name. */
  readonly path: string
  /** Folders under it that agents work in. `*` is one whole name. */
  readonly except?: readonly string[] | undefined
  readonly why: Protected
}

export const KEYS: Protected = { what: "capchain's keys and store", promptable: false, isSecret: true }
const CODE: Protected = { what: "capchain's own code", promptable: false }
const OWN_FILES: Protected = { what: "capchain's own files", promptable: false }
const SIDE_FILES: Protected = { what: "the host's record of who spawned whom", promptable: false }
const POLICY: Protected = { what: 'the policy', promptable: true }
const SETTINGS: Protected = { what: "the host's settings", promptable: true }
const DEFINITIONS: Protected = { what: "the host's agent definitions", promptable: true, onlyFiles: true }
const EXTENSIONS: Protected = {
  what: 'what the host loads or runs without asking the hook',
  promptable: true,
  onlyFiles: true,
}

const INSTRUCTIONS: Protected = {
  what: "the host's instructions, whose imports it loads",
  promptable: true,
  mainMay: true,
}

const STARTUP: Protected = { what: 'what git or a shell runs when the host starts it', promptable: true, mainMay: true }

const each = (why: Protected, paths: readonly string[]): ProtectedPath[] => paths.map((path) => ({ path, why }))
const under = (folder: string, names: string): string[] => names.split(' ').map((name) => `${folder}/${name}`)

/**
 * A host runs or loads much of what is in its folder (skills, commands, hook scripts, shell snapshots), and each release
 * adds more. So the folder is protected whole, but for the places where the host has its agents work.
 */
const HOST_FOLDERS: readonly ProtectedPath[] = Object.entries({
  '.claude': ['worktrees', 'plans', 'agent-memory', 'agent-memory-local', 'projects/*/memory', 'jobs/*/tmp'],
  '.codex': ['worktrees', 'memories'],
  '.gemini': ['worktrees', 'plans', 'tmp'],
  '.cursor': ['worktrees', 'plans'],
  '.copilot': ['session-state'],
}).map(([path, except]) => ({ path, except, why: EXTENSIONS }))

/** Protected in any folder, whatever their case, since a host may be started anywhere. The first match decides. */
export const PROTECTED_NAMES: readonly ProtectedPath[] = [
  ...each(POLICY, under('.capchain', 'policy.yaml policies')),
  ...each(OWN_FILES, ['.capchain']),
  ...each(SIDE_FILES, ['.claude/projects/*/*/subagents']),
  ...each(DEFINITIONS, ['.claude/agents', '.codex/agents', '.gemini/agents', '.cursor/agents', '.github/agents']),
  ...each(SETTINGS, [
    ...['.mcp.json', '.claude.json', ...under('.claude', 'settings.json settings.local.json .claude.json')],
    ...['.gemini/settings.json', ...under('.codex', 'hooks.json config.toml')],
    ...under('.cursor', 'hooks.json mcp.json cli.json'),
    ...under('.copilot', 'hooks config.json settings.json mcp-config.json'),
    ...under('.github', 'hooks copilot mcp.json lsp.json'),
    ...under('.vscode', 'settings.json mcp.json tasks.json'),
  ]),
  ...each(EXTENSIONS, [...under('.agents', 'skills plugins'), ...under('.github', 'skills prompts extensions')]),
  ...HOST_FOLDERS,
]

/** Where a name such as `.codex/hooks.json` is for this user. Variables can move a host's folder out of their home. */
export const userPath = (name: string, home: string, env: Environment): string => placeOf(name, home, movedFolders(env))

type MovedFolders = Readonly<Record<string, string | undefined>>

function placeOf(name: string, home: string, moved: MovedFolders): string {
  const [folder = '', ...rest] = name.split('/')
  return path.resolve(home, moved[folder] || folder, ...rest)
}

const movedFolders = (env: Environment): MovedFolders => ({
  '.claude': env.CLAUDE_CONFIG_DIR,
  '.codex': env.CODEX_HOME,
  '.gemini': env.GEMINI_CLI_HOME && `${env.GEMINI_CLI_HOME}/.gemini`,
  '.copilot': env.COPILOT_HOME,
})

/** What an organisation manages. On macOS, /etc is a link. */
const MANAGED = [
  ...['/etc', '/private/etc'].flatMap((etc) =>
    under(etc, 'capchain claude-code codex gemini-cli cursor github-copilot'),
  ),
  ...under('/Library/Application Support', 'ClaudeCode GeminiCli Cursor'),
  'C:/Program Files/ClaudeCode',
]

const STARTUP_FILES =
  '.gitconfig .config/git/config .profile .bashrc .bash_profile .bash_login .zshenv .zprofile .zshrc .zlogin'

/** The packages that the built command loads from outside its own folder. */
const RUNTIME_PACKAGES = '@photostructure sodium-native node-gyp-build libpg-query @guanmingchiu .bin/capchain'

const MOST_LISTS = 32
const lists = new ObservedCache<readonly ProtectedPath[]>(MOST_LISTS)

/**
 * The protected names in the workspace and the user's home, and the fixed places. The first match decides.
 * A path that is a symlink is listed with its target too, as settings are often links into a dotfiles folder.
 * `sideFolder` is where the host keeps this session's record of its sub-agents.
 */
export function protectedPaths(folders: Folders, env: Environment, sideFolder?: string): readonly ProtectedPath[] {
  const { root, home, stateHome, policyFiles = [] } = folders
  const loaded = env.CLAUDE_CODE_SHELL_PREFIX ? loadedByShell(env, home).map(({ file }) => file) : []
  const places: Places = { root, home, stateHome, policyFiles, sideFolder, loaded, moved: movedFolders(env) }
  return lists.get(JSON.stringify(places), () => listPaths(places))
}

/** All that the list depends on, but for the disk. */
interface Places extends Folders {
  readonly policyFiles: readonly string[]
  readonly sideFolder: string | undefined
  /** What a shell loads as it starts. */
  readonly loaded: readonly string[]
  readonly moved: MovedFolders
}

function listPaths({ root, home, stateHome, policyFiles, sideFolder, loaded, moved }: Places): ProtectedPath[] {
  const named = PROTECTED_NAMES.filter((entry) => !entry.path.includes('*')).flatMap((entry) =>
    [path.join(root, entry.path), placeOf(entry.path, home, moved)].map((file) => ({ ...entry, path: file })),
  )
  const own = [
    ...each(KEYS, [stateHome]),
    ...each(POLICY, under(stateHome, 'user user/policy.yaml')),
    ...each(
      POLICY,
      policyFiles.map((name) => path.resolve(root, name)),
    ),
    ...each(SIDE_FILES, sideFolder === undefined ? [] : [sideFolder]),
    ...each(CODE, ownCode()),
    ...each(INSTRUCTIONS, under(root, 'CLAUDE.md CLAUDE.local.md AGENTS.md GEMINI.md .github/copilot-instructions.md')),
    ...gitSettings(root),
    ...each(STARTUP, under(home, STARTUP_FILES)),
    ...each(
      STARTUP,
      loaded.filter((file) => path.isAbsolute(file)).map((file) => path.resolve(file)),
    ),
  ]
  const entries = [...own, ...named]
  // Most are in the folders of hosts that are not installed.
  const present = new Set([...new Set(entries.map((entry) => path.dirname(entry.path)))].filter(disk.exists))
  const targets = entries.flatMap((entry) => {
    const real = present.has(path.dirname(entry.path)) ? placeBehind(entry.path) : undefined
    if (real === undefined) return [entry]
    // A skill that is linked to from the host's folder may be the very project that the agent is to work on.
    const linked = entry.why === EXTENSIONS ? linkTargetsIn(real, entry.except).filter((to) => !isInside(root, to)) : []
    return [entry, ...(real === entry.path ? [] : [{ ...entry, path: real }]), ...each(EXTENSIONS, linked)]
  })
  return [...targets, ...each(SETTINGS, MANAGED)]
}

/** A symlink that leads nowhere yet comes to life when its target is made. */
const placeBehind = (file: string): string | undefined =>
  existingRealPath(file) ?? (isLink(file) ? attempt(() => realPathOf(file).real) : undefined)

/** The repository's settings, and the names that would lead git to others. */
function gitSettings(root: string): ProtectedPath[] {
  const names = isFolder(`${root}/.git`) ? '.git/config .git/config.worktree .git/commondir .git/hooks' : '.git'
  return [
    ...each(STARTUP, under(root, names)),
    // With no sound `.git`, git takes a folder that has this file for a repository. A folder of that name does no harm.
    { path: `${root}/HEAD`, except: ['*'], why: STARTUP },
  ]
}

const HOLDS_LINKS = /^(?:skills|commands|agents|rules|hooks|extensions)$/

/** Where the links in a host's folder lead, and those in the folders that people link single items into. */
function linkTargetsIn(folder: string, except: readonly string[] = []): string[] {
  return entriesIn(folder).flatMap((entry) => {
    if (except.some((name) => isInside(name, entry.name))) return []
    const file = path.join(folder, entry.name)
    if (entry.isSymbolicLink()) return existingRealPath(file) ?? []
    return entry.isDirectory() && HOLDS_LINKS.test(entry.name) ? linkTargetsIn(file) : []
  })
}

/** In a checkout, only what runs is protected, so that agents can work on capchain's sources. */
function ownCode(): string[] {
  const here = import.meta.filename
  const home = /^(.*)[\\/](?:dist|packages)[\\/]/s.exec(here)?.[1] ?? path.dirname(here)
  const modules = /^(.*?[\\/]node_modules)[\\/]/s.exec(home)?.[1]
  const code = modules ? [home, ...under(modules, RUNTIME_PACKAGES)] : under(home, 'dist package.json node_modules')
  return [process.execPath, ...code]
}
