// A resident's address: a file in an owner-only folder under CAPCHAIN_HOME, where no agent may read or write.
import { randomBytes } from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'
import { attempt } from '../../../core/errors.js'

const VERSION = '1'
export const SECRET_LENGTH = 32

/** The secrets last only as long as one resident. */
export interface Address {
  readonly pid: number
  /** The socket's name in the same folder. */
  readonly socket: string
  /** What a client says first. Some sandboxes hide a folder's files, and yet let a program connect to its sockets. */
  readonly password: string
  /** What the resident says in return. Until then the client tells it nothing. */
  readonly proof: string
}

export function newAddress(): Address {
  const random = (): string => randomBytes(SECRET_LENGTH / 2).toString('hex')
  return { pid: process.pid, socket: `${random()}.socket`, password: random(), proof: random() }
}

export function readAddress(folder: string): Address | undefined {
  const text = attempt(() => fs.readFileSync(path.join(folder, 'address'), 'utf8')) ?? ''
  const [version, pid, socket, password, proof] = text.trim().split(' ')
  return version === VERSION && socket && password && proof ? { pid: Number(pid), socket, password, proof } : undefined
}

export function publishAddress(folder: string, { pid, socket, password, proof }: Address): void {
  const draft = path.join(folder, `${socket}.address`)
  fs.writeFileSync(draft, `${[VERSION, pid, socket, password, proof].join(' ')}\n`, { mode: 0o600 })
  fs.renameSync(draft, path.join(folder, 'address'))
}

export const isPublished = (folder: string, { socket }: Address): boolean => readAddress(folder)?.socket === socket

/** Makes way for another resident, unless one has taken over already. */
export function withdrawAddress(folder: string, address: Address): void {
  for (const name of [address.socket, ...(isPublished(folder, address) ? ['address', 'lock'] : [])]) {
    attempt(() => fs.rmSync(path.join(folder, name)))
  }
  attempt(() => fs.rmdirSync(folder))
}

/** Each installation of capchain that is in use has a resident of its own. */
function residentFolders(stateHome: string): string[] {
  const parent = path.join(stateHome, 'resident')
  return (attempt(() => fs.readdirSync(parent)) ?? []).map((name) => path.join(parent, name))
}

const isRunning = ({ pid }: Address): boolean => pid > 0 && attempt(() => process.kill(pid, 0)) === true

export const runningResidents = (stateHome: string): Address[] =>
  residentFolders(stateHome)
    .flatMap((folder) => readAddress(folder) ?? [])
    .filter(isRunning)

/** Removes what residents that were killed have left. */
export function removeLeftovers(folder: string, own: Address): void {
  const sockets = (attempt(() => fs.readdirSync(folder)) ?? []).filter((name) => name.endsWith('.socket'))
  for (const name of sockets) if (name !== own.socket) attempt(() => fs.rmSync(path.join(folder, name)))
  for (const other of residentFolders(path.join(folder, '../..'))) {
    const address = readAddress(other)
    if (address && !isRunning(address)) withdrawAddress(other, address)
  }
}
