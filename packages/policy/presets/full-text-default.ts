/** The whole policy that `init` wrote before there were presets. `policy upgrade` tells a user's edits by it. */
export const FULL_TEXT_DEFAULT = `# Who may do what in this project. Commit this file; an edit holds from the next tool call.
# A rule is "<scopes> <resource>". Deny beats allow, and what is not granted is refused.
# After an edit, run: capchain policy check
version: 1
main: main # the role of the top-level agent
mode: enforce # "observe" only records what would be refused, for: capchain policy suggest
skip_prompts: false # true lets a granted call skip the host's own permission prompt

# Secrets, denied to every agent.
deny:
  - read,write file:/**/.env
  - rule: read,write file:/**/.env.*
    except: [file:/**/.env*.example, file:/**/.env*.sample, file:/**/.env*.template, file:/**/.env.dist,
      file:/**/.env.defaults, file:/**/.env.schema]
  - rule: read file:~/.ssh/**
    except: [file:~/.ssh, file:~/.ssh/*.pub, file:~/.ssh/known_hosts, file:~/.ssh/config]
  - write file:~/.ssh/**
  - read,write file:/**/id_rsa
  - read,write file:/**/id_ecdsa
  - read,write file:/**/id_ed25519
  - read,write file:~/.aws/**
  - read,write file:~/.azure/**
  - read,write file:~/.config/gcloud/**
  - read,write file:~/.kube/config
  - read,write file:~/.docker/config.json
  - read,write file:~/.gnupg/**
  - read,write file:~/.netrc
  - read,write file:~/.git-credentials
  - read,write file:~/.config/gh/hosts.yml
  - read,write file:~/.npmrc
  - read,write file:~/.pypirc
  - read,write file:~/.claude/.credentials.json
  - read,write file:~/.codex/auth.json
  - read,write file:~/.gemini/oauth_creds.json
  - read file:/proc/**/environ

# The rules that a capability brings. Revoking the capability takes them away.
capabilities:
  file_read: [read file:**]
  file_write: [write file:**]
  bash_execute:
    - execute cmd:*
    - execute tool:TaskStop # for its own background commands
    - execute tool:KillShell
    - &scratch
      rule: read,write file:/tmp/**
      except: [file:**, file:~/**]
    - rule: read,write file:/var/folders/** # macOS
      except: [file:**, file:~/**]
    - read,write url:*://localhost:*
    - read,write url:*://127.0.0.1:*
    - &variables
      rule: write env:* # but none that changes which code a command runs, or where it connects
      except: [env:PATH, env:LD_*, env:DYLD_*, env:BASH*, env:ENV, env:SHELLOPTS, env:PS4, env:PROMPT_COMMAND,
        env:IFS, env:CDPATH, env:GLOBIGNORE, env:ZDOTDIR, env:HOME, env:XDG_*, env:NODE_OPTIONS, env:PYTHONSTARTUP,
        env:PERL5OPT, env:RUBYOPT, env:JAVA_TOOL_OPTIONS, env:GIT_CONFIG*, env:GIT_DIR, env:GIT_WORK_TREE,
        env:GIT_EXEC_PATH, env:GIT_TEMPLATE_DIR, env:RIPGREP_CONFIG_PATH, env:GREP_OPTIONS, env:TAR_OPTIONS,
        env:CURL_HOME, env:WGETRC, env:LESSOPEN, env:LESSCLOSE, env:*_PROXY, env:*_proxy, env:npm_config_*,
        env:NPM_CONFIG_*, env:CAPCHAIN_*, env:CLAUDE_*]
  memory_admin: ["read,write,admin memory:*"]

# An agent's type picks its role: an exact name first, then the most specific pattern.
roles:
  # The top-level agent. The host's own permission prompts still apply.
  main:
    match: [] # no type of sub-agent gets this role
    delegates: ["*"]
    claims: [scope:read, scope:write, scope:execute, scope:admin, capability:swarm_create, capability:agent_spawn,
      capability:task_orchestrate, capability:memory_admin, capability:security_scan, capability:cve_check,
      capability:neural_train, resource:swarm:*, resource:agents:*, resource:tasks:*, resource:memory:*,
      resource:security:*]
    allow:
      - read,write file:/**
      - execute cmd:*
      - *variables
      - read,write url:*
      - read,write,admin table:*
      - execute tool:*
      - read mcp:*

  # Reads and searches the workspace. It is the role of any type that no other role matches, and the base of the rest.
  readonly:
    match: ["*"]
    allow: [read file:**,
      # Where the host keeps skills and long output.
      read file:~/.claude/skills/**, read file:~/.claude/plugins/**, read file:~/.claude/projects/**/tool-results/**,
      read file:/tmp/claude*/**/tasks/*.output,
      # What these write or run through a flag, as in "sed -i" or "find -exec", needs a rule of its own.
      execute cmd:cd, execute cmd:pwd, execute cmd:echo, execute cmd:printf, execute cmd:ls, execute cmd:cat,
      execute cmd:head, execute cmd:tail, execute cmd:wc, execute cmd:grep, execute cmd:egrep, execute cmd:rg,
      execute cmd:find, execute cmd:sed, execute cmd:awk, execute cmd:sort, execute cmd:uniq, execute cmd:cut,
      execute cmd:tr, execute cmd:nl, execute cmd:jq, execute cmd:diff, execute cmd:cmp, execute cmd:comm,
      execute cmd:tree, execute cmd:stat, execute cmd:file, execute cmd:du, execute cmd:which, execute cmd:basename,
      execute cmd:dirname, execute cmd:realpath, execute cmd:date, execute cmd:sleep, execute cmd:seq,
      execute cmd:column, execute cmd:git status, execute cmd:git diff, execute cmd:git log, execute cmd:git show,
      execute cmd:git blame, execute cmd:git grep, execute cmd:git ls-files, execute cmd:git rev-parse,
      execute cmd:git rev-list, execute cmd:git merge-base, execute cmd:git describe, execute cmd:git shortlog,
      execute cmd:git branch --show-current, execute cmd:git branch --list, execute cmd:git branch -a,
      write env:CI, write env:TZ, write env:LANG, write env:LC_*, write env:NO_COLOR, write env:FORCE_COLOR,
      write env:TERM, write env:COLUMNS, write env:PAGER, write env:GIT_PAGER,
      # A claude-flow swarm: its shared memory, and its tools but for those that run commands or start agents.
      "read,write memory:own", "read,write memory:default", "read,write memory:coordination",
      "read,write memory:swarm*", "read,write memory:shared*", "read,write memory:hive*", read memory:patterns,
      { rule: execute tool:mcp__claude-flow__*, except: [tool:*__terminal_*, tool:*_spawn, tool:*__config_*] }]
    # Another coding agent, or one in the cloud, would run outside this hierarchy.
    deny: [execute cmd:claude, execute cmd:claude-code, execute cmd:codex, execute cmd:gemini, execute cmd:gemini-cli,
      execute cmd:cursor-agent, execute cmd:copilot, execute cmd:opencode, execute cmd:aider,
      execute tool:RemoteAgent, execute tool:RemoteTrigger]

  coordinator:
    extends: readonly
    delegates: ["*"]
    claims: [scope:read, scope:write, scope:execute, scope:admin, capability:swarm_create, capability:agent_spawn,
      capability:task_orchestrate, capability:memory_admin, resource:swarm:*, resource:agents:*, resource:tasks:*]
    allow: [execute tool:SendMessage, execute tool:TaskStop, execute tool:mcp__claude-flow__*_spawn]

  worker:
    extends: readonly
    claims: [scope:read, scope:write, capability:file_write, capability:bash_execute, resource:memory:own,
      resource:tasks:assigned]

  coder:
    extends: readonly
    delegates: [coder, tester, reviewer, explorer]
    claims: [capability:file_write, capability:bash_execute]
    allow:
      - read file:/**
      - read url:https://*
      - read,write memory:*
      - execute agents:general-purpose # not a delegate, so it is cut to the coder's own rights
      - execute agents:fork

  tester:
    extends: readonly
    claims: [capability:file_read]
    allow: [execute cmd:npm test, execute cmd:npm run test*, execute cmd:pnpm test*, execute cmd:pnpm run test*,
      execute cmd:yarn test*, execute cmd:yarn run test*, execute cmd:bun test, execute cmd:bun run test*,
      execute cmd:deno test, execute cmd:node --test, execute cmd:vitest, execute cmd:npx vitest, execute cmd:jest,
      execute cmd:npx jest, execute cmd:npx mocha, execute cmd:npx playwright test, execute cmd:pytest,
      execute cmd:python -m pytest, execute cmd:python3 -m pytest, execute cmd:python -m unittest,
      execute cmd:python3 -m unittest, execute cmd:uv run pytest, execute cmd:poetry run pytest, execute cmd:tox,
      execute cmd:go test, execute cmd:cargo test, execute cmd:cargo nextest, execute cmd:mvn test,
      execute cmd:./mvnw test, execute cmd:gradle test, execute cmd:./gradlew test, execute cmd:dotnet test,
      execute cmd:rspec, execute cmd:bundle exec rspec, execute cmd:phpunit, execute cmd:mix test,
      execute cmd:swift test, execute cmd:ctest, execute cmd:make test, execute cmd:make check,
      write env:NODE_ENV, write env:DEBUG, write env:RUST_BACKTRACE, *scratch]

  reviewer:
    extends: readonly
    claims: [capability:file_read]
    allow: [execute cmd:gh pr comment, execute cmd:gh pr review, execute cmd:gh pr view, execute cmd:gh pr diff,
      execute cmd:gh pr checks, execute cmd:gh pr list]

  security:
    match: [security-*]
    extends: readonly
    claims: [capability:security_scan, capability:cve_check]

  memory:
    match: [memory-*]
    extends: readonly
    claims: [capability:memory_admin]

  # Claude Code's own types.
  general:
    match: [general-purpose, fork, claude, workflow*, teammate]
    extends: coder
    delegates: [general, readonly]
    allow:
      - read url:*
      - read mcp:*
      - write file:~/.claude/plans/**
      - write file:~/.claude/projects/*/memory/**
      - rule: execute tool:*
        except: [tool:Cron*, tool:Remote*, tool:Workflow] # these start work that is not below the agent

  explorer:
    match: [Explore, Plan, claude-code-guide]
    extends: readonly
    allow: [read file:/**, read url:*, execute tool:WebSearch, write file:~/.claude/plans/**]

  statusline-setup: # it prepares the script; only the main agent can ask you to change the settings
    extends: readonly
    allow: [read file:~/.*rc, read file:~/.*profile, read file:~/.claude/settings.json, write file:~/.claude/statusline*]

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

  # The reference MCP filesystem server, under any name.
  read_file: &reads { accesses: ["read file:{path?}"] }
  read_text_file: *reads
  read_media_file: *reads
  get_file_info: *reads
  list_directory: *reads
  list_directory_with_sizes: *reads
  directory_tree: { accesses: ["read file:{path?}/**"], globs: { exclude: excludePatterns } }
  search_files: { accesses: ["read file:{path?}/**"], globs: { include: pattern, exclude: excludePatterns } }
  read_multiple_files: { accesses: ["read file:{paths?}"] }
  write_file: { accesses: ["write file:{path?}"] }
  edit_file: { accesses: ["read,write file:{path?}"] }
  create_directory: { accesses: ["write file:{path?}"] }
  move_file: { accesses: ["read,write file:{source?}/**", "write file:{destination?}/**"] }
`
