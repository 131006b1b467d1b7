// The hook as `hook install` leaves it, run as Claude Code runs it, and the resident behind it.
import assert from 'node:assert/strict'
import { execFileSync, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import net from 'node:net'
import path from 'node:path'
import { text } from 'node:stream/consumers'
import { readAddress } from '../../../dist/lib/hosts/hook/resident/address.js'
import { createWorkspace, succeeded } from './workspace.mjs'

/** The resident leaves when the workspace is removed, as the process ends. */
export function installedWorkspace() {
  const workspace = createWorkspace()
  const { root, run, event } = workspace
  execFileSync('git', ['init', '-q'], { cwd: root, env: workspace.env })
  succeeded(run(['hook', 'install', '--auto-deny']))
  const settings = JSON.parse(fs.readFileSync(path.join(root, '.claude/settings.local.json'), 'utf8'))
  const line = settings.hooks.PreToolUse[0].hooks[0].command
  const env = { ...workspace.env, ...settings.env, CLAUDE_PROJECT_DIR: root, SHELL: '/bin/bash', PWD: root }
  const send = (fields) =>
    spawnSync('/bin/sh', ['-c', line], { cwd: root, env, input: event(fields), encoding: 'utf8' })
  return { ...workspace, env, line, send }
}

/** Speaks the client's protocol from this process, for more calls than processes could make in good time. */
export function residentOf({ root, env, event }) {
  const parent = path.join(env.CAPCHAIN_HOME, 'resident')
  const folder = path.join(parent, fs.readdirSync(parent)[0])
  const { pid, socket: name, password } = readAddress(folder)
  // A socket's path may be only about 100 bytes long.
  process.chdir(folder)
  let calls = 0
  async function allows(fields) {
    const id = `${Math.floor(Date.now() / 1000)}-${++calls}`
    const header = Buffer.from([id, root, 2, '--workspace', root, ...Object.entries(env).flat()].join('\0'))
    const length = Buffer.alloc(4)
    length.writeUInt32BE(header.length)
    const socket = net.connect(name)
    await once(socket, 'connect')
    socket.write(Buffer.concat([Buffer.from(password), length, header, Buffer.from(event(fields))]))
    assert.equal((await text(socket)).slice(password.length), '0\0\0\0')
  }
  const megabytes = () => (Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)])) * 1024) / 1e6
  return { allows, megabytes }
}
