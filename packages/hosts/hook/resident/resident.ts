// The process that answers installed hooks, so that a tool call starts no Node. The first hook starts it, in its folder.
import fs from 'node:fs'
import net from 'node:net'
import { refusalOf } from '../../../core/decision.js'
import { attempt } from '../../../core/errors.js'
import { builtFile } from '../../../guard/doors.js'
import { fingerprintOf } from '../../../guard/operator.js'
import { type Reply, refuse } from '../../common/reply.js'
import { DEADLINE_MS, overdueReply } from '../deadline.js'
import { readInput } from '../input.js'
import { isPublished, newAddress, publishAddress, removeLeftovers, withdrawAddress } from './address.js'
import { encodeReply, greet, readHeader } from './channel.js'
import type { Invocation } from './hook-thread.js'
import { Pool } from './pool.js'

const IDLE_MS = 15 * 60_000
const CHECK_EVERY_MS = 500
const MAINTAIN_EVERY_MS = 60_000
/** For a connection that does not get as far as its call, and for closing the stores. */
const PATIENCE_MS = 5000

/** A running program can be replaced but not written to, and its time of change moves with each new link to it. */
const versionOnDisk = (): string =>
  `${fs.statSync(process.execPath).ino} ${fingerprintOf([builtFile('capchain.cjs')]).text}`

class Resident {
  readonly #folder = process.cwd()
  readonly #address = newAddress()
  readonly #version = versionOnDisk()
  readonly #pool = new Pool(() => this.#leave())
  readonly #server = net.createServer({ allowHalfOpen: true }, (socket) => this.#accept(socket))
  readonly #calls = new Set<Promise<unknown>>()
  #lastCall = performance.now()
  #isLeaving = false

  start(): void {
    // By a relative name, as a socket's path may be only about 100 bytes long.
    this.#server.listen(this.#address.socket, () => {
      publishAddress(this.#folder, this.#address)
      removeLeftovers(this.#folder, this.#address)
      setInterval(() => this.#check(), CHECK_EVERY_MS)
      setInterval(() => this.#isLeaving || this.#pool.run('maintain'), MAINTAIN_EVERY_MS)
    })
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => this.#leave())
  }

  /** A connection that ends with no reply sends its client to the one-shot hook. */
  async #accept(socket: net.Socket): Promise<void> {
    const timer = setTimeout(() => socket.destroy(), PATIENCE_MS)
    socket.on('error', () => {})
    const header = await greet(socket, this.#address)
      .then(() => readHeader(socket))
      .catch(() => undefined)
    clearTimeout(timer)
    if (!header || this.#isLeaving) return void socket.destroy()
    this.#lastCall = performance.now()
    const call = this.#answer(socket, header).then((reply) => send(socket, reply))
    this.#calls.add(call)
    await call
    this.#calls.delete(call)
  }

  #answer(socket: net.Socket, header: Omit<Invocation, 'input'>): Promise<Reply | undefined> {
    return new Promise((resolve) => {
      let isDeciding = false
      const timer = setTimeout(() => {
        resolve(overdueReply())
        // A thread cannot always be stopped, but a process can.
        if (isDeciding) void this.#leave()
      }, DEADLINE_MS)
      const decide = async (input: string): Promise<Reply | undefined> => {
        isDeciding = true
        return (await this.#pool.run({ ...header, input }))?.reply
      }
      readInput(socket)
        .then(decide, (error) => refuse(refusalOf(error)))
        .then(resolve)
        .finally(() => clearTimeout(timer))
    })
  }

  #check(): void {
    const { roots } = this.#pool
    const isNeeded =
      performance.now() - this.#lastCall < IDLE_MS &&
      isPublished(this.#folder, this.#address) &&
      (roots.length === 0 || roots.some((root) => fs.existsSync(root))) &&
      attempt(versionOnDisk) === this.#version
    if (isNeeded) this.#pool.closeUnusedSpares()
    else void this.#leave()
  }

  async #leave(): Promise<void> {
    if (this.#isLeaving) return
    this.#isLeaving = true
    withdrawAddress(this.#folder, this.#address)
    this.#server.close()
    await Promise.all(this.#calls)
    // `process.exit` would wait for a thread that is stuck in the kernel.
    const end = (): unknown => process.kill(process.pid, 'SIGKILL')
    setTimeout(end, PATIENCE_MS)
    await this.#pool.close().finally(end)
  }
}

function send(socket: net.Socket, reply: Reply | undefined): Promise<unknown> {
  return new Promise((resolve) => {
    socket.write(reply ? encodeReply(reply) : '', () => resolve(socket.destroy()))
  })
}

new Resident().start()
