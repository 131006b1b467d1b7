/** The roles, shared memory and tools of a claude-flow swarm. */
export const SWARM = `\
include: [roles]

capabilities:
  memory_admin: ["read,write,admin memory:*"]

roles:
  main:
    claims: [scope:read, scope:write, scope:execute, scope:admin, capability:swarm_create, capability:agent_spawn,
      capability:task_orchestrate, capability:memory_admin, capability:security_scan, capability:cve_check,
      capability:neural_train, resource:swarm:*, resource:agents:*, resource:tasks:*, resource:memory:*,
      resource:security:*]

  # The swarm's shared memory, and its tools but for those that run commands or start agents.
  readonly:
    allow: ["read,write memory:own", "read,write memory:default", "read,write memory:coordination",
      "read,write memory:swarm*", "read,write memory:shared*", "read,write memory:hive*", read memory:patterns,
      { rule: execute tool:mcp__claude-flow__*, except: [tool:*__terminal_*, tool:*_spawn, tool:*__config_*] }]

  coordinator:
    match: [coordinator]
    extends: readonly
    delegates: ["*"]
    claims: [scope:read, scope:write, scope:execute, scope:admin, capability:swarm_create, capability:agent_spawn,
      capability:task_orchestrate, capability:memory_admin, resource:swarm:*, resource:agents:*, resource:tasks:*]
    allow: [execute tool:SendMessage, execute tool:TaskStop, execute tool:mcp__claude-flow__*_spawn]

  worker:
    match: [worker]
    extends: readonly
    claims: [scope:read, scope:write, capability:file_write, capability:bash_execute, resource:memory:own,
      resource:tasks:assigned]

  security:
    match: [security-*]
    extends: readonly
    claims: [capability:security_scan, capability:cve_check]

  memory:
    match: [memory-*]
    extends: readonly
    claims: [capability:memory_admin]

# Rights for any agent that meets all of the conditions. Only a grantor states attributes: token mint --attr verified=true
grants:
  - conditions:
      - agent.type == "security-architect"
      - agent.verified == true
    claims: [scope:admin, capability:security_scan, capability:cve_check, resource:security:*]

# A tool needs "execute tool:NAME", or what it "requires" instead, and also its "accesses".
tools:
  swarm_init: { server: claude-flow, requires: [scope:admin, capability:swarm_create] }
  agent_spawn: { server: claude-flow, requires: [scope:execute, capability:agent_spawn] }
  security_scan: { server: claude-flow, requires: [scope:admin, capability:security_scan] }
  neural_train: { server: claude-flow, requires: [scope:write, capability:neural_train] }
  memory_usage:
    server: claude-flow
    requires: [] # its access is enough
    accesses:
      - resource: memory:{namespace=default}
        by: action
        read: [retrieve, get, list, search]
        write: [store, set, update, delete]
  mcp__claude-flow__memory_store: { accesses: ["write memory:{namespace=default}"] }
  mcp__claude-flow__memory_delete: { accesses: ["write memory:{namespace=default}"] }
  mcp__claude-flow__memory_retrieve: { accesses: ["read memory:{namespace=default}"] }
  mcp__claude-flow__memory_search: { accesses: ["read memory:{namespace?}"] }
  mcp__claude-flow__memory_list: { accesses: ["read memory:{namespace?}"] }
`
