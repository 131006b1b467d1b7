/** The top-level agent, and the hosts' own types of sub-agent. */
export const ROLES = `\
include: [read-only-commands, test-commands]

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

roles:
  # The top-level agent. The host's own permission prompts still apply.
  main:
    match: [] # no type of sub-agent gets this role
    delegates: ["*"]
    claims: [scope:read, scope:write, scope:execute, scope:admin]
    allow:
      - read,write file:/**
      - execute cmd:*
      - *variables
      # For its own builds. It may run any program anyway.
      - write env:PATH
      - write env:NODE_OPTIONS
      - write env:JAVA_TOOL_OPTIONS
      - write env:RUBYOPT
      - write env:*LD_*LIBRARY_PATH
      - write env:XDG_CACHE_HOME
      - write env:npm_config_*
      - write env:NPM_CONFIG_*
      - read,write url:*
      - read,write,admin table:*
      - execute tool:*
      - read mcp:*

  # Reads and searches the workspace. It is the role of any type that no other role matches, and the base of the rest.
  readonly:
    match: ["*"]
    allow: [read file:**,
      execute cmd:capchain, # to ask why a call was refused; what changes anything is protected
      # Where the host keeps skills and long output.
      read file:~/.claude/skills/**, read file:~/.claude/plugins/**, read file:~/.claude/projects/**/tool-results/**,
      read file:/tmp/claude*/**/tasks/*.output]
    # Another coding agent, or one in the cloud, would run outside this hierarchy.
    deny: [execute cmd:claude, execute cmd:claude-code, execute cmd:codex, execute cmd:gemini, execute cmd:gemini-cli,
      execute cmd:cursor-agent, execute cmd:copilot, execute cmd:opencode, execute cmd:aider,
      execute tool:RemoteAgent, execute tool:RemoteTrigger]

  coder:
    match: [coder]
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
    match: [tester]
    extends: readonly
    claims: [capability:file_read]
    allow: [*scratch]

  reviewer:
    match: [reviewer]
    extends: readonly
    claims: [capability:file_read]
    allow: [execute cmd:gh pr comment, execute cmd:gh pr review, execute cmd:gh pr view, execute cmd:gh pr diff,
      execute cmd:gh pr checks, execute cmd:gh pr list]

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

  statusline-setup: # only the main agent can ask you to change the host's folder
    match: [statusline-setup]
    extends: readonly
    allow: [read file:~/.*rc, read file:~/.*profile, read file:~/.claude/settings.json]
`
