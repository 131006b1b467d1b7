// What the sandbox keeps on disk for each agent, all of it under the state folder, which no command can reach.
import fs from 'node:fs'
import path from 'node:path'
import { sha256Hex } from '../../core/bytes.js'
import { attempt } from '../../core/errors.js'
import type { Network } from '../plan/plan.js'

const OWNER_ONLY = { recursive: true, mode: 0o700 } as const

const shortHash = (text: string): string => sha256Hex(text).slice(0, 16)
const namesIn = (folder: string): string[] => attempt(() => fs.readdirSync(folder)) ?? []

export class AgentFolders {
  /** The one folder in there that the agent's commands can write. Its path is short, as sockets are made in it. */
  readonly scratch: string
  readonly #runs: string

  /** `state` is the workspace's folder in `stateHome`. */
  constructor({ stateHome, state }: { stateHome: string; state: string }, agent: string) {
    const name = shortHash(`${state}\0${agent}`)
    this.scratch = path.join(stateHome, 'scratch', name)
    this.#runs = path.join(state, 'sandbox/runs', name)
  }

  /** Nothing is written in there once it exists, since the agent may have put symlinks in the way. */
  makeScratch(cargoHome: string): void {
    fs.mkdirSync(path.dirname(this.scratch), OWNER_ONLY)
    if (fs.mkdirSync(this.scratch, OWNER_ONLY) === undefined) return
    for (const name of ['tmp', 'cache', 'cargo']) fs.mkdirSync(path.join(this.scratch, name), OWNER_ONLY)
    const cargoSettings = path.join(cargoHome, 'config.toml')
    if (fs.existsSync(cargoSettings)) fs.symlinkSync(cargoSettings, path.join(this.scratch, 'cargo/config.toml'))
  }

  /** The folder for the agent's commands with this network. A name is never used again, so an old ticket stays dead. */
  runFolder(network: Network): string {
    const prefix = `${shortHash(JSON.stringify(network))}-`
    const name = namesIn(this.#runs).find((each) => each.startsWith(prefix))
    return path.join(this.#runs, name ?? prefix + crypto.randomUUID())
  }

  /** Its running commands end within a second, and its waiting tickets no longer start. */
  endCommands(): void {
    if (!fs.existsSync(this.#runs)) return
    // At once, and not file by file while a launcher may be adding one.
    const ended = `${this.#runs}.ended-${crypto.randomUUID()}`
    attempt(() => fs.renameSync(this.#runs, ended))
    fs.rmSync(ended, { recursive: true, force: true, maxRetries: 3 })
  }
}

/** Ends the running commands of these agents, detached ones too. */
export function endCommands(location: { stateHome: string; state: string }, agents: readonly string[]): void {
  if (!fs.existsSync(path.join(location.state, 'sandbox/runs'))) return
  for (const agent of new Set(agents)) new AgentFolders(location, agent).endCommands()
}

/** A cache can take longer to remove than a host waits for its hook, so another process does that. */
export function removeScratch(location: { stateHome: string; state: string }, agents: readonly string[]): void {
  const folders = agents.flatMap((agent) => {
    const { scratch } = new AgentFolders(location, agent)
    if (!fs.existsSync(scratch)) return []
    const aside = `${scratch}.ended-${Date.now()}`
    attempt(() => fs.renameSync(scratch, aside))
    return fs.existsSync(aside) ? aside : []
  })
  if (folders.length === 0) return
  const { spawn } = process.getBuiltinModule('node:child_process')
  const options = { env: { PATH: '/usr/bin:/bin' }, stdio: 'ignore', detached: true } as const
  spawn('/bin/sh', ['-c', 'chmod -R u+rwX "$@"; rm -rf "$@"', 'sh', ...folders], options)
    .on('error', () => {})
    .unref()
}

export const makeRunFolder = (folder: string): void => void fs.mkdirSync(folder, OWNER_ONLY)
