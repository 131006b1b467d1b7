// The places that every sandbox shows or hides, whatever the token says.
import path from 'node:path'
import { userPath } from '../../accesses/files/protected-files.js'
import { existingRealPath, isInside } from '../../accesses/files/real-path.js'
import type { Environment } from '../../accesses/need.js'

const words = (text: string): string[] => text.trim().split(/\s+/)

const SYSTEM = words(`/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /nix /snap /sys /home/linuxbrew /var/lib/dpkg
  /System /Library /Applications /private/etc /private/var/db /private/var/select`)

/** In the home folder. */
const TOOLCHAINS = words(`.gitconfig .config/git .nvm .volta .fnm .bun/bin .deno/bin .asdf .pyenv .rbenv .rustup .sdkman
  .cargo/bin .cargo/registry .cargo/git .cargo/config.toml .m2/repository go/bin go/pkg .local/bin .local/lib
  .local/share/uv .local/share/mise .local/share/pnpm .local/share/fnm .local/share/claude .cache/ms-playwright`)

/** Each names a folder of programs. */
const TOOLCHAIN_VARIABLES = words('RUSTUP_HOME PYENV_ROOT NVM_DIR GOROOT JAVA_HOME VIRTUAL_ENV CONDA_PREFIX')

/** Each names a file that programs need in order to check a server's certificate. */
const CERTIFICATE_VARIABLES = words('SSL_CERT_FILE NODE_EXTRA_CA_CERTS')

const absoluteIn = (env: Environment, names: readonly string[]): string[] =>
  names.flatMap((name) => env[name]?.split(':') ?? []).filter((file) => path.isAbsolute(file))

/** What programs need in order to start. A variable that would show the whole home folder or project is passed over. */
export function systemPaths(home: string, root: string, env: Environment): string[] {
  const named = absoluteIn(env, ['PATH', ...TOOLCHAIN_VARIABLES, ...CERTIFICATE_VARIABLES]).map((file) =>
    path.resolve(file),
  )
  // What is in `bin` loads what is in `lib`, and a shim starts one of the `versions`.
  const beside = named
    .filter((folder) => /\/(?:bin|shims)$/.test(folder))
    .flatMap((folder) => words('lib libexec versions').map((name) => path.join(folder, '..', name)))
  return [
    ...SYSTEM,
    ...TOOLCHAINS.map((name) => path.join(home, name)),
    ...[...named, ...beside].filter((file) => !isInside(home, file) && !isInside(root, file) && !isInside(file, root)),
    path.resolve(process.execPath),
  ]
}

/** Whoever connects to these, or to what is in them, can have a command run outside the sandbox. */
const SOCKETS = words(`/run /var/snap/lxd/common /var/lib/lxd /var/lib/incus /nix/var/nix/daemon-socket /mnt/wslg
  /mnt/wsl/docker-desktop /private/var/run/docker.sock`)
const SOCKETS_IN_HOME = words(`.docker/run .docker/desktop .colima .lima .orbstack .rd .screen .1password .ssh/agent
  .local/share/containers/podman/machine .local/share/wezterm .emacs.d/server .claude/ide`)
const SOCKETS_IN_TEMPORARY = words(`tmux-* ssh-* .X11-unix .ICE-unix dbus-* cc-socks* vscode-* nvim* emacs* zellij-*
  screens uscreens kitty* podman-run-* claude-mcp-browser-bridge-*`)
const SOCKET_VARIABLES =
  words(`XDG_RUNTIME_DIR SSH_AUTH_SOCK DOCKER_HOST CONTAINER_HOST DBUS_SESSION_BUS_ADDRESS TMUX NVIM
  KITTY_LISTEN_ON WEZTERM_UNIX_SOCKET VSCODE_IPC_HOOK_CLI VSCODE_GIT_IPC_HANDLE CLAUDE_CODE_MESSAGING_SOCKET`)

/** In `/run`, but needed and harmless. */
const SHOWN_IN_RUN = words('/run/media /run/current-system /run/opengl-driver /run/postgresql /run/mysqld')

const HOST_CREDENTIALS = words('.claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json')

/** A command does not inherit these. */
export const WITHHELD_VARIABLES: readonly string[] = [
  ...SOCKET_VARIABLES,
  ...words(`ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_MESSAGING_TOKEN
    AWS_BEARER_TOKEN_BEDROCK CAPCHAIN_CREDENTIAL`),
]

export interface OutOfReach {
  readonly paths: readonly string[]
  /** Names with wildcards, which count in each of the `temporary` folders. */
  readonly names: readonly string[]
  readonly temporary: readonly string[]
  readonly except: readonly string[]
}

/** Sockets that run commands, and the hosts' own credentials. */
export function outOfReach(home: string, env: Environment): OutOfReach {
  const named = SOCKET_VARIABLES.flatMap(
    (name) => /(?:^|unix:(?:\/\/|path=)?)(\/[^,;]+)/.exec(env[name] ?? '')?.[1] ?? [],
  )
  const temporary = new Set(['/tmp', ...absoluteIn(env, ['TMPDIR', 'CLAUDE_CODE_TMPDIR'])])
  return {
    paths: [
      ...SOCKETS,
      ...named,
      ...HOST_CREDENTIALS.map((name) => userPath(name, home, env)),
      ...[...SOCKETS_IN_HOME, ...HOST_CREDENTIALS].map((name) => path.join(home, name)),
    ],
    names: SOCKETS_IN_TEMPORARY,
    temporary: [...temporary],
    except: [...SHOWN_IN_RUN, existingRealPath('/etc/resolv.conf') ?? '/etc/resolv.conf'],
  }
}
