// For tests of the installed hook, in a project of project.ts.
import { execFileSync, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { BIN } from './project.js'

export function gitIn({ root, home, env, write }) {
  write(path.join(home, '.gitconfig'), '[user]\nname = Test\nemail = test@example.org\n[init]\ndefaultBranch = main\n')
  return (...args) => execFileSync('git', args, { cwd: root, env, encoding: 'utf8' })
}

/** Another installation of the built package, which a test may move or break. */
export function copyOfBuild({ base }) {
  const [checkout, copy] = [path.resolve(BIN, '../..'), path.join(base, "capchain's copy")]
  for (const name of ['package.json', 'dist/capchain.cjs', 'dist/hook', 'dist/program', 'dist/perl']) {
    fs.cpSync(path.join(checkout, name), path.join(copy, name), { recursive: true })
  }
  fs.symlinkSync(path.join(checkout, 'node_modules'), path.join(copy, 'node_modules'))
  return { copy, bin: path.join(copy, 'dist/capchain.cjs') }
}

/** Puts a `claude` of this version on the PATH, and gives the options for `run`. */
export function withClaude({ base, write, env }, version) {
  fs.chmodSync(write(path.join(base, 'bin/claude'), `#!/bin/sh\necho '${version} (Claude Code)'\n`), 0o755)
  return { extraEnv: { PATH: `${base}/bin${path.delimiter}${env.PATH}` } }
}

/** Runs the installed line of an event as a host would, without the variables of the terminal. */
export function runInstalled({ root, home }, file, event, payload, cwd = root) {
  const [entry] = JSON.parse(fs.readFileSync(path.join(root, file), 'utf8')).hooks[event].slice(-1)
  const { command, bash } = entry.hooks?.[0] ?? entry
  const env = { PATH: '/usr/bin:/bin', HOME: home, CLAUDE_PROJECT_DIR: root }
  const input = JSON.stringify({ hook_event_name: event, cwd: root, ...payload })
  return spawnSync('sh', ['-c', command ?? bash], { cwd, env, input, encoding: 'utf8' })
}
