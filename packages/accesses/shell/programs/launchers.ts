// Programs that set something up and then start a command. They are too many, and change too often, to list their
// options. So the command is taken to start at any word where it could. Their own grant covers it, but a deny holds.
import { type Call, countsAs, otherProgram, type Program } from '../model/call.js'
import { hasHole } from '../model/holes.js'
import { checkCapchainAmong } from './capchain.js'
import { runWithVariables } from './wrappers.js'

/** A launcher's own words are few. */
const MOST_STARTS = 24

function denyEachStart(call: Call, words: readonly string[], rest: readonly string[] = []): void {
  for (const [at, word] of words.slice(0, MOST_STARTS).entries())
    if (!word.startsWith('-') && !hasHole(word)) countsAs(call, [...words.slice(at), ...rest])
}

/** The commands in words that may be shell code, found by no more than spaces and operators. */
function denyQuoted(call: Call, words: readonly string[]): void {
  for (const word of words.filter((each) => /\s/.test(each))) {
    const commands = word.replace(/^--[\w-]+=|["']/g, '').split(/[;&|()`\n]+/)
    for (const command of commands.slice(0, MOST_STARTS)) denyEachStart(call, command.trim().split(/\s+/))
  }
}

/** Runs what stands after `--`, and what starts with the first word that names a program which we know. */
function runHere(call: Call, words: readonly string[]): void {
  const dashes = words.concat('--').indexOf('--')
  const known = words
    .slice(0, dashes)
    .concat('')
    .findIndex((word) => word === '' || call.knows(word))
  // `nixpkgs#git` is git.
  denyEachStart(
    call,
    words.slice(0, dashes).map((word) => word.replace(/^[\w:/.-]*#/, '')),
    words.slice(dashes + 1),
  )
  for (const word of words.slice(0, known)) if (/\s/.test(word)) call.script(word.replace(/^--[\w-]+=/, ''))
  for (const command of [known < dashes ? words.slice(known) : [], words.slice(dashes + 1)]) {
    if (/\s/.test(command[0] ?? '')) call.script(command.join(' '))
    else if (command.length > 0) runWithVariables(call, command, new Map(), true)
  }
}

function runElsewhere(call: Call, words: readonly string[]): void {
  denyEachStart(call, words)
  denyQuoted(call, words)
}

/** With `verbs`, only those subcommands start anything. */
const launcher =
  (start: typeof runHere, verbs?: RegExp): Program =>
  (call) => {
    const at = verbs ? call.args.findIndex((word) => verbs.test(word)) : -1
    if (!verbs || at >= 0) start(call, call.args.slice(at + 1))
    checkCapchainAmong(call)
    return otherProgram(call)
  }

export const LAUNCHERS: Record<string, Program> = {
  'mise rtx': launcher(runHere, /^(?:exec|x)$/),
  'asdf direnv rbenv pyenv nodenv goenv jenv nvm fnm opam stack cabal composer aws-vault chamber berglas': launcher(
    runHere,
    /^exec$/,
  ),
  'rustup pixi devbox rye mamba micromamba op doppler infisical dotenvx railway teller': launcher(runHere, /^run$/),
  'nix devenv guix': launcher(runHere, /^(?:develop|shell|run)$/),
  rvm: launcher(runHere, /^(?:do|exec)$/),
  sops: launcher(runHere, /^exec-(?:env|file)$/),
  perf: launcher(runHere, /^(?:stat|record|trace)$/),
  'nix-shell pkgx envchain envdir env-cmd with-contenv xcrun arch sandbox-exec firejail bwrap proot fakeroot faketime':
    launcher(runHere),
  'systemd-run systemd-inhibit setpriv prlimit numactl cpulimit setarch pkexec run0 gosu su-exec chpst sg tini dumb-init':
    launcher(runHere),
  'proxychains proxychains4 torsocks tsocks sshpass ssh-agent dbus-run-session dbus-launch rlwrap daemonize catchsegv':
    launcher(runHere),
  'valgrind gdb lldb hyperfine entr watchexec nodemon concurrently retry ifne c8 nyc': launcher(runHere),
  'docker podman nerdctl docker-compose kubectl oc lxc distrobox toolbox': launcher(
    runElsewhere,
    /^(?:run|exec|enter)$/,
  ),
  'ssh wsl': launcher(runElsewhere),
}

/** A program that we do not know may be a launcher too, if it is given a command in one of the usual ways. */
export function denyLaunched(call: Call): void {
  const at = call.args.findIndex((word) => word === '--' || word === 'exec')
  // After `test`, such words pick tests.
  if (at < 0 || call.args.slice(0, at).includes('test')) return
  const dashes = call.args.indexOf('--')
  const [first = '-', ...rest] = call.args.slice(Math.max(at, dashes) + 1)
  if (!first.startsWith('-') && !hasHole(first)) countsAs(call, [first, ...rest])
  if (call.knows(first)) denyQuoted(call, rest)
}
