import { MCP_FILESYSTEM } from './mcp-filesystem.js'
import { MCP_GITHUB } from './mcp-github.js'
import { MCP_POSTGRES } from './mcp-postgres.js'
import { NO_PUBLISHING } from './no-publishing.js'
import { READ_ONLY_COMMANDS } from './read-only-commands.js'
import { ROLES } from './roles.js'
import { SECRETS } from './secrets.js'
import { SWARM } from './swarm.js'
import { TEST_COMMANDS } from './test-commands.js'

/** The text of each preset, by the name that `include` takes. */
export type Presets = ReadonlyMap<string, string>

/**
 * Every version of the presets, from 1 up. A policy names one, so a release changes nobody's rights. A version that
 * has been released is never edited: add the next, and `policy upgrade` shows people the difference.
 */
export const PRESET_VERSIONS: readonly Presets[] = [
  new Map([
    ['secrets', SECRETS],
    ['roles', ROLES],
    ['read-only-commands', READ_ONLY_COMMANDS],
    ['test-commands', TEST_COMMANDS],
    ['no-publishing', NO_PUBLISHING],
    ['swarm', SWARM],
    ['mcp-filesystem', MCP_FILESYSTEM],
    ['mcp-github', MCP_GITHUB],
    ['mcp-postgres', MCP_POSTGRES],
  ]),
]

export const LATEST_PRESETS = PRESET_VERSIONS.length
