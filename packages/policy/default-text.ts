import { POLICY_FILE } from './files.js'
import type { PolicyFile } from './policy.js'
import { LATEST_PRESETS } from './presets/index.js'

/** The presets that `DEFAULT_TEXT` includes. */
export const DEFAULT_INCLUDES = ['secrets', 'roles', 'no-publishing', 'swarm', 'mcp-filesystem']

/** The policy of a new workspace. Prettier must leave it as it is, and each example must work once uncommented. */
export const DEFAULT_TEXT = `\
# Who may do what in this project. Commit this file; an edit holds from the next tool call.
# A rule is "<scopes> <resource>". Deny beats allow, and what is not granted is refused.
# After an edit: capchain policy check. To see every rule in force: capchain policy show
version: 1
mode: enforce # "observe" only records what would be refused, for: capchain policy suggest
skip_prompts: false # true lets a granted call skip the host's own permission prompt

presets_version: ${LATEST_PRESETS} # no release changes this version; to move on: capchain policy upgrade
include: # presets, and files of your own such as team.yaml
  - secrets # .env, SSH keys and cloud credentials are denied to every agent
  - roles # main, readonly, explorer, reviewer, tester, coder and general
  - no-publishing # no sub-agent force-pushes, merges a pull request or publishes
  - swarm # claude-flow's roles and tools
  - mcp-filesystem
  # - mcp-github
  # - mcp-postgres

# Denied to every agent.
deny:
  # - read,write file:secrets/**
  # - execute cmd:terraform destroy

# Left out of every deny, the presets' too.
exceptions:
  # - read file:.env.test

# What you write here adds to the included role of the same name.
roles:
  # tester:
  #   allow: [execute cmd:make e2e]
  # docs-writer: # a new role, for sub-agents of this type
  #   extends: readonly
  #   allow: [write file:docs/**]
`

export const DEFAULT_FILE: PolicyFile = { name: POLICY_FILE, text: DEFAULT_TEXT }
