// Hooks as they are installed, for a project of project.ts. A resident leaves when the project's folders are removed.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { text } from 'node:stream/consumers'
import { onTestFinished, vi } from 'vitest'
import { readAddress } from '../../packages/hosts/hook/resident/address.js'
import { BIN, codeOf } from './project.js'

/** With this variable no new Node process can start, so only a resident can answer. */
export const NO_NODE = { env: { NODE_OPTIONS: '--no-such-option' } }

export function isAlive(pid) {
  try {
    process.kill(pid, 0)
    // With no init process to collect it, as in a container, one that has ended stays listed.
    return !fs.existsSync('/proc') || !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'))
  } catch {
    return false
  }
}

export async function withResident({ root, home, stateHome, payload, run }, { bin = BIN, launcher = 1 } = {}) {
  await run(['hook', 'mend'], { bin })
  const parent = path.join(stateHome, 'resident')
  const residents = () =>
    (fs.existsSync(parent) ? fs.readdirSync(parent) : [])
      .map((name) => ({ folder: path.join(parent, name), ...readAddress(path.join(parent, name)) }))
      .filter(({ pid }) => pid && isAlive(pid))
  onTestFinished(() => {
    for (const { pid } of residents()) process.kill(pid, 'SIGKILL')
  })

  /** `event` is the fields of a tool call, or the whole input as text. */
  async function ask(event, { env, cwd = root, args = ['--workspace', root, '--auto-deny'], keepOpen = false } = {}) {
    const file = path.join(stateHome, `launchers/capchain-${launcher}`)
    const child = spawn('/bin/sh', [file, ...args], { cwd, env: { PATH: process.env.PATH, HOME: home, ...env } })
    const input = typeof event === 'string' ? event : JSON.stringify(payload(event))
    child.stdin.on('error', () => {})[keepOpen ? 'write' : 'end'](input)
    const [[status], stdout, stderr] = await Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)])
    return { status, stdout, stderr, code: codeOf({ status, stdout, stderr }) }
  }

  /** With an event that needs no decision, it opens the workspace too. */
  async function start() {
    if (residents().length === 0) await ask({ tool_name: 'SubagentHandback' })
    await vi.waitUntil(() => residents().length > 0, { timeout: 20_000 })
  }

  return { ask, start, residents, resident: () => residents()[0] }
}
