// The revocation service on loopback, in this process or as the built command, and a tree of holders to revoke.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { expect, onTestFinished } from 'vitest'
import { verifyPage } from '../../packages/core/format/revocation-list.js'
import { signRevocation } from '../../packages/core/format/signed-revocation.js'
import { generateKey, issue, toJwks } from '../../packages/core/index.js'
import { startService } from '../../packages/server/service.js'
import { BIN, project } from './project.js'

export const READ = { scope: 'read', resource: 'memory:notes' }
export const eventually = (read, timeout = 30_000) => expect.poll(read, { timeout, interval: 20 })

export async function family() {
  const root = generateKey()
  const allow = ['read,write memory:*']
  const lead = await issue(root, { agent: 'lead', allow })
  const child = (parent, agent, terms) => parent.delegate({ agent, allow, ...terms })
  const [coder, sibling] = [await child(lead, 'coder'), await child(lead, 'sibling')]
  const trust = [{ key: root.publicKey, purpose: 'root' }]
  const trustFile = JSON.stringify(toJwks(trust))
  return { root, lead, coder, sibling, helper: await child(coder, 'helper'), child, trust, trustFile }
}

export function clientOf(url, headers = {}) {
  async function post(path, body) {
    const response = await fetch(url + path, { method: 'POST', headers, body: JSON.stringify(body) })
    return { status: response.status, ...(await response.json()) }
  }
  const submit = (statement) => post('/v1/revocations', { statement })
  const present = (holder, request = READ) => holder.present({ audience: 'tool', request })
  const ask = (presentation, more) => post('/v1/authorize', { presentation, audience: 'tool', request: READ, ...more })
  async function pages(query = '') {
    const text = await (await fetch(`${url}/v1/revocations${query}`, { headers })).text()
    return text.match(/.+/g).map((line) => verifyPage(line, () => true))
  }
  return {
    ...{ url, post, submit, present, ask, pages },
    revoke: async (signer, { token }, claim) => submit(await signRevocation(signer, { token, claim })),
    authorize: async (holder) => (await ask(await present(holder))).code,
    listed: async () => (await pages()).flatMap(({ entries }) => entries.map(({ target }) => target)),
  }
}

export async function service(options = {}, home = project()) {
  const logged = []
  const log = (event, details) => logged.push({ event, ...details })
  const started = await startService(home.workspace, { port: 0, log, ...options })
  let closing
  const close = () => (closing ??= started.close())
  onTestFinished(close)
  const port = Number(new URL(started.url).port)
  return { ...started, ...clientOf(started.url), close, port, home, logged }
}

/** Runs a command that stays running, up to its first line. It is killed when the test ends. */
export async function background({ root, env }, args) {
  const child = spawn(process.execPath, [BIN, ...args, '--json'], { cwd: root, env })
  const exited = once(child, 'exit')
  let stderr = ''
  child.stderr.on('data', (chunk) => (stderr += chunk))
  async function stop(signal = 'SIGTERM') {
    child.kill(signal)
    return (await exited)[0]
  }
  onTestFinished(() => stop('SIGKILL'))
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), exited])
  if (typeof line !== 'string') throw new Error(stderr)
  return { line, stop, stderr: () => stderr }
}

export async function serveCommand(folders, args = [], port = 0) {
  const running = await background(folders, ['serve', '--port', String(port), ...args])
  const { url, publisher, reason } = JSON.parse(running.line)
  if (!url) throw new Error(reason)
  return { ...running, ...clientOf(url), publisher, port: new URL(url).port }
}

/** Revokes new children from several writers until `stop`, which returns the ids that were acknowledged. */
export function writers(clients, { root, lead, child }) {
  const acknowledged = []
  let isStopped = false
  async function write(client) {
    while (!isStopped) {
      const victim = await child(lead, 'victim')
      const answer = await client.revoke(root, victim).catch(() => undefined)
      if (answer?.status === 200) acknowledged.push(victim.id)
      else await new Promise((resolve) => setTimeout(resolve, 10))
    }
  }
  const running = clients.flatMap((client) => [write(client), write(client), write(client)])
  async function stop() {
    isStopped = true
    await Promise.all(running)
    return acknowledged
  }
  onTestFinished(stop)
  return { acknowledged, stop }
}
